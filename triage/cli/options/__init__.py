"""The options that several commands share, grouped by what they control."""
