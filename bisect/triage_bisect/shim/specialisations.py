"""Notes the constexprs of each kernel that Triton compiles, since Triton's own files do not name them."""

from __future__ import annotations

import functools
from contextlib import suppress
from types import ModuleType
from typing import Any

from .finder import FINDER
from .pass_logs import compile_with_triton
from .plan import note


def install() -> None:
    """Follow Triton's compiler, if the process imports it."""
    FINDER.after_import("triton.compiler.compiler", _follow)


def _follow(compiler: ModuleType) -> None:
    compile_kernel = vars(compiler).get("compile")
    if compile_kernel is None:
        return

    @functools.wraps(compile_kernel)
    def compile_and_note(src: Any, *arguments: Any, **options: Any) -> Any:
        kernel = compile_with_triton(
            getattr(src, "name", None), lambda: compile_kernel(src, *arguments, **options)
        )
        with suppress(AttributeError, LookupError, TypeError):  # a file of IR, or another Triton's layout
            constants = {_name(src.fn.arg_names, key): _shown(value) for key, value in src.constants.items()}
            note("constants", hash=kernel.hash, constants=constants)
        return kernel

    vars(compiler)["compile"] = compile_and_note


def _name(arguments: list[str], key: Any) -> str:
    """A key is a name, a position, or a path of positions into a tuple."""
    if isinstance(key, str):
        return key
    first, *rest = key if isinstance(key, tuple) else (key,)
    return arguments[int(first)] + "".join(f"[{index}]" for index in rest)


def _shown(value: Any) -> str:
    value = getattr(value, "value", value)  # tl.constexpr
    text = str(getattr(value, "__name__", value))
    return type(value).__name__ if " at 0x" in text else text[:200]
