"""Finds the kernels that a profiler's names stand for.

Profilers print symbols, demangled names, or names without their arguments, and each demangler has its own
spelling. So names are compared in several forms, from the most exact to the loosest.
"""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable
from functools import cached_property

from triage.kernels.canonical.caching import cached_method
from triage.kernels.naming.mangling import demangle
from triage.model.groups import by_key

# rocprof names the kernel's descriptor: "_Z4gemmPf.kd", "gemm(float*) [clone .kd]", "gemm(float*) (.kd)"
DESCRIPTOR_SUFFIX = re.compile(r"(?: \[clone \.kd\]| \(\.kd\)|\.kd)$")
# Spellings that demanglers differ in: "(int)4" for "4", "4ul" for "4", and where "const" stands
CAST = re.compile(r"(?<=[<,])\([\w:]+\)(?=-?\d)")
NUMBER_SUFFIX = re.compile(r"(?<![\w.])(\d+)u?l{0,2}\b")
NOISE = re.compile(r"^void |\bconst\b|\s|\(anonymous namespace\)::|<unnamed>::")
# nsys cuts the names in its printed tables, perhaps within a word such as const: "gemm<float>(co…"
CUT_WORD = re.compile(r"(?:(?<=[(, ])\w{1,5})?(?:…|\.\.\.)$")


def _normal(name: str) -> str:
    text = NOISE.sub("", name).replace("true", "1").replace("false", "0")
    return NUMBER_SUFFIX.sub(r"\1", CAST.sub("", text))


def _without_parameters(name: str) -> str:
    """nsys writes a template's parameters as T1, T2 and so on, so only the rest can be compared."""
    text, depth = _normal(name), 0
    for index in reversed(range(len(text)) if text.endswith(")") else ()):
        depth += (text[index] == ")") - (text[index] == "(")
        if not depth:
            return text[:index]
    return text


def _base_name(name: str) -> str:
    return re.split(r"[<(]", _normal(name))[0].rpartition("::")[2]


class NameIndex:
    """The kernels that triage read, by every form of their names."""

    def __init__(self, kernels: Iterable[tuple[str, str]]) -> None:
        """Each kernel is given as its symbol and its demangled name."""
        self._names = dict(kernels)

    def symbols_for(self, profiled: str) -> set[str]:
        """Return the symbols that a profiler's name can mean. It may be none, or several instances."""
        plain = DESCRIPTOR_SUFFIX.sub("", profiled.strip())
        if plain in self._names:
            return {plain}
        name = demangle(plain)
        if CUT_WORD.search(name[-12:]):
            return self._starting_with(_normal(CUT_WORD.sub("", name)))
        forms: list[Callable[[str], str]] = [str, _normal]
        # Another overload is another kernel, unless the profiler left the parameters out or renamed them.
        forms += [_without_parameters] if "<" in name or "(" not in name else []
        forms += [_base_name] if name.isidentifier() else []  # as with `rocprofv3 --truncate-kernels`
        return set(next(filter(None, (self._index(form).get(form(name)) for form in forms)), ()))

    @cached_method
    def _index(self, form: Callable[[str], str]) -> dict[str, list[str]]:
        return by_key(self._names, lambda symbol: form(self._names[symbol]))

    @cached_property
    def _sorted(self) -> list[str]:
        return sorted(self._index(_normal))

    def _starting_with(self, start: str) -> set[str]:
        names = self._sorted[
            bisect_left(self._sorted, start) : bisect_left(self._sorted, f"{start}\U0010ffff")
        ]
        return {symbol for name in names for symbol in self._index(_normal)[name]} if start else set()
