"""Applies the `[[ignore]]` tables of triage.toml."""

import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from msgspec import Struct

from triage.findings.paths import is_absolute
from triage.model.finding import Finding


class Ignore(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """One `[[ignore]]` table, which leaves out the findings that match all of its keys."""

    path: str | None = None  # a glob, or a folder
    flag: str | None = None
    pattern: str | None = None  # a regular expression, sought in the message
    reason: str | None = None  # for whoever reads triage.toml

    def __post_init__(self) -> None:
        if not (self.path or self.flag or self.pattern):
            raise ValueError("an [[ignore]] table needs a path, a flag or a pattern")
        try:
            re.compile(self.pattern or "")
        except re.error as error:
            raise ValueError(f"the pattern {self.pattern!r} is no regular expression: {error}") from error

    def matches(self, finding: Finding) -> bool:
        """Return whether the finding matches every key that this table sets."""
        return (
            (not self.path or _path_matches(self.path, finding.file))
            and (not self.flag or _flag_name(self.flag) == _flag_name(finding.flag or ""))
            and (not self.pattern or bool(re.search(self.pattern, finding.message)))
        )


def _flag_name(flag: str) -> str:
    return flag.removeprefix("-W").partition("=")[0]


def _path_matches(glob: str, file: str | None) -> bool:
    if not file:
        return False
    glob = glob.replace("\\", "/").removeprefix("./").rstrip("/")
    globs = {glob, glob.replace("**/", "")}
    # A log from elsewhere does not say where the repository starts in its paths.
    if is_absolute(file) or file.startswith("../") or "/" not in glob:
        globs |= {f"*/{each}" for each in globs}
    return any(fnmatchcase(file, each) or fnmatchcase(file, f"{each}/*") for each in globs)


def apply_ignores(findings: Iterable[Finding], ignores: Sequence[Ignore]) -> tuple[list[Finding], int]:
    """Return the findings that are left, and the number that were ignored."""
    findings = list(findings)
    kept = [finding for finding in findings if not any(ignore.matches(finding) for ignore in ignores)]
    return kept, len(findings) - len(kept)
