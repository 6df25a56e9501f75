"""Effects: containers, commands, files, git and pull requests."""
