"""Reads the user's git repository, and writes its revisions into private folders."""
