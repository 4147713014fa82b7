"""The `triage` commands, written against `Session`."""
