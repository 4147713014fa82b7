"""The comparison and inventory documents."""

from typing import Literal

import msgspec
from msgspec import Struct

from triage.model.document import Document, Side
from triage.model.effect import Effect, KernelTime, ProfileSummary, Signal, SourceLine
from triage.model.finding import DroppedResults, Finding
from triage.model.kernel import Resources
from triage.model.measurement import Measurement
from triage.model.passes import FirstPass
from triage.model.reproducer import Compiler, DumpName
from triage.model.source_change import FileEdit

Status = Literal["changed", "added", "removed", "renamed", "unchanged"]


class StageDiff(Struct, kw_only=True, gc=False):
    name: str
    differs: bool
    diff: str | None = None  # unified; each hunk header ends with the part that it is in
    # Source locations ("file:line") of the diff's lines, by line number on each side.
    old_locations: dict[int, str] = {}
    new_locations: dict[int, str] = {}


class Reproducer(Struct, kw_only=True):
    """Standalone LLVM IR of one kernel and all that it reaches."""

    old: str | None
    new: str | None
    # What else a maintainer needs, by the ending of its file: Triton's ttir, ttgir and json, IREE's dispatch.
    old_dumps: dict[DumpName, str] = {}
    new_dumps: dict[DumpName, str] = {}
    # The ways to generate the code as each side's build did, if triage saw that build.
    old_compilers: list[Compiler] = []
    new_compilers: list[Compiler] = []


class KernelRow(Struct, kw_only=True, gc=False):
    """One kernel on one target. Copies with equal results share a row."""

    name: str
    symbol: str
    old_name: str | None = None
    target: str | None
    origin: str
    status: Status
    old: Resources | None = None
    new: Resources | None = None
    stages: list[StageDiff] = []  # highest first
    old_symbol: str | None = None
    old_target: str | None = None  # only where each side has one target, and they differ
    copies: int = 1
    scope: str | None = None
    variant: dict[str, str] = {}
    old_variant: dict[str, str] | None = None  # only where it differs
    effect: Effect | None = None  # None if nothing is known: no resource tells, and no machine code was read
    signals: list[Signal] = []  # weightiest first
    code_was_judged: bool = False  # if not, the signals come from the resources alone
    regressions: list[str] = []  # of a regression: the fields of Resources that got worse, worst first
    flagged: bool = False  # --fail-when holds for it
    time_share: float | None = None  # of a profile's GPU time, from 0 to 1
    old_time: KernelTime | None = None  # from --old-profile
    new_time: KernelTime | None = None  # from --new-profile
    shares_time: bool = False  # the profiler's name fits other kernels too, and the times are of them all
    first_difference: str | None = None  # the stage from which on all differ
    first_pass: FirstPass | None = None  # from pass logs
    causes: list[str] = []  # the parts that differ: "body", "attributes", "callee f(int)", "table t"
    only: Literal["register allocation", "scheduling"] | None = None
    mix: dict[str, tuple[int, int]] = {}  # old and new instruction counts by class
    loop_mix: dict[str, tuple[int, int]] = {}  # the same, in the hottest loop alone
    edit: str | None = None  # equal among kernels whose diffs make the same edit
    edited_files: list[str] = []  # those that its compile read; the comparison has their hunks
    edited_files_are_exact: bool = True  # if not, some compile of the build read them, perhaps not this one
    added_flags: list[str] = []  # to its compile command
    removed_flags: list[str] = []
    definition: SourceLine | None = None  # on the new side, from the top of the repository
    files: str | None = None  # the folder of its code and diffs, relative to the output folder
    reproducer: Reproducer | None = None  # only for the worst few

    @property
    def is_regression(self) -> bool:
        """Whether anything got worse. A report from before `effect` existed has only `regressions`."""
        return self.effect in ("worse", "mixed") or bool(self.regressions)


class OutsideDiff(Struct, kw_only=True):
    name: str
    diff: str | None
    status: Status = "changed"
    target: str | None = None
    origin: str = ""


class Summary(Struct):
    """Counts of rows, listed or not."""

    changed: int = 0
    added: int = 0
    removed: int = 0
    renamed: int = 0
    unchanged: int = 0
    regressed: int = 0  # worse or mixed
    improved: int = 0  # better
    mixed: int = 0
    neutral: int = 0
    unjudged: int = 0  # changed, with no effect known
    flagged: int = 0  # by --fail-when


class Comparison(Document, tag="comparison", kw_only=True):
    old: Side | None = None
    new: Side | None = None
    summary: Summary = msgspec.field(default_factory=Summary)
    kernels: list[KernelRow] = []  # worst first; unchanged ones only on request
    outside_kernels: list[OutsideDiff] = []
    source_changes: list[FileEdit] = []  # what the differing kernels' compiles read, the worst kernel's first
    more_source_changes: int = 0  # how many further files are left out
    findings: list[Finding] = []
    nodiscard: list[DroppedResults] = []
    ignored: int = 0
    unread_formats: list[str] = []  # of GPU code that triage does not read, and so compared by its bytes
    host_edits: list[str] = []  # if no kernel differs: the edited source files, whose host code could matter
    left_out_sources: int = 0  # that --changed-only did not compile, since they are identical on both sides
    why_all_were_built: str | None = None  # in spite of --changed-only
    fail_when: str | None = None
    measurement: Measurement | None = None  # with --measure
    profiles: list[ProfileSummary] = []
    reproduce: list[str] = []  # the same comparison by commit hashes, if it was asked for by names that move
    output: str | None = None  # the folder that the reports and diffs were saved in


class InventoryRow(Struct, gc=False):
    name: str
    symbol: str
    target: str | None
    origin: str
    resources: Resources
    variant: dict[str, str] | msgspec.UnsetType = msgspec.UNSET
    code: str | msgspec.UnsetType = msgspec.UNSET  # with --show
    time_share: float | msgspec.UnsetType = msgspec.UNSET  # with --profile


class Total(Struct):
    """Kernels and code size of one target or library."""

    name: str
    kernels: int
    code_bytes: int | None


class Inventory(Document, tag="inventory", kw_only=True):
    paths: list[str] = []
    kernels: list[InventoryRow] = []
    totals: dict[str, list[Total]] = {}  # by "target" or "library", on request
    profiles: list[ProfileSummary] = []
