"""Policy: the pure rules, and the versions of them that a project keeps."""
