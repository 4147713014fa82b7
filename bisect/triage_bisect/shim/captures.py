"""Keeps the text that a function returns, for --hook."""

from __future__ import annotations

import functools
import hashlib
import inspect
import os
import sys
import threading
from collections.abc import Callable
from fnmatch import fnmatchcase
from typing import Any

from . import definitions, running_test
from .finder import FINDER
from .plan import HOME, TEXTS, is_under, note, plan, write

MARK = "_triage_hooks"


class _Calls(threading.local):
    """The hooked functions that this thread is in, and what the inner ones returned."""

    def __init__(self) -> None:
        self.hooks: list[str] = []
        self.kept: set[str] = set()


_calls = _Calls()


def install(hook: str) -> None:
    """Wrap the function that a hook names, as soon as its module defines it."""
    module, _, function = hook.rpartition(":")
    stem = module[:-3] if module.endswith(".py") else module.replace(".", "/")
    patterns = f"*/{os.path.normpath(stem)}.py", f"*/{stem}/__init__.py"

    def is_wanted(file: str) -> bool:
        return any(fnmatchcase(f"/{file}", pattern) for pattern in patterns)

    def in_source(names: dict[str, Any]) -> None:
        # `lower` is not also every library's lower.py.
        file = os.path.realpath(names.get("__file__") or ".")
        if is_under(file, plan()["workspace"]) or names.get("__name__") == module:
            _wrap(hook, names, function.split("."))

    definitions.follow(is_wanted, in_source)
    FINDER.after_import(module, lambda loaded: _wrap(hook, vars(loaded), function.split(".")))


def _wrap(hook: str, names: dict[str, Any], path: list[str]) -> None:
    """`path` is a function's name, or those of a class and its method."""
    owner, found = None, names.get(path[0])
    for name in path[1:]:
        owner, found = found, inspect.getattr_static(found, name, None)
    function = found.__func__ if isinstance(found, (staticmethod, classmethod)) else found
    if not callable(function) or isinstance(function, type) or hook in getattr(function, MARK, ()):
        return
    wrapper = _capturing(hook, function)
    note("hooked", hook=hook)
    if owner is not None:
        kind: Any = type(found)
        setattr(owner, path[-1], wrapper if found is function else kind(wrapper))
        return
    names[path[0]] = wrapper
    # A package may only pass on a function that others take from where it is defined.
    home = sys.modules.get(getattr(function, "__module__", ""))
    if home and vars(home).get(name := getattr(function, "__name__", "")) is function:
        vars(home)[name] = wrapper


def _capturing(hook: str, function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def wrapper(*arguments: Any, **options: Any) -> Any:
        if hook in _calls.hooks:  # recursion returns pieces
            return function(*arguments, **options)
        if not _calls.hooks:
            _calls.kept.clear()
        _calls.hooks.append(hook)
        try:
            result = function(*arguments, **options)
        finally:
            _calls.hooks.pop()
        _keep(hook, result)
        return result

    for name in dir(function):
        if not name.startswith("_"):  # such as lru_cache's cache_clear
            setattr(wrapper, name, getattr(function, name, None))
    setattr(wrapper, MARK, (*getattr(function, MARK, ()), hook))
    return wrapper


def _keep(hook: str, result: object) -> None:
    texts = _texts(result)
    if not texts and result is not None:
        note("problem", message=f"--hook {hook} returned {type(result).__name__}, which is not IR text")
    for text in texts:
        name = hashlib.sha256(text).hexdigest()[:24]
        writer = f"{os.getpid()}.{threading.get_ident()}"
        path = os.path.join(HOME, TEXTS, name)
        write(f"{path}.{writer}", text, "w")
        os.replace(f"{path}.{writer}", path)
        repeat = name in _calls.kept  # one hooked function passes on what another returned
        note("capture", hook=hook, test=running_test.current(), writer=writer, text=name, repeat=repeat)
        _calls.kept.add(name)


def _texts(result: object) -> list[bytes]:
    if isinstance(result, (list, tuple)):
        return [text for item in result for text in _texts(item)]
    if isinstance(result, (bytes, bytearray)):
        return [bytes(result)]
    prints_itself = type(result).__str__ is not object.__str__  # as an MLIR or llvmlite module does
    return [str(result).encode(errors="backslashreplace")] if prints_itself else []
