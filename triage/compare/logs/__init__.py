"""Compares the findings and the library calls of two logs."""
