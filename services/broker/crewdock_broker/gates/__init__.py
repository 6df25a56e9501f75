"""Programs that check a commit for themselves."""
