"""Imports the package around this file into the debugger, and installs it there.

The package's parent stays off sys.path: it may be the site-packages of another Python. This file has a
folder to itself because LLDB puts that folder on sys.path.
"""

from __future__ import annotations

import importlib
import importlib.util
import os
import sys

PACKAGE = "triage_printers"


def import_package() -> None:
    """Import triage_printers from the folder above this file, unless it is already imported."""
    if PACKAGE in sys.modules:
        return
    folder = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    spec = importlib.util.spec_from_file_location(PACKAGE, os.path.join(folder, "__init__.py"))
    assert spec and spec.loader
    sys.modules[PACKAGE] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[PACKAGE])


def __lldb_init_module(debugger: object, session: dict[str, object]) -> None:
    import_package()
    importlib.import_module(f"{PACKAGE}.lldb_bridge.install").install(debugger, session)


if __name__ == "__main__":
    import_package()
    importlib.import_module(f"{PACKAGE}.gdb_bridge.install").install()
