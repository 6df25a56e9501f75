"""Crewdock beside its peer and its floors, in one run. The model is scripted."""
