"""Recipes: how to make a compiler dump its kernels, as data."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from triage_bisect.system.errors import DriverError

VariableName = Annotated[str, Meta(pattern=r"^[^=\x00]+$")]
FileName = Annotated[str, Meta(pattern=r"^\w[\w.+-]*$")]
# pkg.lower:to_llvm, test_*:Case._lower, tests/test_gemm.py:_lower
HOOK = re.compile(r"[^:\x00]+:[^\W\d]\w*(?:\.[^\W\d]\w*)*")


class Recipe(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The variables, arguments and hooks that make one compiler dump its kernels."""

    env: dict[VariableName, str] = {}  # replaces what the shell has; an empty value unsets
    defaults: dict[VariableName, str] = {}  # for variables that are not set
    flags: dict[VariableName, str] = {}  # added to the end of a variable
    arguments: dict[FileName, tuple[str, ...]] = {}  # added to each call of a program
    hooks: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()  # if any, only these files of $TRIAGE_OUT/<name> are read
    python: bool = False  # the compiler runs in Python, so a build whose imports went unseen is a gap


def built_in() -> dict[str, Recipe]:
    """Return the recipes that come with triage, by name."""
    return msgspec.toml.decode(Path(__file__).with_name("recipes.toml").read_bytes(), type=dict[str, Recipe])


def select_recipes(names: Iterable[str], own: Mapping[str, Recipe]) -> dict[str, Recipe]:
    """Return the recipes with these names. One of the user's own replaces a built-in one of its name."""
    recipes = {}
    for name in names:
        known = built_in() | dict(own)
        if name not in known:
            raise DriverError(f"there is no recipe '{name}'; choose from {', '.join(known)}")
        recipes[name] = known[name]
        checked_hooks(known[name].hooks)
    return recipes


def checked_hooks(hooks: Iterable[str]) -> tuple[str, ...]:
    """Return the distinct hooks, or raise DriverError if one is not of the form MODULE:FUNCTION."""
    unique = tuple(dict.fromkeys(hooks))
    for hook in unique:
        if not HOOK.fullmatch(hook):
            raise DriverError(f"the hook '{hook}' is not of the form MODULE:FUNCTION")
    return unique
