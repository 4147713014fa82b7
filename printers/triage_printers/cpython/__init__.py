"""Reads the Python frames of a CPython process from its memory. It needs no debug information."""
