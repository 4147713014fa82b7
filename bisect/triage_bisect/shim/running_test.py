"""Keeps the id of the test that is running."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager

from .plan import note, plan
from .programs import TEST_VARIABLE

# Also in the environment, for subprocesses; but a test may clear that.
_running = [os.environ.get(TEST_VARIABLE, "")]


def current() -> str:
    """Return the id of the running test, or "" outside any test."""
    return _running[-1]


@contextmanager
def running(test: str) -> Iterator[None]:
    """Mark a test as running for the length of the block."""
    _running.append(portable(test))
    os.environ[TEST_VARIABLE] = current()
    note("began", test=current())
    try:
        yield
    finally:
        note("ended", test=current())
        _running.pop()
        os.environ[TEST_VARIABLE] = current()


def portable(test: str) -> str:
    """Return a test id without the workspace's path, and without characters that a variable cannot hold."""
    test = test.replace(f"{plan()['checkout']}/", "").replace(f"{plan()['workspace']}/", "")
    return test.replace("\0", "").encode(errors="backslashreplace").decode()
