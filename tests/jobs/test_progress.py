import os
import pty
import sys

from triage.jobs import progress
from triage.jobs.progress import TerminalProgress

OUTPUT = b"[3/20] Building \x1b[1ma.o\x1b[0m\x07\na.hip:1:1: warning: unused\n"


def test_a_terminal_shows_the_builds_step_in_place_and_then_erases_it(monkeypatch):
    reader, writer = pty.openpty()
    with open(writer, "w") as terminal:
        monkeypatch.setattr(sys, "stderr", terminal)
        monkeypatch.setenv("TERM", "xterm")
        monkeypatch.setattr(progress, "TERMINAL_SECONDS", 0)
        with TerminalProgress() as shown:
            shown.output(OUTPUT)
        text = b""
        while text.count(b"\r\x1b[K") < 2:
            text += os.read(reader, 1000)
    os.close(reader)
    assert text.endswith(b" s  [3/20] Building a.o \r\x1b[K")


def test_a_pipe_gets_plain_lines(capsys):
    with TerminalProgress() as shown:
        shown.step("main: building \x1b[2J")
        shown.output(OUTPUT)
    assert capsys.readouterr().err == "main: building  [2J\n"
