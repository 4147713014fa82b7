"""The edits to source files between the two sides of a comparison."""

from typing import Literal

from msgspec import Struct


class Commit(Struct, frozen=True):
    """A commit's hash and the first line of its message."""

    commit: str
    subject: str


class FileEdit(Struct, kw_only=True):
    """One file that differs between the sides."""

    path: str  # from the top of the repository
    status: Literal["changed", "added", "removed"]
    old_path: str | None = None  # only if the file moved
    diff: str | None = None  # unified; None if it cannot be shown, and `note` then says why
    note: str | None = None  # what the diff leaves out
    line: int | None = None  # the first edited line, as the new side numbers it
    commits: list[Commit] = []  # those between the sides that touched it, newest first
    more_commits: int = 0  # how many older ones are left out
    uncommitted: bool = False  # the working tree or a --patch edits it too
    is_build_script: bool = False  # no compiler read it, but it may have set their flags
