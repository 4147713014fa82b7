"""Builds one revision, and records what it compiled, read and produced."""
