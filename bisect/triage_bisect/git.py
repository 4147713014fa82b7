"""Read-only questions to a git repository."""

import errno
import os
import signal
import subprocess
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from triage_bisect.accidents import DISK_FULL, OUT_OF_SPACE, was_killed
from triage_bisect.environment import without_repository
from triage_bisect.errors import DriverError

GITLINK = "160000"
# filter.lfs.smudge. Not filter.lfs.required: a filter that needs the user's git folder may fail in ours.
FILTER_SETTING = r"^filter\..+\.(smudge|clean|process)$"
SHALLOW_ADVICE = "this is a shallow clone, so run `git fetch --unshallow` (in GitHub Actions: fetch-depth: 0)"


class GitFailed(DriverError):
    pass


def git(folder: str | Path, *arguments: str, stdin: bytes = b"", timeout: float | None = None) -> str:
    return os.fsdecode(git_bytes(folder, *arguments, stdin=stdin, timeout=timeout))


def git_bytes(folder: str | Path, *arguments: str, stdin: bytes = b"", timeout: float | None = None) -> bytes:
    # Without GIT_OPTIONAL_LOCKS=0, even `git status` rewrites the user's index.
    quiet = {"GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0"}
    try:
        done = subprocess.run(
            [
                "git",
                "-C",
                folder,
                "-c",
                "core.fsmonitor=false",
                "-c",
                f"core.hooksPath={os.devnull}",
                *arguments,
            ],
            input=stdin,
            capture_output=True,
            env=without_repository(os.environ) | quiet,
            timeout=timeout,
        )
    except FileNotFoundError as error:
        raise DriverError("git is not installed") from error
    except subprocess.TimeoutExpired as error:
        raise GitFailed(f"git {arguments[0]} timed out") from error
    if done.returncode == -signal.SIGINT:  # Ctrl-C reaches git too; `ask` must not take that for an answer
        raise KeyboardInterrupt
    # Nor are these answers. After a filter fails, git even goes on with the file unfiltered.
    if done.returncode < 0 and was_killed(done.returncode):
        raise OSError(errno.EINTR, f"git was ended by signal {-done.returncode}; run this again")
    if DISK_FULL.search(done.stderr):
        raise OSError(errno.ENOSPC, f"git {OUT_OF_SPACE}")
    if done.returncode:
        reason = "\n".join(done.stderr.decode(errors="replace").strip().splitlines()[:5])
        raise GitFailed(reason or f"git {arguments[0]} exited with status {done.returncode}")
    return done.stdout


class Entry(Struct, frozen=True):
    """A file or submodule in a commit."""

    mode: str
    hash: str
    path: str


class Repository(Struct, frozen=True):
    root: str  # the top of the working tree; in a bare repository, the git folder
    git_folder: str  # holds the objects, which linked worktrees share

    @classmethod
    def around(cls, folder: str | Path) -> "Repository":
        try:
            common, inside = git(
                folder, "rev-parse", "--git-common-dir", "--is-inside-work-tree"
            ).splitlines()
        except GitFailed as error:
            raise DriverError(f"cannot use {os.path.abspath(folder)} as a git repository: {error}") from error
        git_folder = os.path.realpath(Path(folder, common))
        root = (
            git(folder, "rev-parse", "--show-toplevel").removesuffix("\n") if inside == "true" else git_folder
        )
        return cls(root, git_folder)

    @property
    def bare(self) -> bool:
        return self.root == self.git_folder

    @property
    def shallow(self) -> bool:
        return Path(self.git_folder, "shallow").exists()

    def git(self, *arguments: str) -> str:
        # A submodule's git folder may name a working tree that is gone.
        return git(self.root, *(["--git-dir=.", "--work-tree=."] if self.bare else []), *arguments)

    def ask(self, *arguments: str) -> str | None:
        """The one-line answer, or None if git has none."""
        try:
            return self.git(*arguments).strip()
        except GitFailed:
            return None

    def has(self, commit: str) -> bool:
        return self.ask("cat-file", "-e", f"{commit}^{{commit}}") is not None

    def resolve(self, revision: str) -> str:
        """The full hash of a commit."""
        # In two steps, since a suffix would become part of the text that ":/fix" looks for.
        name = self.ask("rev-parse", "--verify", "--quiet", "--end-of-options", revision)
        commit = name and self.ask("rev-parse", "--verify", "--quiet", f"{name}^{{commit}}")
        if commit and not commit.startswith("^"):
            return commit
        advice = f"; {SHALLOW_ADVICE}" if self.shallow else ""
        if self.ask("rev-parse", "--verify", "--quiet", f"refs/remotes/origin/{revision}"):
            advice = f"; did you mean origin/{revision}?"
        elif revision.upper() == "WORKTREE":
            advice = "; `compare` and `build` take WORKTREE, in capitals"
        elif not self.ask("rev-list", "--all", "--max-count=1"):
            advice = "; it has no commits yet"
        raise DriverError(f"unknown revision '{revision}' in {self.root}{advice}")

    def fork(self, first: str, second: str) -> str | None:
        """The newest commit that two commits share, if any."""
        return self.ask("merge-base", first, second)

    def merge_base(self, first: str, second: str) -> str:
        if base := self.fork(self.resolve(first), self.resolve(second)):
            return base
        advice = f"; {SHALLOW_ADVICE}" if self.shallow else ""
        raise DriverError(f"'{first}' and '{second}' have no merge base{advice}")

    def filters(self) -> list[tuple[str, str]]:
        """The settings of its own that convert files on checkout, as `git lfs install --local` makes."""
        rows = self.ask("config", "-z", "--local", "--get-regexp", FILTER_SETTING) or ""
        return [(key, value) for key, _, value in (row.partition("\n") for row in rows.split("\0") if row)]

    def subject(self, commit: str) -> str:
        subject = self.git("log", "-1", "--no-show-signature", "--format=%s", commit, "--")
        return printable(subject.strip())

    def entries(self, commit: str, paths: Sequence[str] = ()) -> list[Entry]:
        listing = self.git("ls-tree", "-r", "-z", "--full-tree", commit, "--", *paths)
        rows = (row.split("\t", 1) for row in listing.split("\0") if row)
        return [Entry(about[:6], about.rpartition(" ")[2], path) for about, path in rows]

    def renames(self, old: str, new: str) -> dict[str, str]:
        """Old path to new path, for the files that moved."""
        listing = self.git("diff-tree", "-r", "-z", "-M", "--name-status", "--diff-filter=R", old, new)
        fields = listing.split("\0")
        return dict(zip(fields[1::3], fields[2::3], strict=False))


def printable(text: str) -> str:
    """Text from the system, with the bytes that are not UTF-8 replaced so that JSON can hold it."""
    return os.fsencode(text).decode(errors="replace")
