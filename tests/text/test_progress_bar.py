import sys
from pathlib import Path

import pytest

from tests.support.repository import ir_kernel
from tests.support.terminal import terminal
from triage.jobs.logs import read_logs
from triage.jobs.paths import read_side
from triage.text import progress_bar
from triage.text.progress_bar import ERASE_LINE, ProgressBar, print_above


@pytest.fixture
def on_terminal(monkeypatch):
    """Return a function that runs some work as if it were slow, and returns the terminal of its bars."""
    monkeypatch.setattr(progress_bar, "QUIET_SECONDS", 0)
    monkeypatch.setattr(progress_bar, "REDRAW_SECONDS", 0)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "100")

    def run(work):
        with terminal() as screen, monkeypatch.context() as patch:
            patch.setattr(sys, "stderr", screen.stream)
            work()
        return screen

    return run


def nested_work():
    with ProgressBar("bisecting", 4) as search:
        search.update(1)
        print_above("main: building")
        with ProgressBar("building", 10) as build:
            build.update(5)


def test_a_build_is_shown_beside_the_bar_of_its_bisection(on_terminal):
    _, second, last = on_terminal(nested_work).plain.split(ERASE_LINE)
    assert second.startswith("main: building\nbisecting ")
    assert second.endswith("25%, 0:00 left  building 50%, 0:00 left") and last == ""


def test_no_color_leaves_a_plain_bar(on_terminal, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    screen = on_terminal(nested_work)
    assert "25%" in screen.text and screen.text == screen.plain


def test_a_pipe_gets_no_bar(on_terminal, capsys):
    nested_work()
    assert capsys.readouterr().err == "main: building\n"


@pytest.mark.parametrize("read", [lambda path: read_logs([path]), lambda path: read_side(Path(path))])
def test_reading_files_moves_a_bar(on_terminal, tmp_path, read):
    for name in "ab":
        (tmp_path / f"{name}.ll").write_text(ir_kernel(name))
    text = on_terminal(lambda: read(str(tmp_path))).plain
    assert "reading " in text and "50%" in text and text.endswith("100%, 0:00 left" + ERASE_LINE)
