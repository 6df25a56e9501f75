"""Carries committed outbox rows to NATS."""
