"""Reads a log and lists its findings. Start at scanner/scan.py."""
