"""The one mechanism that runs every agent: lease, history, model call, tools."""
