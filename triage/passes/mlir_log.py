"""Reads the dumps of one MLIR pipeline, each of a module, an executable or a function."""

from collections import Counter
from collections.abc import Iterator

from msgspec import Struct

from triage.kernels.canonical.caching import cached_method
from triage.kernels.formats.mlir import targets
from triage.kernels.formats.mlir.outline import CONTAINERS, EXECUTABLES, Operation, Outline, outlines
from triage.kernels.formats.mlir.reader import EXPORTS, KERNEL_MARK
from triage.passes.dumps import Dump
from triage.passes.timeline import MODULE, Timeline

# What stands around a function and says how to compile it. Each is a piece, under the key "ROLE of NAME".
ROLES = ("variant", "export", "module")
LEFT_OUT = "dumps that do not name their target were left out; add --mlir-print-ir-module-scope"
VARIANT = "hal.executable.variant"
# The lines of a dump that are not indented. Any other is a message that the compiler printed between dumps.
DUMP_LINE_STARTS = (" ", "#", "!", "}", "^", "{-#", "//")


class Piece(Struct, eq=False):
    """An operation of a dump, with the dump that defines its aliases."""

    operation: Operation
    outline: Outline
    stage: str = "mlir"


class Contents(Struct):
    """What one dump shows."""

    pieces: dict[str, Piece]
    functions: list[str]
    kernels: list[str]
    is_module: bool
    has_executables: bool


class MlirLog:
    """The versions of each function of one compilation, and of what stands around it."""

    def __init__(self) -> None:
        self.timeline = Timeline[Piece]()
        self.kernels: dict[str, None] = {}
        self.functions: dict[str, None] = {}
        self.last_module: str | None = None  # the text of the last dump of the whole program
        self.damage: str | None = None
        self.is_lowered = False  # a Triton kernel has reached the LLVM dialect
        self._has_executables = False
        self._has_left_out = False
        self._repeated: set[str] = set()
        self._first_targets: dict[str, str | None] = {}
        self._known: dict[object, Piece] = {}

    def starts_another(self, dump: Dump) -> bool:
        """Return whether a dump is of Triton's next compilation."""
        return self.is_lowered and "tt.func " in dump.text

    def add(self, dump: Dump) -> None:
        """Add the next dump."""
        found = self._read(dump.text)
        if dump.has_failed:
            self.damage = f"the pass {dump.name} failed"
        # Once there are executables, a module without any is the inside of one, or the end of the program.
        is_whole = found.is_module and (
            found.has_executables
            or not self._has_executables
            or self.kernels.keys().isdisjoint(found.functions)
        )
        shown = {key: piece for key, piece in found.pieces.items() if is_whole or key != MODULE}
        if is_whole or dump.text.lstrip().startswith("vm.module "):
            self.last_module = dump.text
        if is_whole:
            self._has_executables |= found.has_executables
            # Dispatches are renamed and merged on the way. One that has become a binary still exists.
            if found.has_executables and found.kernels and "hal.executable.binary" not in dump.text:
                self.kernels = {}
        if found.has_executables or not self._has_executables:
            self.kernels |= dict.fromkeys(found.kernels)
        self._repeated |= {key.partition("#")[0] for key in found.functions if "#" in key}
        is_ambiguous = not any("#" in key or key.startswith("variant of ") for key in found.pieces)
        if is_ambiguous and not self._repeated.isdisjoint(found.functions):
            self._has_left_out, shown = True, {}
        caveat = LEFT_OUT if self._has_left_out else None
        self.functions |= dict.fromkeys(found.functions)
        self.is_lowered |= any(map(self._was_triton, found.functions)) and "tt.func " not in dump.text
        named = [name for name in dump.functions if name in found.functions]
        self.timeline.record(dump, shown, named or [key for key in shown if key in found.functions], caveat)

    def _was_triton(self, name: str) -> bool:
        return any(piece.stage != "mlir" for _, piece in self.timeline.versions(name)[:1])

    @cached_method
    def _read(self, text: str) -> Contents:
        outline = outlines(code_in(text))[0]
        if outline.cut or not outline.top.children:
            self.damage = "a dump is cut short"
            return Contents({}, [], [], False, False)
        root = outline.top.children[0]
        operations = outline.top.descendants()
        has_executables = any(each.name in EXECUTABLES for each in operations[1:])
        found = Contents({}, [], [], root.name in ("module", "builtin.module"), has_executables)
        exports = {(each.parent, each.symbol): each for each in operations if each.name in EXPORTS}
        # Locations are left out, since their aliases are many and never count.
        aliases = hash(
            (
                *(pair for pair in outline.aliases.items() if "loc(" not in pair[1][:4]),
                *outline.resources.items(),
            )
        )
        copies: Counter[str] = Counter()
        for operation in operations:
            name = operation.symbol
            if name is None or operation.name in CONTAINERS or operation.name in EXPORTS:
                continue
            key = self._key_of(operation, outline, copies) if operation.is_function else name
            found.pieces.setdefault(key, self._piece(operation, outline, aliases))
            if not operation.is_function:
                continue
            found.functions.append(key)
            export = next(filter(None, (exports.get((each, name)) for each in operation.ancestors())), None)
            for role, around in _surroundings(operation, export):
                found.pieces[f"{role} of {key}"] = self._piece(around, outline, aliases)
            is_triton_kernel = operation.name == "tt.func" and not operation.hidden
            if export or is_triton_kernel or KERNEL_MARK.search(operation.header):
                found.kernels.append(key)
        found.pieces[MODULE] = Piece(root, outline)
        return found

    def _key_of(self, function: Operation, outline: Outline, copies: Counter[str]) -> str:
        """Return a function's key: its name, with "#" and more for all but the first of that name.

        IREE has a copy for each target, and linking can change their order.
        """
        name = key = str(function.symbol)
        for variant in (each for each in function.ancestors() if each.name == VARIANT):
            target = targets.container_target(variant, outline.aliases)
            key = name if self._first_targets.setdefault(name, target) == target else f"{name}#{target}"
        copies[key] += 1
        return key if copies[key] == 1 else f"{key}#{copies[key]}"

    def _piece(self, operation: Operation, outline: Outline, aliases: int) -> Piece:
        """Return the piece for an operation. Equal ones are one object, which is made canonical only once."""
        stage = targets.function_stage(operation)
        return self._known.setdefault((operation.text, aliases, stage), Piece(operation, outline, stage))


def _surroundings(function: Operation, export: Operation | None) -> Iterator[tuple[str, Operation]]:
    if export:
        yield "export", export
    if function.parent and function.parent.parent:
        yield "module", function.parent
    yield from (("variant", each) for each in function.ancestors() if each.name == VARIANT)


def code_in(text: str) -> str:
    """Return a dump's one operation with its aliases, without the messages that may follow it."""
    lines = text.split("\n")
    unindented = (n for n, line in enumerate(lines) if line and not line.startswith(DUMP_LINE_STARTS))
    next(unindented, None)  # the operation itself
    return "\n".join(lines[: next(unindented, None)]) + "\n"
