"""The line that loads the printers in a debugger, and the user's init file that it goes in."""

import codecs
import os
import sys
from pathlib import Path

import triage_printers

STARTUP = Path(triage_printers.__file__).resolve().parent / "startup"


def lldb_quoted(path: Path) -> str:
    """Quote a path as one argument of an LLDB command."""
    return '"' + str(path).translate({ord(c): f"\\{c}" for c in '\\"`'}) + '"'


def load_line(debugger: str) -> str:
    """Return the command that loads the printers in "gdb" or "lldb"."""
    if debugger == "lldb":
        return f"command source -s true {lldb_quoted(STARTUP / 'lldbinit')}"
    # GDB takes the rest of the line as the path. Only on Linux can a command file find where it is.
    return f"source {STARTUP / ('gdbinit' if sys.platform == 'linux' else 'triage_startup.py')}"


def init_file(debugger: str) -> Path:
    """Return the init file that the debugger reads.

    GDB reads only the first of its candidates that exists.
    """
    if debugger == "gdb":
        configured = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "gdb", "gdbinit")
        if configured.is_file():
            return configured
    return Path.home() / f".{debugger}init"


def add_line(path: Path, line: str) -> bool:
    """Append the line unless it is there, and return whether it was added. The file's mode and links stay."""
    content = path.read_bytes() if path.exists() else b""
    encoded = os.fsencode(line)
    if encoded in map(bytes.strip, content.removeprefix(codecs.BOM_UTF8).splitlines()):
        return False
    newline = b"\r\n" if b"\r\n" in content else b"\n"
    with path.open("ab") as file:
        file.write((newline if content and not content.endswith(b"\n") else b"") + encoded + newline)
    return True
