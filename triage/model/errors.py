"""Errors that reach the user as a message, never as a traceback."""


class TriageError(Exception):
    """Bad input or usage. The message names the cause; the command exits with 2."""


class Unreadable(TriageError):
    """A file is damaged or past a limit. Whoever catches it records a gap that hides kernels."""


class NoDetail(TriageError):
    """A kernel's code cannot be shown, say for want of a disassembler. Its verdict stands."""
