"""Sets the shim up in a new process."""

from __future__ import annotations

import atexit
import os
import sys
from contextlib import suppress
from importlib.machinery import PathFinder
from importlib.util import module_from_spec

from . import copies, flags, programs, triton_compiles
from .finder import FINDER
from .plan import HOME, note, plan

# Triton is not among these, since it writes its version beside each kernel.
COMPILER_MODULES = {
    "jaxlib.version": "XLA of jaxlib",
    "tensorflow": "XLA of TensorFlow",
    "torch.version": "PyTorch",
}


def start() -> None:
    """Install the shim, and then run the sitecustomize that it hides."""
    try:
        _install()
    except Exception as error:  # Python would print one line and carry on
        note("problem", message=f"triage could not set itself up in {sys.executable}: {error!r}")
    try:
        _run_hidden_sitecustomize()
    finally:
        FINDER.go_first()


def _install() -> None:
    triton_compiles.install()
    if not plan()["workspace"]:
        return
    note("start")
    atexit.register(_finish)
    copies.check_script(getattr(sys, "argv", [""])[0])
    copies.redirect_search_path()
    FINDER.go_first()
    flags.install()
    programs.install()
    if plan()["follows_python"]:
        from . import captures, frameworks

        frameworks.install()
        for hook in plan()["hooks"]:
            captures.install(hook)


def _run_hidden_sitecustomize() -> None:
    spec = PathFinder.find_spec("sitecustomize", [p for p in sys.path if os.path.abspath(p) != HOME])
    if spec and spec.loader:
        module = sys.modules["sitecustomize"] = module_from_spec(spec)
        spec.loader.exec_module(module)


def _finish() -> None:
    files = {name: file for name, module in list(sys.modules.items()) if (file := copies.file_of(module))}
    with suppress(FileNotFoundError):  # a process that outlived its build
        for name, file in files.items():
            copies.check(name, file)
        for name, label in COMPILER_MODULES.items():
            if version := getattr(sys.modules.get(name), "__dict__", {}).get("__version__"):
                note("compiler", message=f"{label} {version}")
        script = getattr(sys, "argv", [""])[0]  # by now, Python has taken the file's name out of __main__
        note("read", files=list(map(os.path.abspath, [*files.values(), *filter(os.path.isfile, [script])])))
        if hasattr(sys, "last_value") and "pytest" not in sys.modules:  # which sets it for a failed test
            note("exception", file=os.path.abspath(script))
