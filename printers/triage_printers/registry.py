"""Finds the printer for a type."""

from __future__ import annotations

import importlib
import re
from typing import Callable, NamedTuple

from triage_printers.display import Display
from triage_printers.type_names import template_name
from triage_printers.values import Kind, Type, Value

Show = Callable[[Value], Display]

# A family's module is imported when a type with such a name is first printed, so that loading stays quick.
FAMILIES = {
    "numbers": r"__|hip_bfloat16|(?:ck|ck_tile|c10)::",
    "hip": r"dim3|HIP_vector_|hip|cuda|CU|u?(?:char|short|int|long|longlong|float|double)[1-4]",
    "hsa": r"hsa_|amd_|(?:\w+::)*kernel_descriptor_t",
    "ck": r"ck(?:_tile)?::",
    "llvm": r"llvm::",
    "mlir": r"mlir::",
    "torch": r"(?:at|c10|caffe2|torch)::",
    "absl": r"(?:absl|tensorflow|tsl)::",
    "xla": r"xla::",
    "iree": r"iree",
    "std": r"std::(?:unique_ptr|basic_string)",
}
USER_FAMILY = "user"
FAMILY_NAMES = (USER_FAMILY, *FAMILIES)


class Printer(NamedTuple):
    """A registered printer, with the arguments that `printer` was given."""

    family: str
    pattern: str
    show: Show
    children: bool
    pointers: bool
    derived: bool
    when: Callable[[Type], bool] | None
    number: str | None


class Match(NamedTuple):
    """The printer for a type. With `through_pointer`, the type is a pointer to what the printer shows."""

    printer: Printer
    through_pointer: bool


_printers: dict[str, list[Printer]] = {family: [] for family in FAMILY_NAMES}
_by_name: dict[str, list[Printer]] = {}
_by_base: dict[str, Printer | None] = {}
on_user_printer: list[Callable[[], None]] = []


def printer(
    pattern: str,
    *,
    children: bool = False,
    pointers: bool = False,
    derived: bool = False,
    when: Callable[[Type], bool] | None = None,
    number: str | None = None,
) -> Callable[[Show], Show]:
    """Register a printer for the types or typedefs whose name, without template arguments, fits a regex.

    children: its Display may have children. pointers: it also shows what a pointer to the type points to.
    derived: it also shows subclasses. when: a further condition on the type.
    number: the type holds one number of this format, such as "bf16", so `triage view` need not be told.
    """
    re.compile(pattern)  # A mistake should show where it was made, not at some later `print`.

    def register(show: Show) -> Show:
        # A function that is typed at LLDB's `script` prompt has no module.
        package, _, module = (show.__module__ or "").partition(".families.")
        family = module.partition(".")[0] if package == __package__ else USER_FAMILY
        entry = Printer(family, pattern, show, children, pointers, derived, when, number)
        # A user's newest printer wins, so that a file of them can be edited and sourced again.
        _printers[family].insert(0 if family == USER_FAMILY else len(_printers[family]), entry)
        if family == USER_FAMILY:
            _by_name.clear()
            _by_base.clear()
            for notify in on_user_printer:
                notify()
        return show

    return register


def find(type: Type) -> Match | None:
    """Return the printer for a type, or None.

    This never raises, since the debugger asks about every value.
    """
    try:
        return _find(type)
    except Exception:
        return None


def _find(type: Type) -> Match | None:
    found = _find_direct(type)
    if found:
        return Match(found, through_pointer=False)
    found = _find_direct(type.target()) if type.kind is Kind.POINTER else None
    return Match(found, through_pointer=True) if found and found.pointers else None


def _find_direct(type: Type) -> Printer | None:
    name = ""
    for name in type.names():
        for candidate in _named(name):
            if candidate.when is None or candidate.when(type):
                return candidate
    if name not in _by_base:
        if type.kind is not Kind.STRUCT or not type.is_complete:
            return None
        _by_base[name] = _inherited(type)
    return _by_base[name]


def _inherited(type: Type) -> Printer | None:
    for field in type.fields():
        if field.is_base and field.bit_offset == 0:
            found = _find_direct(field.type)
            if found and found.derived and (found.when is None or found.when(type)):
                return found
    return None


def _named(name: str) -> list[Printer]:
    if name not in _by_name:
        bare = template_name(name)
        families = [family for family, prefix in FAMILIES.items() if re.match(prefix, bare)]
        for family in families:
            importlib.import_module(f"{__package__}.families.{family}")
        candidates = [each for family in (USER_FAMILY, *families) for each in _printers[family]]
        _by_name[name] = [each for each in candidates if re.fullmatch(each.pattern, bare)]
    return _by_name[name]
