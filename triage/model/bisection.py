"""The bisection document."""

from typing import Literal

from msgspec import Struct

from triage.model.comparison import Comparison
from triage.model.document import Document
from triage.model.explanation import Explanation
from triage.model.measurement import Measurement, Slowdown
from triage.model.source_change import FileEdit


class Step(Struct, kw_only=True):
    commit: str
    verdict: Literal["good", "bad", "skip"]
    cached: bool
    subject: str = ""
    reason: str = ""  # why it got this verdict, in a line
    path: str | None = None  # the submodule or pin file that this commit belongs to
    runs: dict[str, int] = {}  # test outcomes and how often each was seen
    samples: list[float] = []  # the numbers of --measure in the order of the runs, without the warm-up
    position: int | None = None  # with --measure: its place among the steps in the order of history


class Submodule(Struct, kw_only=True):
    """The search went on inside a submodule or a pinned repository."""

    path: str
    culprit: str | None
    subject: str | None = None
    candidates: list[str] = []
    output: str | None = None  # the folder of the comparison of this culprit with its parent
    submodule: "Submodule | None" = None  # if this culprit moved one in turn


class Change(Struct, kw_only=True):
    commit: str
    kernels: list[str]
    subject: str = ""
    candidates: list[str] = []  # where skipped commits hide which one it was
    path: str | None = None  # the submodule or pin file that this commit belongs to
    inside: "list[Change]" = []  # the changes in the submodules and pinned repositories that it moved


class Bisection(Document, tag="bisection", kw_only=True):
    good: str = ""
    bad: str = ""
    question: str = ""
    fix: bool = False  # the search was for a fix: "good" steps come before it, and "bad" steps have it
    culprit: str | None = None
    subject: str | None = None
    # With --test and --measure: whether fresh, interleaved runs told the culprit from its parent.
    confirmed: bool | None = None
    changes_kernels: bool | None = None  # whether the culprit changes a selected kernel, if that is known
    notes: list[str] = []  # sentences on how far the result can be trusted
    measurement: Measurement | None = None
    slowdowns: list[Slowdown] = []  # oldest first; the culprit is the one with the largest share
    doubt: Literal["skips", "noise"] | None = None  # why there are only candidates
    candidates: list[str] = []
    subjects: dict[str, str] = {}  # of the candidates
    submodule: Submodule | None = None
    patch: list[FileEdit] = []  # the culprit's; if the search went on in a submodule, the innermost one's
    more_patch_files: int = 0  # how many further files are left out
    steps: list[Step] = []
    comparison: Comparison | None = None
    changes: list[Change] = []
    explanation: Explanation | None = None  # of what the culprit did, with --why
    reproduce: list[str] = []  # the arguments of the command that shows the culprit's effect
    output: str | None = None
