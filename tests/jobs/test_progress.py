import sys
import time

import pytest

from tests.support.terminal import terminal
from triage.jobs.progress import TerminalProgress
from triage.text.progress_bar import ERASE_LINE

OUTPUT = b"[3/20] Building \x1b[1ma.o\x1b[0m\x07\na.hip:1:1: warning: unused\n"


@pytest.fixture
def bars(monkeypatch):
    """Return a function that plays a build on a terminal: pairs of seconds to wait and output."""
    now = [time.monotonic() + 1000]
    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    monkeypatch.setattr("triage.text.progress_bar._LAST_LINE._drawn_at", 0)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "100")

    def play(*pieces):
        with terminal() as screen, monkeypatch.context() as patch:
            patch.setattr(sys, "stderr", screen.stream)
            with TerminalProgress() as shown:
                for seconds, output in pieces:
                    now[0] += seconds
                    shown.output(output)
        return screen.plain.split(ERASE_LINE)

    return play


def test_a_terminal_shows_the_builds_step_in_place_and_then_erases_it(bars):
    drawn, erased = bars((0, b"-- Configuring\n"), (1, OUTPUT))
    assert drawn.startswith("building ")
    assert drawn.endswith(" 15%  [3/20] Building a.o ")
    assert erased == ""


def test_the_time_left_does_not_count_the_time_spent_configuring(bars):
    drawn = bars((0, b"-- Configuring\n"), (600, b"[1/21] Building a.o\n"), (10, b"[11/21] Building k.o\n"))
    assert "52%, 0:10 left" in drawn[-2]


def test_a_pipe_gets_plain_lines(capsys):
    with TerminalProgress() as shown:
        shown.step("main: building \x1b[2J")
        shown.output(OUTPUT)
    assert capsys.readouterr().err == "main: building  [2J\n"
