"""Sandboxes as pods, which a Kubernetes cluster schedules."""
