"""Collects the findings of a scan: counts repeats, links errors to their causes and adds hints."""
