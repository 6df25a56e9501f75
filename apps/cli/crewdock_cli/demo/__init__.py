"""`crewdock demo`: a sample repository, and a script that stands in for a model on it."""
