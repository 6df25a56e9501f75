"""The four services and their bus as child processes of one command."""
