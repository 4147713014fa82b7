"""Runs each job beside its peer. `make bench` runs them all; `python -m benchmarks NAME` runs some."""
