"""Numbers each AMDGPU instruction by what it computes from what, whichever registers carry the values.

Masking the registers would not do: a - b and b - a would look like another allocation.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from triage.compare.operations import Operation, parse

# Begins each function but the first in the text of a kernel.
NEXT_FUNCTION = "; ---- "
# .L3 in `s_cbranch_execz .L3`
LABEL = re.compile(r"\.L\d+\b")
CALL = re.compile(r"s_(?:swap_?pc|call)")
RETURN = re.compile(r"s_set_?pc")
NEVER_FALLS_THROUGH = re.compile(r"s_(?:branch|set_?pc|endpgm)")
# The order of these among the accesses to their memory is part of what the code means.
STORE = re.compile(r"(?!v_)\w*_(?:store|write|atomic|load_lds)|ds_(?!read|load|b?permute|swizzle)")
# The same for all memory.
FENCE = re.compile(
    r"\w*(?:barrier|branch|(?:set|swap)_?pc|call|_wb|_inv|endpgm|setreg|setprio|sleep|sendmsg|trap)"
)
# The memories that an instruction can touch, by the first word of its opcode.
SPACES = {"ds": ("lds",), "flat": ("lds", "global", "scratch"), "scratch": ("scratch",)} | dict.fromkeys(
    ("global", "buffer", "tbuffer", "image", "tensor"), ("global",)
)
ARGUMENT_REGISTERS = frozenset([*(f"v{n}" for n in range(32)), *(f"s{n}" for n in range(4, 16))])

Held = dict[str, int]  # the value of each register that has been written
Bundle = list[Operation]  # issued together, so each reads what stood there before any of them


class Convention(NamedTuple):
    """The registers that calls and returns read without naming them."""

    arguments: tuple[str, ...]
    results: tuple[str, ...]


def _convention(functions: list[list[Bundle]]) -> Convention:
    """An argument is read before its function writes it; a result, before the caller writes it again."""
    arguments, after_call, written_by_callee = {"v0"}, {"v0"}, {"v0"}
    for number, function in enumerate(functions):
        written: set[str] = set()
        unwritten = arguments if number else set()
        for operation in (operation for bundle in function for operation in bundle):
            unwritten.update(name for names in operation.sources for name in names if name not in written)
            written.update(*operation.results)
            written_by_callee.update(*operation.results if number else ())
            if CALL.match(operation.opcode):
                written, unwritten = set(), after_call
    results = after_call & written_by_callee
    return Convention(*(tuple(sorted(names & ARGUMENT_REGISTERS)) for names in (arguments, results)))


def _merged(states: list[Held]) -> Held:
    if len(states) == 1:
        return dict(states[0])
    merged = {}
    for name in set().union(*states):
        values = tuple(state.get(name) or hash(name) for state in states)
        merged[name] = values[0] if len(set(values)) == 1 else hash(values)
    return merged


class Walk:
    """Follows one function from top to bottom. A second run sees what the first carried around loops."""

    def __init__(self, function: list[Bundle], convention: Convention) -> None:
        self._function = function
        self._convention = convention
        self._arrivals: dict[str, dict[int, Held]] = defaultdict(dict)  # by label and by branch
        self.has_loop = False

    def run(self) -> Iterator[int]:
        self._held: Held = {}
        self._before_mask: Held | None = None
        self._stores = dict.fromkeys(SPACES["flat"], 0)
        self._block = 0
        passed = set()
        falls_through = True
        for place, bundle in enumerate(self._function):
            first = bundle[0]
            if first.opcode.endswith(":"):
                passed.add(first.opcode[:-1])
                self._enter(first.opcode[:-1], falls_through)
                falls_through = True
                continue
            yield from self._issue(bundle)
            for label in LABEL.findall(first.shape):
                self._arrivals[label][place] = dict(self._held)
                self._before_mask = None
                self.has_loop |= label in passed
            falls_through = not NEVER_FALLS_THROUGH.match(first.opcode)

    def _enter(self, label: str, falls_through: bool) -> None:
        states = [*self._arrivals[label].values(), *([self._held] if falls_through else [])]
        self._held = _merged(states or [self._held])
        self._block += 1

    def _value(self, name: str) -> int:
        return self._held.get(name) or hash(name)

    def _issue(self, bundle: Bundle) -> Iterator[int]:
        written: Held = {}
        for operation in bundle:
            if operation.is_move:
                written |= self._moved(operation)
                continue
            value = self._computed(operation)
            yield value
            results = [*operation.results, *([self._convention.results] * bool(CALL.match(operation.opcode)))]
            for place, names in enumerate(results):
                written |= {name: hash((value, place, index)) for index, name in enumerate(names)}
        self._held |= written
        if "exec_lo" in written:
            self._change_mask(bundle[0])

    def _moved(self, move: Operation) -> Held:
        names = move.results[0]
        if move.sources:
            return dict(zip(names, map(self._value, move.sources[0]), strict=False))
        # Both halves of a wide 0 or -1 are that number again.
        is_split = move.shape in ("0", "-1") or len(names) == 1
        return {name: hash((move.shape, 0 if is_split else index + 1)) for index, name in enumerate(names)}

    def _computed(self, operation: Operation) -> int:
        opcode, sources = operation.opcode, [*operation.sources]
        if CALL.match(opcode):
            sources.append(self._convention.arguments)
        elif RETURN.match(opcode):
            sources.append(self._convention.results)
        is_fence = bool(FENCE.match(opcode))
        spaces = SPACES.get("flat" if is_fence or "_lds" in opcode else opcode.partition("_")[0], ())
        inputs = tuple(tuple(map(self._value, names)) for names in sources)
        value = hash((operation.shape, inputs, self._block, *(self._stores[space] for space in spaces)))
        for space in spaces if is_fence or STORE.match(opcode) else ():
            self._stores[space] += 1
        return value

    def _change_mask(self, operation: Operation) -> None:
        """A short `if` has no branch around it: the lanes that it turned off keep their old values."""
        if self._before_mask is not None:
            merged = _merged([self._before_mask, self._held])
            self._held |= {
                name: value for name, value in merged.items() if name[0] in "va" and name[1] != "c"
            }
        only_widens = operation.opcode.startswith("s_or_b")
        self._before_mask = None if only_widens else dict(self._held)


def values(lines: Sequence[str]) -> list[int]:
    """One for each instruction that is not a mere move, in order."""
    functions: list[list[Bundle]] = [[]]
    for line in lines:
        if line.startswith(NEXT_FUNCTION):
            functions.append([])
        else:
            functions[-1].append([parse(half) for half in line.split(" :: ")])
    convention = _convention(functions)
    found: list[int] = []
    for number, function in enumerate(functions):
        walk = Walk(function, convention)
        once = list(walk.run())
        found += (hash((number, value)) for value in (walk.run() if walk.has_loop else once))
    return found
