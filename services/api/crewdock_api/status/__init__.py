"""Which processes are alive, and how the installation is doing."""
