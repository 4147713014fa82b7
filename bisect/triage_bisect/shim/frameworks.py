"""Follows pytest and unittest, to learn which test is running and which tests did not pass."""

from __future__ import annotations

import functools
from types import ModuleType
from typing import Any

from .finder import FINDER
from .plan import note
from .running_test import current, portable, running


def install() -> None:
    """Follow pytest and unittest, if the process imports them."""
    FINDER.after_import("_pytest.config", _add_pytest_plugin)
    FINDER.after_import("unittest.case", _follow_unittest)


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
