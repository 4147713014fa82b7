"""The reduction document: the smallest input found that still shows a failure or a regression."""

from typing import Literal

from msgspec import field

from triage.model.document import Document
from triage.model.kernel import Resources
from triage.model.reproducer import Compiler, Standalone


class Reduction(Document, tag="reduction", kw_only=True):
    failure: str | None = None  # the compiler's message; for a regression, the condition that holds
    failed_pass: str | None = field(default=None, name="pass")
    unit: str | None = None  # the kernel or dispatch
    file: str | None = None  # the reduced input, in the output folder
    lines: tuple[int, int] | None = None  # before and after
    verified: bool = False  # reproduce.sh was run from a clean folder, and showed the same
    is_finished: bool = False  # neither Ctrl-C nor --timeout cut the search short
    source: str | None = None  # the file that the failing job compiled, or the place of its error
    target: str | None = None
    failing_command: list[str] = []  # the job that failed, which may be one of many in the user's command
    reproducer: Standalone | None = None
    # The rest up to `notes` is only for a regression.
    when: str | None = None
    symbol: str | None = None
    old_compiler: Compiler | None = None  # None if the old side's numbers are those of its own kernel
    old: Resources | None = None
    new: Resources | None = None
    lit_test: str | None = None  # its file in the output folder
    lit_header: str | None = None  # its RUN and CHECK lines
    notes: list[str] = []
    reducers: list[str] = []  # the programs that made it smaller
    compiles: int = 0
    seconds: float = 0
    output: str | None = None  # the folder that the files were saved in

    @property
    def outcome(self) -> Literal["answered", "partial", "none"]:
        """Whether there is a checked and finished reduction, only something is known, or nothing is."""
        if self.verified and self.is_finished:
            return "answered"
        return "partial" if self.file or self.failing_command else "none"
