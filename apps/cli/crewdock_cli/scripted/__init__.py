"""A model server that answers from a script and is as strict about history as providers are."""
