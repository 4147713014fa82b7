"""Decides which old kernel each new kernel was."""
