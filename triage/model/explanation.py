"""The explanation document: why a kernel changed. A compile has checked every cause in it."""

from typing import Literal

from msgspec import Struct, field

from triage.model.document import Document, Side
from triage.model.effect import Signal, SourceLine
from triage.model.kernel import Resources
from triage.model.passes import FirstPass

Part = Literal["hunks", "flags", "compiler", "first pass", "passes", "lines", "remarks"]
Setting = Literal["compiler", "target", "environment"]
CompilerPart = Literal["front end", "optimiser", "back end"]
SideName = Literal["old", "new"]


class Hunk(Struct, kw_only=True):
    """Edited lines that lie close together."""

    file: str  # from the top of the repository
    line: int  # the first edited one, as the new side numbers it
    diff: str  # unified; empty for a binary file
    needed_to_compile: bool = False  # the others do not compile without it, so its own share is not known


class FlagEdit(Struct, frozen=True):
    """A flag that was added, removed or replaced."""

    old: str | None
    new: str | None


class OtherCause(Struct, kw_only=True):
    """Further changes that bring the same effect about by themselves."""

    hunks: list[Hunk]
    flag_edits: list[FlagEdit]


class Crossing(Struct, kw_only=True):
    """A compile in which each part of the compiler was taken from one side or the other."""

    front_end: SideName
    optimiser: SideName
    back_end: SideName
    has_effect: bool | None  # None if one compiler could not read the other's IR
    resources: Resources | None = None


class PassSwitch(Struct, kw_only=True):
    """A pass without which the new side loses the effect."""

    name: str
    option: str  # that switches it off
    resources: Resources | None = None
    gives_old_code: bool = False


class PassExecution(Struct, kw_only=True):
    """The run of a pass with which a test starts to fail."""

    number: int  # for -opt-bisect-limit
    total: int
    on: str  # the function, loop or module
    at_link_time: bool = False  # the linker runs it, and counts its own runs


class LineCost(Struct, kw_only=True):
    """What one source line costs on the old side and on the new one."""

    file: str
    line: int  # as the new side numbers it
    live_vgprs: tuple[int, int]  # that hold a value of this line where the most are live
    scratch: tuple[int, int]  # instructions
    text: str | None = None
    called_from: list[SourceLine] = []  # the nearest caller first
    inlines: list[SourceLine] = []  # the small functions inside it that the instructions really came from

    @property
    def rise(self) -> int:
        """How many more live registers and scratch instructions the line has on the new side."""
        return sum(new - old for old, new in (self.live_vgprs, self.scratch))


class Remark(Struct, kw_only=True):
    """An optimisation remark that only one side has."""

    file: str | None
    line: int | None  # as the new side numbers it
    pass_name: str = field(name="pass")
    message: str
    status: Literal["new", "gone"]


class ListedLine(Struct, frozen=True):
    """A source line that a listing refers to."""

    file: str
    line: int
    text: str | None = None


class Listing(Struct, kw_only=True):
    """One side's machine code. The three lists have an entry for each line of `code`."""

    code: str
    live_vgprs: list[int]
    loop_depths: list[int]
    sources: list[int | None]  # indices into `lines`
    lines: list[ListedLine]
    start: int = 0  # a very long kernel is cut to the instructions around its peak, which start here
    total: int = 0


class Note(Struct, frozen=True):
    """A sentence about one part of an explanation."""

    part: Part
    text: str


class KernelExplanation(Struct, kw_only=True):
    """Why one kernel changed. A part that does not apply is None or empty."""

    name: str
    symbol: str
    target: str | None
    question: str  # the effect that is explained: "occupancy 4 -> 2"
    old: Resources | None = None
    new: Resources | None = None
    signals: list[Signal] = []
    hunks: list[Hunk] = []  # with `flags`, a smallest set of changes that brings the effect about
    hunks_searched: int = 0
    flags: list[str] = []
    flag_edits: list[FlagEdit] = []  # says whether each of `flags` was added or removed
    other_causes: list[OtherCause] = []
    settings: list[Setting] = []  # if the effect needs no hunk and no flag: what else differs
    compiler_part: CompilerPart | None = None
    crossings: list[Crossing] = []
    first_pass: FirstPass | None = None
    pass_execution: PassExecution | None = None  # of `first_pass`, with --test
    passes: list[str] = []  # those without which the effect goes away, the likeliest first
    pass_switches: list[PassSwitch] = []
    lines: list[LineCost] = []  # the largest rise first
    peak_vgprs: tuple[int, int] | None = None  # the most that are live at once
    scratch_instructions: tuple[int, int] | None = None
    remarks: list[Remark] = []
    old_listing: Listing | None = None
    new_listing: Listing | None = None
    notes: list[Note] = []
    not_tried: list[Note] = []
    is_finished: bool = False  # no search was cut short

    @property
    def has_cause(self) -> bool:
        """Whether it is known which difference between the sides brings the effect about."""
        return bool(self.hunks or self.flags or self.settings or self.pass_execution)

    @property
    def has_findings(self) -> bool:
        """Whether anything at all was found out."""
        return self.has_cause or bool(self.first_pass or self.passes or self.lines or self.remarks)


class Explanation(Document, tag="explanation", kw_only=True):
    old: Side | None = None
    new: Side | None = None
    kernels: list[KernelExplanation] = []
    more_kernels: int = 0  # that fit the question too, and were not explained
    device_compiles: int = 0  # of a whole source
    kernel_compiles: int = 0  # of an extracted kernel
    builds: int = 0
    output: str | None = None  # the folder that the reports were saved in

    @property
    def outcome(self) -> Literal["answered", "partial", "none"]:
        """Whether each kernel has a checked cause, only something is known, or nothing is."""
        if self.kernels and all(kernel.has_cause and kernel.is_finished for kernel in self.kernels):
            return "answered"
        return "partial" if any(kernel.has_findings for kernel in self.kernels) else "none"
