"""`triage why`: from a changed kernel to the hunk, the flag, the source line and the compiler pass."""
