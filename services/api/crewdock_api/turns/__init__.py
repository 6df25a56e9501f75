"""Turns as leased rows: how they start, queue, change hands and end."""
