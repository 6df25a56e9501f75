"""The file tools: reading, listing, searching and changing files in a checkout."""
