"""The line that loads the printers in a debugger, and the user's init file that it goes in."""

import os
import sys
from pathlib import Path

import triage_printers

STARTUP = Path(triage_printers.__file__).resolve().parent / "startup"


def load_line(debugger: str) -> str:
    if debugger == "lldb":
        escaped = str(STARTUP / "lldbinit").translate({ord(c): f"\\{c}" for c in '\\"`'})
        return f'command source -s true "{escaped}"'
    # GDB takes the rest of the line as the path. Only on Linux can a command file find where it is.
    return f"source {STARTUP / ('gdbinit' if sys.platform == 'linux' else 'triage_startup.py')}"


def init_file(debugger: str) -> Path:
    """The one that the debugger reads: GDB stops at the first of its places that has a file."""
    if debugger == "gdb":
        configured = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "gdb", "gdbinit")
        if configured.is_file():
            return configured
    return Path.home() / f".{debugger}init"


def add_line(path: Path, line: str) -> bool:
    """Appends, so that the file's other bytes, mode and links stay. False if the line is already there."""
    content = path.read_bytes() if path.exists() else b""
    encoded = os.fsencode(line)
    if encoded in map(bytes.strip, content.removeprefix(b"\xef\xbb\xbf").splitlines()):
        return False
    newline = b"\r\n" if b"\r\n" in content else b"\n"
    with path.open("ab") as file:
        file.write((newline if content and not content.endswith(b"\n") else b"") + encoded + newline)
    return True
