"""Sees each import: sends it to the checkout if that has the module, and tells those who wait for it."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Sequence
from importlib.machinery import ExtensionFileLoader, ModuleSpec, SourceFileLoader, SourcelessFileLoader
from importlib.util import spec_from_file_location
from types import ModuleType

from . import copies


class Finder:
    """An import finder that stands before all others."""

    def __init__(self) -> None:
        self._waiting: dict[str, list[Callable[[ModuleType], None]]] = {}
        self._asking: set[tuple[int, str]] = set()

    def go_first(self) -> None:
        """Move this finder to the front of sys.meta_path."""
        sys.meta_path[:] = [self, *(finder for finder in sys.meta_path if finder is not self)]

    def after_import(self, name: str, action: Callable[[ModuleType], None]) -> None:
        """Call `action` once the module has been run, before any importer sees it."""
        self._waiting.setdefault(name, []).append(action)
        if name in sys.modules:
            action(sys.modules[name])

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        """Find a module as the other finders would, but take it from the checkout if that has it."""
        question = threading.get_ident(), name
        if question in self._asking:  # another finder asks all the others, as this one does
            return None
        self._asking.add(question)
        try:
            spec = self._ask_the_others(name, path, target)
        finally:
            self._asking.discard(question)
        # A bare folder of the package's name, as a monorepo has, is no better than nothing.
        origin = spec.origin if spec else None
        if (origin is None or (spec and spec.has_location)) and (file := copies.replacement(name, origin)):
            spec = spec_from_file_location(name, file)
        if spec and name in self._waiting:
            self._announce(spec)
        return spec

    def _ask_the_others(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None
    ) -> ModuleSpec | None:
        others = [finder for finder in sys.meta_path if finder is not self and hasattr(finder, "find_spec")]
        return next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)

    def _announce(self, spec: ModuleSpec) -> None:
        # These loaders serve one module each, so changing one changes no other import.
        if isinstance(spec.loader, (SourceFileLoader, SourcelessFileLoader, ExtensionFileLoader)):
            execute = spec.loader.exec_module

            def exec_module(module: ModuleType) -> None:
                execute(module)
                for action in self._waiting[spec.name]:
                    action(module)

            vars(spec.loader)["exec_module"] = exec_module


FINDER = Finder()
