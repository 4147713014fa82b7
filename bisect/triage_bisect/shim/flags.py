"""Keeps a recipe's flags in their variable, with a dump folder of this process's own.

Scripts often overwrite XLA_FLAGS, and two processes that share a folder overwrite each other's dumps.
"""

from __future__ import annotations

import os
import re
import sys

from .plan import CALL, new_folder, plan


def install() -> None:
    """Add the recipes' flags to their variables, now and whenever the process assigns to them."""
    if not plan()["flags"]:
        return
    own: dict[str, str] = {}
    assign = type(os.environ).__setitem__

    def assign_with_flags(environment: os._Environ[str], name: str, value: str) -> None:
        if name in own and isinstance(value, str):
            value = f"{_without_flags(name, value)} {own[name]}".lstrip()
        assign(environment, name, value)

    def renew() -> None:
        script = os.path.basename(getattr(sys, "argv", [""])[0])
        for name, addition in plan()["flags"].items():
            own[name] = " ".join(addition["words"])
            if CALL in own[name]:
                own[name] = own[name].replace(CALL, new_folder(addition["folder"], script))
            os.environ[name] = os.environ.get(name, "")

    type(os.environ).__setitem__ = assign_with_flags  # type: ignore[method-assign]
    renew()
    os.register_at_fork(after_in_child=renew)


def _without_flags(name: str, value: str) -> str:
    """Return a variable's value without what the driver or a parent process added to it."""
    pieces = " ".join(plan()["flags"][name]["words"]).split(CALL)
    return re.sub(" ?" + r"\S+".join(map(re.escape, pieces)), "", value)
