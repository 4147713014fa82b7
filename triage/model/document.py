"""What every saved JSON document shares."""

from typing import Literal

from msgspec import Struct

from triage.model.reproducer import FailedCompile

SCHEMA = 1

# What a gap could hide, the gravest first:
#   kernels   The kernels that were read may be wrong or too few, so no verdict can be trusted.
#   change    What was compared is right, but one more change may lie in something that was not.
#   regression  A gate was asked about a changed kernel, and too little is known to judge it.
#   findings  A warning or an error may have gone unseen.
#   detail    Only an explanation, such as a diff, is missing.
Hides = Literal["kernels", "change", "regression", "findings", "detail"]


class Gap(Struct, frozen=True):
    """Something that could not be read or compared, and what that could hide."""

    message: str
    hides: Hides
    allowed: bool = False  # matched --allow-gap: shown, but it does not fail the command


def unreadable_gap(origin: str, cause: object) -> Gap:
    """Return the gap for a file that could not be read whole, and so may hide kernels."""
    return Gap(f"{origin}: {cause}", "kernels")


class Document(Struct, tag_field="kind", kw_only=True):
    """The fields that every JSON report has."""

    schema: int = SCHEMA
    complete: bool = True
    gaps: list[Gap] = []
    command: list[str] = []  # the arguments that made this document, starting with "triage"
    next_command: list[str] = []  # the arguments of the command that is worth running next, if there is one

    def add_gaps(self, gaps: list[Gap]) -> None:
        """Add gaps, and update `complete` to follow them. Gaps must be added in no other way."""
        self.gaps = list(dict.fromkeys([*self.gaps, *gaps]))
        self.complete = not any(gap.hides in ("kernels", "change") for gap in self.gaps)


class Side(Struct, kw_only=True):
    """Where a snapshot came from: a built revision, or a path."""

    label: str  # as the user wrote it
    commit: str | None = None
    subject: str | None = None
    compiler: str | None = None
    build_type: str | None = None  # CMake's, such as "Release"
    optimization: list[str] = []  # the levels that device code was compiled at, such as "-O3"
    targets: list[str] = []
    environment: dict[str, str] = {}  # only what the user set for this side
    flags: list[str] = []  # those that the user appended to its device compiles
    build_commands: list[str] = []
    failed: bool = False  # its build did
    failed_compile: FailedCompile | None = None  # the one at which its build stopped, if that is known
    log: str | None = None  # path of the kept build log
