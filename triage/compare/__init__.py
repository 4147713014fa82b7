"""Compares two snapshots: pairs their kernels, makes diffs, ranks the result, and decides the exit status."""
