"""Projects, their brokers, their repositories and what they have spent."""
