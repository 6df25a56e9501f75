"""The Infra Lead: the running container and one infra pull request."""
