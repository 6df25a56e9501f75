"""An architecture derived from a repository's manifests, with no model."""
