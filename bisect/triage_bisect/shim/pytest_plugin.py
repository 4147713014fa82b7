"""Tells the shim what pytest is doing. Only pytest imports it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import pytest

from .plan import note
from .running_test import current, portable, running


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_protocol(item: Any) -> Iterator[None]:
    """Mark a test as running."""
    with running(item.nodeid):
        yield


@pytest.hookimpl(hookwrapper=True)
def pytest_fixture_setup(fixturedef: Any, request: Any) -> Iterator[None]:
    """File the captures of a shared fixture under its own name, since any test may need it first."""
    shared = "::".join(filter(None, (request.node.nodeid, fixturedef.argname)))
    with running(current() if request.scope == "function" else shared):
        yield


def pytest_runtest_logreport(report: Any) -> None:
    """Note a test that failed or was skipped."""
    if report.outcome in ("failed", "skipped"):
        note(report.outcome, test=portable(report.nodeid))


pytest_collectreport = pytest_runtest_logreport
