"""Log to findings."""
