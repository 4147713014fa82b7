"""Notes the target, the options and the constexprs of each kernel that Triton compiles.

Triton writes the first two down only after a compile has succeeded, and a failed one may abort the process.
Its own files do not name the constexprs.
"""

from __future__ import annotations

import functools
import os
import re
import sys
import threading
from contextlib import suppress
from types import ModuleType
from typing import Any

from .finder import FINDER
from .pass_logs import compile_with_triton
from .plan import note, plan

# TRITON_HIP_USE_BLOCK_PINGPONG, AMDGCN_USE_BUFFER_OPS, DISABLE_LLVM_OPT
KNOB = re.compile(r"(?:TRITON|AMDGCN|DISABLE|LLVM)_(?!.*(?:DIR|PATH|HOME|CACHE|DUMP|MANAGER|PRINT))\w+")
# tl, row_max, BLOCK
NAME = re.compile(r"[^\W\d]\w*")
_current = threading.local()


def install() -> None:
    """Follow Triton's compiler, if the process imports it."""
    FINDER.after_import("triton.compiler.compiler", _follow)


def _follow(compiler: ModuleType) -> None:
    compile_kernel: Any = vars(compiler).get("compile")
    cache_of: Any = vars(compiler).get("get_cache_manager")

    @functools.wraps(compile_kernel)
    def compile_and_note(src: Any, target: Any = None, options: Any = None, *rest: Any, **more: Any) -> Any:
        call = functools.partial(compile_kernel, src, target, options, *rest, **more)
        _current.call, _current.folder = (src, target, options), None
        try:
            kernel = compile_with_triton(getattr(src, "name", None), call)
        except Exception:
            with suppress(Exception):  # the user must get Triton's own error, whatever its layout is
                note("triton-source", folder=_current.folder, text=_as_script(src))
            raise
        finally:
            _current.call = None
        note("triton-done", folder=_current.folder)
        with suppress(AttributeError, LookupError, TypeError):  # a file of IR, or another Triton's layout
            if plan()["follows_python"]:
                constants = {_name(src.fn.arg_names, k): _shown(value) for k, value in src.constants.items()}
                note("constants", hash=kernel.hash, constants=constants)
        return kernel

    @functools.wraps(cache_of)
    def cache_and_note(key: str) -> Any:
        cache = cache_of(key)
        with suppress(Exception):
            src, target, options = _current.call
            target = target or compiler.driver.active.get_current_target()
            _current.folder, _current.call = os.path.abspath(cache.cache_dir), None
            note(
                "triton-compile",
                folder=_current.folder,
                kernel=getattr(src, "name", src),
                target=f"{target.backend}:{target.arch}:{target.warp_size}",
                options={k: v for k, v in dict(options or {}).items() if isinstance(v, (int, float, str))},
                python=sys.executable,
                version=sys.modules["triton"].__version__,
                environment={name: value for name, value in os.environ.items() if KNOB.fullmatch(name)},
            )
        return cache

    wrappers = {"compile": compile_and_note, "get_cache_manager": cache_and_note}
    vars(compiler).update({name: wrapper for name, wrapper in wrappers.items() if name in vars(compiler)})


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


def _as_script(src: Any) -> str:
    """Return a module that holds a kernel, all that it uses, and its arguments' types and constants."""
    heading, definitions = {"triton": "import triton"}, {}
    functions = [(src.fn.__name__, src.fn)]
    for name, function in functions:
        if name in definitions:
            continue
        definitions[name] = f"@triton.jit\n{function.src.replace(function.__name__, name, 1)}"
        scope = function.fn.__globals__
        for used in sorted(set(NAME.findall(function.src)) & scope.keys()):
            value = scope[used]
            if isinstance(value, ModuleType):
                heading[used] = f"import {value.__name__} as {used}"
            elif isinstance(value, type(function)):
                functions.append((used, value))
            elif type(value).__name__ == "constexpr":
                heading[used] = f"{used} = triton.language.constexpr({value.value!r})"
    constants = {key: getattr(value, "value", value) for key, value in src.constants.items()}
    arguments = f"{src.fn.__name__}, {dict(src.signature)!r}, {constants!r}"
    return "\n".join([*heading.values(), *definitions.values(), f"KERNEL = {arguments}", ""])
