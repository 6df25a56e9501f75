"""From an approved plan to a merged pull request, as steps of the server."""
