"""Reads pass logs into kernels that each have a history.

`reading.read_pass_log` reads one. `triage.compare.first_pass.first_diverging_pass` compares two.
"""
