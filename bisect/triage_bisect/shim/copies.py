"""Tells a module of the checkout under test from a copy of it elsewhere, which both sides would share."""

from __future__ import annotations

import os
import sys
from contextlib import suppress
from functools import lru_cache
from types import ModuleType

from .plan import is_fresh, is_under, note, plan

STANDARD_LIBRARY = os.path.dirname(os.path.realpath(os.__file__))
INSTALLED = ("/site-packages/", "/dist-packages/")


def file_of(module: object) -> str | None:
    """Return the file that a module was loaded from, or None if it has none."""
    # Not getattr: that would wake a lazy module.
    if issubclass(type(module), ModuleType):
        file = object.__getattribute__(module, "__dict__").get("__file__")
        return file if isinstance(file, str) else None
    return None


def redirect_search_path() -> None:
    """Put the checkout's folder before each folder of the working tree in sys.path."""
    for entry in list(sys.path):
        counterpart = _path_in_checkout(os.path.realpath(entry))
        if counterpart and os.path.isdir(counterpart):
            sys.path.insert(sys.path.index(entry), counterpart)


def replacement(name: str, file: str | None) -> str | None:
    """Return the checkout's file for a module that Python found in `file`, or found nowhere."""
    if file is None:
        found = _provided(name, plan()["packages"]) if plan()["follows_python"] else []
    elif (counterpart := _path_in_checkout(_real(file))) and os.path.isfile(counterpart):
        found = [counterpart]
    else:
        found = _originals(name, _real(file))
    return found[0] if len(found) == 1 else None


def check(name: str, file: str) -> None:
    """Note a module that was loaded from a copy of the checkout's."""
    if name not in ("__main__", "__mp_main__") and os.path.isfile(file):
        file = _real(file)
        if _path_in_checkout(file) or _originals(name, file):
            note("copy", module=name, file=file)


def check_script(file: str) -> None:
    """Note a script that was run from the working tree although the checkout has it too."""
    counterpart = _path_in_checkout(_real(file))
    if counterpart and os.path.isfile(counterpart):
        note("copy", module=os.path.basename(file), file=_real(file))


def _real(file: str) -> str:
    """Importing torch asks this of thousands of files in a few hundred folders."""
    if os.path.islink(file) or not os.path.isabs(file):
        return os.path.realpath(file)
    folder, name = os.path.split(file)
    return os.path.join(_real_folder(folder), name)


_real_folder = lru_cache(maxsize=4096)(os.path.realpath)


def _is_ours(path: str) -> bool:
    return is_under(path, plan()["workspace"])


def _is_installed(path: str) -> bool:
    return any(mark in f"{path}/" for mark in INSTALLED)


def _path_in_checkout(path: str) -> str | None:
    """Return where the checkout would have this path of the user's working tree."""
    tree = plan()["working_tree"]
    if not tree or not is_under(path, tree) or _is_ours(path) or _is_installed(path[len(tree) :]):
        return None
    # The working tree may hold a whole Python.
    prefixes = map(_real_folder, (sys.prefix, sys.base_prefix))
    if any(is_under(path, prefix) and not is_under(tree, prefix) for prefix in prefixes):
        return None
    return plan()["checkout"] + path[len(tree) :]


def _originals(name: str, file: str) -> list[str]:
    """Return the files of the checkout that `file` could be a copy of."""
    top = name.partition(".")[0]
    if (top not in plan()["packages"] and top not in plan()["other_packages"]) or _is_ours(file):
        return []
    if is_under(file, STANDARD_LIBRARY) and not _is_installed(file):
        return []
    with suppress(OSError):
        if is_fresh(file):  # the build installed it
            return []
    return _provided(name, plan()["packages"]) or [
        f for f in _provided(name, plan()["other_packages"]) if _share_most_modules(f, file)
    ]


def _provided(name: str, folders: dict[str, list[str]]) -> list[str]:
    parent = file_of(sys.modules.get(name.rpartition(".")[0]))
    if parent and not _is_ours(_real(parent)):
        return []  # a part of some other package
    stems = [os.path.join(folder, *name.split(".")) for folder in folders.get(name.partition(".")[0], ())]
    files = (next(filter(os.path.isfile, (f"{stem}/__init__.py", f"{stem}.py")), None) for stem in stems)
    return list(filter(None, files))


def _share_most_modules(first: str, second: str) -> bool:
    """Whether two packages have most of their modules' names in common."""
    if not all(file.endswith("/__init__.py") for file in (first, second)):
        return False
    a, b = ({n for n in os.listdir(os.path.dirname(f)) if not n.startswith("__")} for f in (first, second))
    return 2 * len(a & b) >= max(len(a), len(b))
