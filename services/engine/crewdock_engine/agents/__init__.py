"""One folder for each agent in the flow, and what several of them share."""
