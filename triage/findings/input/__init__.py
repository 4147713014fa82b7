"""Turns a file into lines of text: unpacks it, decodes it and removes the prefixes of CI systems."""
