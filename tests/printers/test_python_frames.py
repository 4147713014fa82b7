"""Python frames in the real debuggers, against what each real CPython says of itself."""

import argparse
import dis
import json
import re
import sys
from pathlib import Path

import pytest

from tests.printers.debuggers import session
from tests.printers.programs import DATA
from tests.support.command import tool
from triage_printers.cpython.frames import python_threads
from triage_printers.cpython.line_tables import line_at
from triage_printers.errors import UnknownLayout
from triage_printers.faults import fault_address

COMMANDS = ["triage bt", "triage threads", "triage snapshot s.json", "triage bt 3"]
# #7      Modèle.步 [3 times] at /src/deadlock.py:56 [Python]
PYTHON_LINE = re.compile(r"^ *#[\d-]+ +(\S+)(?: \[(\d+) times\])? at (.+):(\d+) \[Python\]$", re.MULTILINE)


def python_frames(backtrace):
    rows = PYTHON_LINE.findall(backtrace)
    return [[name, file, int(line)] for name, times, file, line in rows for _ in range(int(times or 1))]


def stripped_python(version):
    # Debian's is stripped, and gdb depends on it. A link in .venv would make the others use that environment.
    return Path(tool("/usr/bin/python3" if version == "3.11" else f"cpython-{version}")).resolve()


def check(folder, backtrace, threads):
    expected = json.loads((folder / "frames.json").read_text())
    assert python_frames(backtrace) == expected
    assert re.search(r"ffi_call(.*\n)+.*步", backtrace)
    groups = [(group.split()[0], python_frames(group)[0][0]) for group in threads.split("\n\n")]
    assert groups[1:] == [("1", "forward"), ("1", "backward"), ("6", "loader")]
    text = (folder / "s.json").read_text()
    snapshot = json.loads(text)
    calls = [list(call.values()) for frame in snapshot["stacks"][0]["frames"] for call in frame["python"]]
    assert (calls, snapshot["gaps"], snapshot["stop"]["address"]) == (expected, [], "0x10")
    assert "only-in-memory" not in text


@pytest.mark.parametrize("version", ["3.10", "3.11", "3.12", "3.13", "3.14", "3.14t"])
def test_a_live_process_in_gdb(version, tmp_path):
    commands = [f"run -I {DATA}/deadlock.py", *COMMANDS]
    _, backtrace, threads, _, short = session("gdb", commands, stripped_python(version), cwd=tmp_path)
    check(tmp_path, backtrace, threads)
    assert not python_frames(short) and "more than 3 frames" in short


def test_a_live_process_in_lldb(tmp_path):
    commands = [f"run -I {DATA}/deadlock.py", *COMMANDS]
    _, backtrace, threads, *_ = session("lldb", commands, stripped_python("3.11"), cwd=tmp_path)
    check(tmp_path, backtrace, threads)


def test_a_core_file_in_both(tmp_path):
    """LLDB 19 loses its way in this Python's ctypes, before it reaches the interpreter."""
    python = stripped_python("3.13")
    session("gdb", [f"run -I {DATA}/deadlock.py", "gcore core"], python, cwd=tmp_path)
    for debugger in ("gdb", "lldb"):
        backtrace, threads, *_ = session(debugger, COMMANDS, python, tmp_path / "core", cwd=tmp_path)
        check(tmp_path, backtrace, threads)
    (tmp_path / "core").unlink()


def test_damaged_frames_are_named_as_missing(tmp_path):
    # The list of interpreters starts at offset 40.
    commands = [f"run -I {DATA}/deadlock.py", "set *(long *)((char *)&_PyRuntime + 40) = 8", "triage bt"]
    *_, backtrace = session("gdb", commands, stripped_python("3.11"), cwd=tmp_path)
    assert "ffi_call" in backtrace and "(Python frames are not shown: the interpreter's state" in backtrace


@pytest.mark.parametrize(("symbols", "name"), [({"Py_Version": 8}, "3.15"), ({}, "older than 3.10")])
def test_another_version_is_named_and_not_guessed_at(symbols, name):
    with pytest.raises(UnknownLayout, match=f"this CPython is {name}"):
        python_threads(lambda address, size: b"\xf0\0\x0f\3", {"_PyRuntime": 16, **symbols}.get)


def test_the_line_of_every_instruction_of_a_module():
    codes = [compile(Path(argparse.__file__).read_text(), "argparse.py", "exec")]
    for code in codes:
        codes += [each for each in code.co_consts if isinstance(each, type(code))]
        for each in list(dis.get_instructions(code))[::7]:
            found = line_at(code.co_linetable, code.co_firstlineno, each.offset // 2, sys.version_info.minor)
            assert found == each.positions.lineno
    assert len(codes) > 100


def test_a_signal_that_was_sent_or_has_no_address_gives_none():
    sent_by_kill, non_canonical, abort = (11, 0, 4021), (11, 128, 0), (6, -6, 4021)
    assert {fault_address(*each) for each in (sent_by_kill, non_canonical, abort)} == {None}
    assert fault_address(11, 1, 0) == 0
