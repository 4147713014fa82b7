"""Whole jobs; the only caller of the driver."""
