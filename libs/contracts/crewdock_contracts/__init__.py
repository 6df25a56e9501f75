"""What the services and their clients agree on. Depends on pydantic alone."""
