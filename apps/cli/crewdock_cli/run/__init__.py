"""`crewdock run`: from a repository and a brief to a tested branch, in a terminal."""
