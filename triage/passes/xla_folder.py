"""Reads the files that XLA writes for one module under --xla_dump_hlo_pass_re."""

import re
from collections.abc import Mapping, Sequence
from functools import partial
from typing import ClassVar

from msgspec import Struct

from triage.containers.blob import Bytes
from triage.containers.member import Member
from triage.kernels.canonical.caching import cached_method
from triage.kernels.canonical.graph import digest
from triage.kernels.formats.hlo import reader
from triage.kernels.reader import Context
from triage.model.document import Gap, unreadable_gap
from triage.model.errors import Unreadable
from triage.model.kernel import Part, PassHistory, PassStep, Snapshot, Stage
from triage.model.passes import INPUT

# 0012.simplification.after_algsimp.before_dce.txt, 0018.copy-insertion.after_removing_unnecessary_copies.txt
PASS_FILE = re.compile(
    r"(?P<number>\d{4,8})\.(?P<pipeline>.+?)\.after_(?P<name>.+?)(?P<next>\.before_.+)?\.txt"
)
FIRST_FILE, LAST_FILE_END = "before_optimizations.txt", "after_optimizations.txt"
PIPELINE_START = "pipeline-start"


class HloFile(Struct, frozen=True):
    """A module as it was after one pass."""

    origin: str
    text: str
    order: float
    name: str
    title: str
    pipeline: str = ""
    caveat: str | None = None


def hlo_file(rest_of_name: str, origin: str, text: str) -> HloFile | None:
    """Return the step that a file of a module's dump holds, or None if it holds none."""
    step = partial(HloFile, origin, text)
    if rest_of_name == FIRST_FILE:
        return step(-1, INPUT, INPUT)
    if rest_of_name.endswith(LAST_FILE_END):
        caveat = "no dump of a pass shows this difference, only that of the scheduled module"
        return step(float("inf"), "after-optimizations", "after-optimizations", caveat=caveat)
    if not (file := PASS_FILE.fullmatch(rest_of_name)):
        return None
    number, name, pipeline = int(file["number"]), file["name"], file["pipeline"]
    if name == PIPELINE_START:
        caveat = "the module changed between two pipelines, where XLA dumps nothing"
        return step(number, f"before {pipeline}", f"{name} in {pipeline}", pipeline, caveat)
    if not file["next"]:  # a pass that dumps its own steps names itself where the pipeline would stand
        return step(number, pipeline, f"{pipeline}, after {name}", pipeline)
    return step(number, name, f"{name} in {pipeline}", pipeline)


class FileStage(Struct, Stage, eq=False):
    """A computation of one file, or its whole module. The file is parsed when that is first needed."""

    _module: "XlaModule"
    _text: str
    _symbol: str | None
    name: ClassVar[str] = "hlo"
    numbered: ClassVar[re.Pattern[str]] = reader.NUMBERED

    def _stages(self) -> list[Stage]:
        kernels = self._module.parse(self._text).kernels
        return [kernel.stages[0] for kernel in [k for k in kernels if k.symbol == self._symbol] or kernels]

    def fingerprint(self) -> int:
        """Return a hash of the code. The order of a module's fusions does not count."""
        return digest(repr(sorted(stage.fingerprint() for stage in self._stages())))

    def parts(self) -> list[Part]:
        """Return the canonical text."""
        return [part for stage in self._stages() for part in stage.parts()]


class XlaModule:
    """The files of one module, in the order of their passes."""

    def __init__(self, files: Sequence[HloFile], context: Context) -> None:
        self.files = sorted(files, key=lambda file: file.order)
        self._context = context

    @cached_method
    def parse(self, text: str) -> Snapshot:
        """Return the fusions and the entry of one of the files. Raise Unreadable if it is not whole."""
        origin = next(file.origin for file in self.files if file.text == text)
        snapshot = reader.read(Member(origin, Bytes(text.encode())), self._context)
        if snapshot.gaps:
            raise Unreadable(snapshot.gaps[0].message)
        return snapshot

    @cached_method
    def code(self, text: str, symbol: str | None) -> Stage:
        """Return one computation of a file, or the whole module."""
        return FileStage(self, text, symbol)

    def steps(self, symbol: str, with_flags: bool) -> list[PassStep]:
        """Return the whole module's steps up to the pass that makes a fusion, and then the fusion's."""
        files = self.files
        # %fused_computation.1 (param_0: f32[8]) -> f32[8] {
        definition = re.compile(rf"{re.escape(symbol)} [({{]")
        created = len(files)
        while created and definition.search(files[created - 1].text):
            created -= 1
        steps = []
        for index, file in enumerate(files):
            whole = self.code(file.text, None) if index <= created and created else None
            code = self.code(file.text, symbol if index >= created else None)
            name, title = (file.name, file.title) if index else (INPUT, INPUT)
            caveat = (
                file.caveat if index or file.name == INPUT else f"the first dump is from after {file.name}"
            )
            steps.append(PassStep(name, title, file.pipeline if index else "", code, whole, caveat))
        return steps


def add_histories(snapshot: Snapshot, prefix: str, members: Mapping[str, Member], context: Context) -> None:
    """Give the kernels of one module their passes. `members` are its files, by the ends of their names."""
    texts: dict[str, str] = {}
    try:
        read = ((rest, member.origin, member.text()) for rest, member in members.items())
        found = (hlo_file(rest, origin, texts.setdefault(text, text)) for rest, origin, text in read)
        module = XlaModule(list(filter(None, found)), context)
        last = module.files[-1]
        if not last.origin.endswith(LAST_FILE_END):
            snapshot.kernels += module.parse(last.text).kernels
            cause = "the dump ends before the module is optimised; is it truncated?"
            snapshot.gaps.append(Gap(f"{prefix}: {cause}", "change"))
    except Unreadable as error:
        snapshot.gaps.append(unreadable_gap(prefix, error))
        return
    pipeline = [file.name for file in module.files]
    for kernel in snapshot.kernels:
        if kernel.origin.startswith(f"{prefix}.") and any(stage.name == "hlo" for stage in kernel.stages):
            kernel.history = PassHistory(partial(module.steps, kernel.symbol), pipeline)
