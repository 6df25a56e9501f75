"""The Infra Lead's subagent for CI workflow files."""
