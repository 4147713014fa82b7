"""Reads the units of an HLO module: its fusions, and its entry computation, which calls them."""

import re
from collections.abc import Hashable, Iterator
from functools import cache, cached_property

from triage.containers.member import Member
from triage.kernels.canonical import exports
from triage.kernels.canonical.brackets import Unclosed
from triage.kernels.canonical.graph import REFERENCE, Definition, Graph, digest, reachable
from triage.kernels.canonical.launches import DumpStage, Ranks, mention
from triage.kernels.canonical.value_numbers import ValueNumbers
from triage.kernels.formats.hlo.syntax import (
    BRACKETS,
    Computation,
    Instruction,
    Module,
    attributes,
    modules,
)
from triage.kernels.naming.ordinals import xla_stem
from triage.kernels.reader import Context
from triage.model.errors import Unreadable
from triage.model.kernel import Kernel, Snapshot

NUMBERED = re.compile(r"%\d+")
# Where an instruction came from, which has no effect on what it does.
PROVENANCE = {"metadata", "origin", "original_value", "statistics", "scheduling_name"}
# The attributes that name computations. Any other does so only with a %.
CALLS = {"calls", "to_apply", "condition", "body", "select", "scatter", "comparator"}
# %region_0.1, in an attribute's value
NAMED = re.compile(r"%?([\w.-]++)")
# For a module that was cut before its calls: fused_computation.1, wrapped_add_computation
FUSION_NAME = re.compile(r"fused|fusion|^wrapped_")
OPERANDS_ONLY = frozenset({"parameter", "constant"})
RESHAPING = frozenset({"broadcast", "bitcast", "reshape", "tuple", "get-tuple-element"})
OPCODES_IN_LABEL = 4
# f32[8,16]{1,0}
LAYOUT = re.compile(r"\{[^{}]*+\}")
# What XLA prints for a large constant, alone or in a tuple: constant({...}), constant(( {1}, {...} ))
ELIDED = "{...}"
OMISSION = "the dump leaves out the values of large constants; add --xla_dump_large_constants to XLA_FLAGS"
INLINE_CONSTANT = 200


def read(member: Member, context: Context) -> Snapshot:
    """Return the fusions and the entry computation of every module in the file."""
    text = member.text()
    whole = digest(text)
    try:
        found = enumerate(modules(text))
        return exports.combined(
            _ModuleReader(each, (whole, n), member.origin, context).snapshot() for n, each in found
        )
    except Unclosed:
        raise Unreadable("its brackets do not match") from None


class _ModuleReader:
    def __init__(self, module: Module, source: Hashable, origin: str, context: Context) -> None:
        self._module = module
        self._source = source
        self._origin = origin
        self._context = context
        self._graph = Graph(self._define)
        self._made: dict[Hashable, Definition] = {}
        self._place = cache(module.place)
        self._fusions: dict[Computation, list[str]] = {}  # and the instructions that call each
        self._entry = _entry(module)

    def snapshot(self) -> Snapshot:
        computations = self._module.computations.values()
        reached = self._walk([self._entry] if self._entry else [])
        called = {callee for each in computations if each not in reached for _, callee in self._calls(each)}
        unused = [each for each in computations if each not in reached and each not in called]
        if not self._entry:
            self._walk([each for each in unused if not FUSION_NAME.search(each.name)])
            self._fusions |= {each: [] for each in unused if FUSION_NAME.search(each.name)}
        kernels = [
            self._kernel(each) for each in computations if each in self._fusions or each is self._entry
        ]
        outside = list(map(self._kernel, unused)) if self._entry else []
        is_whole = self._entry and not self._module.cut
        cause = None if is_whole else f"truncated: the HLO module {self._module.name} is not whole"
        return Snapshot(kernels=kernels, outside=outside, gaps=exports.damage(self._origin, cause))

    def _calls(self, computation: Computation) -> Iterator[tuple[Instruction, Computation]]:
        for instruction in computation.instructions:
            for key, value in instruction.attributes:
                if _names_computations(key, value):
                    for name in NAMED.findall(value):
                        if callee := self._module.computations.get(name):
                            yield instruction, callee

    def _walk(self, roots: list[Computation]) -> set[Computation]:
        """Return the computations that the roots reach, and record the fusions among them.

        A fusion inside another is a part of the outer one.
        """
        waiting = [(root, False) for root in roots]
        seen = set(waiting)
        for computation, fused in waiting:
            for instruction, callee in self._calls(computation):
                fusion = instruction.opcode in ("fusion", "fusion-start")
                if fusion and not fused:
                    self._fusions.setdefault(callee, []).append(instruction.name)
                if (step := (callee, fused or fusion)) not in seen:
                    seen.add(step)
                    waiting.append(step)
        return {computation for computation, _ in seen}

    def _kernel(self, computation: Computation) -> Kernel:
        entry = computation is self._entry
        callers = ["main"] if entry else self._fusions.get(computation, [])[:1]  # StableHLO's name for it
        emitted_as = (*callers, *(re.sub("[.-]", "_", name) for name in callers))
        source = (self._source, computation.name)
        stage = DumpStage(
            "hlo", self._graph, computation, NUMBERED, self._elided, source=source, emitted_as=emitted_as
        )
        variant = {"module": self._module.name}
        # Most fusions share one stem, so these guide their pairing.
        if not entry and (root := computation.root):
            variant |= {"root": root.opcode, "result": LAYOUT.sub("", root.shape)}
        name, known = computation.name, tuple((key, value) for key, value in variant.items() if value)
        stem = xla_stem(name) or name  # the first of a series has no ordinal
        return Kernel(name, name, None, self._origin, stages=(stage,), stem=stem, variant=known)

    @cached_property
    def _elided(self) -> bool:
        return any(ELIDED in computation.body for computation in self._module.computations.values())

    @cached_property
    def _ranks(self) -> Ranks:
        stages = {each: DumpStage("hlo", self._graph, each, NUMBERED) for each in self._fusions}
        return Ranks({each: (each.signature, stage) for each, stage in stages.items()})

    @cached_property
    def _fused(self) -> set[Computation]:
        """Return the fusions and every computation that they call."""
        return set(reachable(self._fusions, lambda each: (callee for _, callee in self._calls(each))))

    def _define(self, key: Hashable) -> Definition:
        if not isinstance(key, Computation):
            return self._made[key]
        values, references = ValueNumbers("%"), list[Hashable]()
        lines = [self._line(instruction, key, values, references) for instruction in key.instructions]
        metadata = (dict(instruction.attributes).get("metadata", "") for instruction in key.instructions)
        places = [place and self._context.without_roots(place) for place in map(self._place, metadata)]
        settings = self._module.attributes if key is self._entry else []
        shown = [_attribute(name, value) for name, value in [*settings, *attributes(key.trailer)]]
        label = "%" + (xla_stem(key.name) or key.name).rstrip("0123456789_")
        text = "\n".join(lines)
        return Definition(
            "callee", label, text, references, places, "\n".join(filter(None, shown)), _omission(text)
        )

    def _line(
        self, instruction: Instruction, caller: Computation, values: ValueNumbers, references: list[Hashable]
    ) -> str:
        if not instruction.opcode:
            return instruction.operands
        pieces = [f"{instruction.opcode}({self._operands(instruction, values, references)})"]
        for key, value in instruction.attributes:
            if key == "control-predecessors":
                value = NAMED.sub(lambda match: values.use(match[1]), value)
            elif _names_computations(key, value):
                value = NAMED.sub(lambda match: self._callee(match, caller, references), value)
            pieces.append(_attribute(key, self._context.without_roots(value)))
        result = "ROOT " * instruction.root + values.define(instruction.name)
        return f"{result} = {instruction.shape} {', '.join(filter(None, pieces))}"

    def _operands(self, instruction: Instruction, values: ValueNumbers, references: list[Hashable]) -> str:
        if instruction.opcode not in ("constant", "parameter"):
            return ", ".join(_operand(operand, values) for operand in BRACKETS.split(instruction.operands))
        if len(instruction.operands) <= INLINE_CONSTANT:
            return " ".join(instruction.operands.split())
        text = instruction.operands
        references.append(digest(text))
        self._made[references[-1]] = Definition("table", "constant", text, omission=_omission(text))
        return REFERENCE

    def _callee(self, match: re.Match[str], caller: Computation, references: list[Hashable]) -> str:
        callee = self._module.computations.get(match[1])
        if callee is None:
            return match[0]
        if callee in self._fusions and caller not in self._fused:
            rank = self._ranks.suffix(callee)
            references.append((callee, "called"))
            self._made[references[-1]] = mention(_fusion_label(callee) + rank, rank)
        else:
            references.append(callee)
        return REFERENCE


def _fusion_label(fusion: Computation) -> str:
    """Name a fusion by its last operations, as in "%fused_computation<exponential,reduce>".

    Most fusions differ in name only by an ordinal, which a diff must leave out because it moves.
    """
    opcodes = [
        each.opcode for each in fusion.instructions if each.opcode and each.opcode not in OPERANDS_ONLY
    ]
    telling = [opcode for opcode in opcodes if opcode not in RESHAPING] or opcodes
    distinct = list(dict.fromkeys(reversed(telling)))
    shown = ["..."] * (len(distinct) > OPCODES_IN_LABEL) + distinct[:OPCODES_IN_LABEL][::-1]
    return f"%{xla_stem(fusion.name) or fusion.name}" + (f"<{','.join(shown)}>" if shown else "")


def _omission(text: str) -> str | None:
    return OMISSION if ELIDED in text else None


def _entry(module: Module) -> Computation | None:
    computations = list(module.computations.values())
    marked = next((computation for computation in computations if computation.entry), None)
    # The parser takes the last computation where none is marked, but the printer always marks one.
    printed = module.cut or "entry_computation_layout" in dict(module.attributes)
    return marked or (computations[-1] if computations and not printed else None)


def _operand(text: str, values: ValueNumbers) -> str:
    """Return the canonical name of an operand.

    Of anything but a value, such as a nested instruction, all text counts.
    """
    name = text.rpartition(" ")[2].lstrip("%")
    if values.known(name):
        return values.use(name)
    return text + "".join(f" {values.use(each)}" for each in NAMED.findall(text) if values.known(each))


def _names_computations(key: str, value: str) -> bool:
    if key in CALLS or key.endswith(("_computation", "_computations")):
        return True
    return key != "control-predecessors" and value.startswith(("%", "{%"))


def _attribute(key: str, value: str) -> str:
    if key == "frontend_attributes" and "fingerprint_before_lhs" in value:
        # A hash of the whole module, names and all.
        kept = [
            f"{name}={text}" for name, text in attributes(value[1:-1]) if name != "fingerprint_before_lhs"
        ]
        return f"{key}={{{','.join(kept)}}}" if kept else ""
    return "" if key in PROVENANCE and _is_one_value(value) else f"{key}={value}"


def _is_one_value(value: str) -> bool:
    """Return whether an attribute's value has nothing after it.

    A line that is not understood is joined to the attribute above it, and must not be dropped with it.
    """
    return BRACKETS.find(value, 0, " ") == len(value)
