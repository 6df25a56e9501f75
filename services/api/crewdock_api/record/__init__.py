"""The tables, and the transaction in which every use case changes them."""
