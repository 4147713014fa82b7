"""Builds CMake projects that were not written with triage in mind."""
