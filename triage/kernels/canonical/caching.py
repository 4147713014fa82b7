"""Remembers the results of a method for as long as its object lives."""

from collections.abc import Callable
from functools import cache, cached_property, partial
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def cached_method(
    method: Callable[Concatenate[Any, Arguments], Result],
) -> "cached_property[Callable[Arguments, Result]]":
    """Give each object its own cache. `functools.cache` on a method would keep every object alive."""
    return cached_property(lambda self: cast(Any, cache(partial(method, self))))
