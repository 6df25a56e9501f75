"""The Dev Lead: the execution plan."""
