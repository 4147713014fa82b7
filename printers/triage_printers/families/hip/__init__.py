"""The types of HIP's and CUDA's runtimes."""

from triage_printers.families.hip import error_codes, launch

__all__ = ["error_codes", "launch"]
