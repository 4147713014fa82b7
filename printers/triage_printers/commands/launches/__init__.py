"""Describes a kernel launch from the arguments of a HIP call, for `triage catch launch`."""
