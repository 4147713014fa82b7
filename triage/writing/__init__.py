"""Writes files without losing any: each appears whole, and none of the user's is replaced."""
