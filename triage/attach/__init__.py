"""The attachment for an issue."""
