"""Tells whether LLDB's process runs on this machine, where Linux offers its memory as a file."""

from __future__ import annotations

import os
from pathlib import Path

import lldb


def memory_file(process: lldb.SBProcess) -> str | None:
    """Return the path of the process's memory, or None for a core file or a remote process.

    Their process id may be that of some other process here, so it must be one that LLDB's own server traces.
    """
    if process.GetPluginName() != "gdb-remote":
        return None
    server = _status(process.GetProcessID(), "TracerPid")
    return f"/proc/{process.GetProcessID()}/mem" if _status(server, "PPid") == os.getpid() else None


def _status(process: int, field: str) -> int:
    """Return a number from a process's status, or 0 if there is no such process."""
    try:
        lines = Path(f"/proc/{process}/status").read_text(errors="replace").splitlines()
    except OSError:
        return 0
    return next((int(line.split()[1]) for line in lines if line.startswith(f"{field}:")), 0)
