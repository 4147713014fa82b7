"""The ways in which a printer or a command gives up."""

from __future__ import annotations


class BadValue(Exception):
    """The value is uninitialised, dangling or gone. The message becomes a marker: `<message>`."""


class UnknownLayout(Exception):
    """The type is not laid out in a way that we know. The value is shown raw, with the message as a hint."""


class CommandError(Exception):
    """A command was misused or cannot run. The debugger shows the message as its own error."""


def optimized_out() -> BadValue:
    """Return the error for a value that the optimiser removed."""
    return BadValue("optimized out")


def unreadable(address: int) -> BadValue:
    """Return the error for an address that is null or not mapped."""
    return BadValue(f"unreadable {address:#x}" if address else "null")
