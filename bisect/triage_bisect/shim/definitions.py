"""Follows a module as its top level runs, whoever loads it.

pytest, runpy and `python x.py` all go round the import system, but each runs the module's code with exec.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from types import CodeType, FrameType
from typing import Any

_followers: list[tuple[Callable[[str], bool], Callable[[dict[str, Any]], None]]] = []


def follow(is_wanted: Callable[[str], bool], action: Callable[[dict[str, Any]], None]) -> None:
    """Call `action` with the globals after each top-level statement of the files that are wanted."""
    if not _followers:
        sys.addaudithook(_audit)
    _followers.append((is_wanted, action))


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "exec" and isinstance(code := arguments[0], CodeType):
        actions = [action for is_wanted, action in _followers if is_wanted(code.co_filename)]
        if actions:
            _trace(code, actions)


def _trace(code: CodeType, actions: list[Callable[[dict[str, Any]], None]]) -> None:
    """A coverage tool is paused meanwhile, since a thread has only one trace function."""
    paused = sys.gettrace()

    def on_line(frame: FrameType, event: str, argument: Any) -> Any:
        for action in actions:
            action(frame.f_globals)
        if event == "return":
            sys.settrace(paused)
        return on_line

    sys.settrace(lambda frame, event, argument: on_line if frame.f_code is code else None)
