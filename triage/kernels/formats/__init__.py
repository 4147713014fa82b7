"""One module or package for each format of GPU code. Each defines FORMAT, and is found by itself."""

import importlib
import pkgutil
from functools import cache

from triage.kernels.reader import Format


@cache
def format_named(module: str) -> Format:
    """Import one module of this package and return its format."""
    format: Format = importlib.import_module(f"{__name__}.{module}").FORMAT
    return format


@cache
def all_formats() -> list[Format]:
    """Return every format."""
    return [format_named(module.name) for module in pkgutil.iter_modules(__path__)]


@cache
def stage_order() -> dict[str, int]:
    """Return the position of every stage in a compiler's pipeline, by the stage's name."""
    levels = {name: level for format in all_formats() for name, level in format.stages.items()}
    return {name: position for position, name in enumerate(sorted(levels, key=levels.__getitem__))}
