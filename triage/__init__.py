"""Reads, compares and reports on GPU kernels and their build logs."""
