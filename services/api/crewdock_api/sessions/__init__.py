"""Sessions, and the agents that are active in them."""
