"""The public interface of the driver. Nothing outside the driver imports any other of its packages.

It is split by role so that a command loads only what it needs: `triage diff` looks for a disassembler, and
never builds. Each module exports all the names that it imports.
"""
