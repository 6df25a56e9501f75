"""The record: the log, policy, handoffs, turn leases and users."""
