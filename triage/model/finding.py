"""Problems found in logs."""

from typing import Literal

from msgspec import Struct

from triage.model.document import Document, Gap

Category = Literal[
    "nodiscard", "compiler", "linker", "build-system", "runtime", "library", "crash", "test", "other"
]
Severity = Literal["warning", "error"]
FindingStatus = Literal["new", "fixed", "existing"]


class Finding(Struct, kw_only=True):
    """One distinct problem, however often it was printed."""

    category: Category
    severity: Severity
    message: str
    excerpt: str = ""
    file: str | None = None
    line: int | None = None
    column: int | None = None
    flag: str | None = None
    count: int = 1
    status: FindingStatus | None = None  # only against a baseline
    producer: str = ""
    targets: list[str] = []  # "host" and GPU targets, where the log tells
    ranks: list[str] = []
    source: str | None = None  # the source line, where the log quotes it
    callee: str | None = None  # nodiscard: the call whose result was dropped
    dropped_type: str | None = None
    stack: list[str] = []  # crash: folded frames, innermost first
    test: str | None = None  # test: its name, as its runner prints it
    expected: str | None = None  # test: the two sides of the failed check, where the log gives them
    actual: str | None = None
    failed_pass: str | None = None  # the compiler pass that failed
    kernel: str | None = None  # the kernel or dispatch that was being compiled
    likely_cause: bool = False  # whether other findings follow from this one
    caused_by: str | None = None  # the fingerprint of the likely cause that this one follows from
    hint: str | None = None  # a one-line next step
    log: str | None = None
    log_line: int | None = None  # of its first printing, from 1
    fingerprint: str = ""  # survives moved lines and build folders; unique within a document


class Call(Struct, kw_only=True):
    """One distinct call in a library's API trace."""

    library: str
    function: str
    arguments: dict[str, str] = {}
    count: int = 0
    old_count: int | None = None  # the rest only against a baseline
    status: Literal["new", "gone", "changed", "same"] | None = None
    old_arguments: dict[str, str] = {}  # for "changed": the former values of those that differ


class DroppedResults(Struct, kw_only=True):
    """The nodiscard violations of one type and callee."""

    dropped_type: str | None
    callee: str | None
    files: dict[str, int]


class Findings(Document, tag="findings", kw_only=True):
    findings: list[Finding] = []
    logs: list[str] = []
    calls: list[Call] = []
    nodiscard: list[DroppedResults] = []
    ignored: int = 0  # findings that triage.toml ignores
    baseline: str | None = None

    def add_gaps(self, gaps: list[Gap]) -> None:
        """Findings are all that this document is for, so a gap that hides them leaves it incomplete."""
        super().add_gaps(gaps)
        self.complete = all(gap.hides == "detail" for gap in self.gaps)
