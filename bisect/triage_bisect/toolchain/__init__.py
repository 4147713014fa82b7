"""Finds the compilers and tools on this machine, and tells whether they have changed."""
