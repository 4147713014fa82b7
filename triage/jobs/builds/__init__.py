"""Turns the driver's builds into snapshots of kernels and findings, and saves them as zips."""
