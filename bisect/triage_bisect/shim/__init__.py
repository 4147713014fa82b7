"""Runs inside each Python process of a build, as the package `triage_shim`.

It is the user's Python: standard library only, 3.8 or newer, and no import from outside this folder.
"""
