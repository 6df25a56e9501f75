"""The Architect: module map, routing and decision records."""
