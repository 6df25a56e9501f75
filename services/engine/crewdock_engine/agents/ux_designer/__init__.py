"""The UX Designer: personas, journeys and screens."""
