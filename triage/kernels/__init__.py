"""Reads the kernels in the members of an input, in every supported format."""
