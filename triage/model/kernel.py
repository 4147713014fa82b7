"""Kernels as readers return them."""

import re
from abc import abstractmethod
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Literal

from msgspec import Struct

from triage.model.coverage import Coverage
from triage.model.document import Gap, Side
from triage.model.finding import Finding

PartKind = Literal["body", "attributes", "callee", "table", "variable", "type"]


class Headroom(Struct, frozen=True, gc=False, omit_defaults=True):
    """The most that a kernel may use in order to keep its occupancy, and to reach the next."""

    keep_vgpr: int  # with more VGPRs than this, occupancy falls
    waves: int | None = None  # the next occupancy; None if using less would not raise it
    # The limits for that occupancy, for each resource that now binds.
    vgpr: int | None = None
    sgpr: int | None = None
    lds: int | None = None


class LaunchProblem(Struct, frozen=True, gc=False):
    """A limit of the target that a kernel exceeds, so that it cannot be launched."""

    resource: Literal["lds", "vgpr", "workgroup"]
    needed: int
    limit: int


class Resources(Struct, frozen=True, gc=False):
    """What a kernel uses. An unknown number is None, never 0."""

    vgpr: int | None = None
    agpr: int | None = None
    sgpr: int | None = None
    lds: int | None = None
    scratch: int | None = None
    vgpr_spills: int | None = None
    sgpr_spills: int | None = None
    occupancy: int | None = None
    code_bytes: int | None = None
    occupancy_limit: str | None = None  # the first of `occupancy_limits`
    # All that bind: "hardware" alone, or any of "workgroup", "lds", "vgpr" and "sgpr".
    occupancy_limits: tuple[str, ...] = ()
    headroom: Headroom | None = None
    cannot_launch: LaunchProblem | None = None


COUNTS = Resources.__struct_fields__[: Resources.__struct_fields__.index("occupancy_limit")]


class Part(Struct, frozen=True):
    """A piece of a kernel's canonical text: its body, or one thing that it reaches."""

    kind: PartKind
    label: str  # names a callee, table, variable or type; empty for the kernel's own parts
    text: str
    locations: Sequence[str | None] = ()  # "file:line" for each line of the text, with debug info


class Stage:
    """A kernel's code at one level of a compiler. Nothing is computed before it is asked for.

    It is no ABC, so that a Struct can be one. mypy checks the abstract methods all the same.
    """

    __slots__ = ()

    @property
    @abstractmethod
    def name(self) -> str:
        """Such as "ttgir", "llvm" or "isa". Only stages of one name are compared."""

    @property
    def numbered(self) -> re.Pattern[str] | None:
        """Matches the values and labels that the canonical text numbers in order of appearance.

        The line diff renames them, so that one inserted value does not cascade.
        """
        return None

    def quick_hash(self) -> Hashable:
        """A cheap key. Equal quick hashes prove equal fingerprints; unequal ones prove nothing."""
        return self.fingerprint()

    @abstractmethod
    def fingerprint(self) -> int:
        """A hash of the body and all that it reaches, without the kernel's name. May raise Unreadable."""

    @abstractmethod
    def parts(self) -> list[Part]:
        """The canonical text. May raise NoDetail."""

    def omission(self) -> str | None:
        """Say which values the dump leaves out of this code, and how to get them. None if it is whole."""
        return None

    def possible_tables(self) -> Mapping[str, int]:
        """Return the fingerprints, by name, of the tables that the code might read unknown to us.

        Linked machine code does not record which table an address such as that of `table[i - 9]` is for.
        These tables are no part of the fingerprint, since adding or removing one changes no kernel.
        """
        return {}

    def expect_parts(self) -> None:
        """Notice that `parts` will be called, so that one disassembler run can serve many kernels."""

    def sketch(self) -> Sequence[Hashable]:
        """The body as a sequence, for judging how alike two kernels are. It needs no other program."""
        text = "\n".join(part.text for part in self.parts() if part.kind == "body")
        return (self.numbered.sub("%", text) if self.numbered else text).splitlines()

    def standalone(self) -> str | None:
        """A module of this kernel and what it reaches that compiles alone, if the format can make one."""
        return None


class PassStep(Struct, frozen=True):
    """A kernel's code after one run of a pass. Steps between which nothing changed share their `code`."""

    name: str
    title: str  # the pass as the log prints it
    unit: str  # tells apart the runs of one pass, as on a callee; empty for the kernel itself
    code: Stage  # the kernel's, or its whole module's if the kernel does not exist yet
    module: Stage | None = None  # the whole module's, up to and including the step that makes the kernel
    caveat: str | None = None  # what else may have changed the code since the step before


class PassHistory(Struct, frozen=True, eq=False):
    """What a pass log shows of one kernel."""

    _steps: Callable[[bool], list[PassStep]]
    pipeline: Sequence[str]  # the name of each pass of the kernel's compilation, in order, whatever it ran on

    def steps(self, with_flags: bool = True) -> list[PassStep]:
        """Return the input and then each pass. The code can leave out flags, attributes and metadata."""
        return self._steps(with_flags)


class Kernel(Struct, gc=False):
    """One copy of a kernel, for one target."""

    symbol: str
    name: str  # demangled
    target: str | None
    origin: str  # the member that holds it, relative to the path that was read
    resources: Resources = Resources()
    stages: tuple[Stage, ...] = ()  # highest first
    stem: str | None = None  # the symbol without generated ordinals and hashes, if it has any
    variant: tuple[tuple[str, str], ...] = ()  # tells apart kernels of one symbol: constants, options
    scope: str | None = None  # kernels pair only within one scope, such as a test id
    absent_from: tuple[str, ...] = ()  # the stages whose file of its compilation lacks it
    history: PassHistory | None = None  # if it was read from a pass log
    dumps: tuple[tuple[str, Callable[[], str]], ...] = ()  # by stage, reads the whole file that it came from


class Unreached(Struct, frozen=True):
    """A module's code and data that no kernel reaches, where finding it is too costly to do unasked."""

    quick_hash: Callable[[], Hashable]  # equal for equal modules, which then need no search
    units: Callable[[], list[Kernel]]


class UnreadCode(Struct, frozen=True):
    """GPU code in a format that triage recognises and cannot read, such as SPIR-V."""

    origin: str
    target: str | None
    format: str
    advice: str  # what the user can compare in its place
    digest: Callable[[], int]
    # For --kernel: the words in it that may be names of kernels. Without this, it may hold any kernel.
    names: Callable[[], Iterable[str]] | None = None

    @property
    def label(self) -> str:
        return f"{self.origin} ({self.target})" if self.target else self.origin


class Snapshot(Struct, kw_only=True):
    """All that was read from one member, or from one whole side."""

    kernels: list[Kernel] = []
    outside: list[Kernel] = []  # launch code and exported device functions that no kernel reaches
    unreached: list[Unreached] = []  # more of the same, found on demand
    unread: list[UnreadCode] = []
    findings: list[Finding] = []
    gaps: list[Gap] = []
    ignored: int = 0  # findings that triage.toml ignores
    compilers: set[str] = set()  # as far as the files name them: "Triton 3.5.0"
    side: Side | None = None
    failed: bool = False  # of a build that stopped short
    is_partial: bool = False  # of a build that left out device sources, since the other side has the same
    files: frozenset[str] = frozenset()  # of a build: those in its checkout
    coverage: Coverage | None = None  # of a saved build that records it

    def extend(self, other: "Snapshot") -> None:
        self.kernels += other.kernels
        self.outside += other.outside
        self.unreached += other.unreached
        self.unread += other.unread
        self.findings += other.findings
        self.gaps += other.gaps
        self.ignored += other.ignored
        self.compilers |= other.compilers
