"""LLVM's containers and IR."""

from triage_printers.families.llvm import adt, ir, maps, sets, twine

__all__ = ["adt", "ir", "maps", "sets", "twine"]
