"""LLVM's containers and IR."""

from triage_printers.families.llvm import adt, ir, maps, twine

__all__ = ["adt", "ir", "maps", "twine"]
