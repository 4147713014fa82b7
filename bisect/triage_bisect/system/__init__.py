"""Processes, files, locks and hashes: what the rest of the driver needs from the operating system."""
