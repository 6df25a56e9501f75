"""A project's git repository, its checkouts, and the branches that results arrive on."""
