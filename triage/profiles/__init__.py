"""Reads the kernel times that profilers measured, and finds their kernels by name."""
