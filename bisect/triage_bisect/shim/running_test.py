"""Which test is running, under pytest or unittest, and which did not pass."""

from __future__ import annotations

import functools
import os
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any

from .finder import FINDER
from .plan import note, plan
from .programs import TEST_VARIABLE

# Also in the environment, for subprocesses; but a test may clear that.
_running = [os.environ.get(TEST_VARIABLE, "")]


def install() -> None:
    FINDER.after_import("_pytest.config", _add_pytest_plugin)
    FINDER.after_import("unittest.case", _follow_unittest)


def current() -> str:
    return _running[-1]


@contextmanager
def running(test: str) -> Iterator[None]:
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
    """A test's parameters can hold the path of the checkout, and any character."""
    test = test.replace(f"{plan()['checkout']}/", "").replace(f"{plan()['workspace']}/", "")
    return test.replace("\0", "").encode(errors="backslashreplace").decode()


def _add_pytest_plugin(config: ModuleType) -> None:
    """Not through PYTEST_PLUGINS, which would break a pytest that has lost the shim."""
    start = config.PytestPluginManager.__init__

    @functools.wraps(start)
    def start_with_plugin(manager: Any, *arguments: Any, **options: Any) -> None:
        from . import pytest_plugin

        start(manager, *arguments, **options)
        manager.register(pytest_plugin, "triage")

    config.PytestPluginManager.__init__ = start_with_plugin


def _follow_unittest(case: ModuleType) -> None:
    run = case.TestCase.run

    @functools.wraps(run)
    def run_followed(test: Any, result: Any = None) -> Any:
        if current():  # pytest runs it
            return run(test, result)
        before = _counts(result)
        with running(test.id()):
            returned = run(test, result)
        for outcome, count in _counts(result or returned).items():
            if count > before[outcome]:
                note(outcome, test=portable(test.id()))
        return returned

    case.TestCase.run = run_followed


def _counts(result: Any) -> dict[str, int]:
    failures, errors, skipped = (len(getattr(result, n, ())) for n in ("failures", "errors", "skipped"))
    return {"failed": failures + errors, "skipped": skipped}
