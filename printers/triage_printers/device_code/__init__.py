"""Maps an address of GPU code to its kernel, its source line and its instructions, for `triage where`."""
