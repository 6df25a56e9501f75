"""The broker on a user's own machine, which dials out to the api."""
