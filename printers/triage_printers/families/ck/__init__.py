"""Composable Kernel and ck_tile."""

from triage_printers.families.ck import containers, descriptors

__all__ = ["containers", "descriptors"]
