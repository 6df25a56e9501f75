"""Pull requests on GitHub and Gitea."""
