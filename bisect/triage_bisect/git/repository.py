"""Runs git, and reads a repository without changing it."""

import errno
import io
import os
import signal
import subprocess
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct

from triage_bisect.system.environment import without_git_variables
from triage_bisect.system.errors import DriverError
from triage_bisect.system.text import printable
from triage_bisect.system.transient_failures import DISK_FULL, OUT_OF_SPACE, was_killed

GITLINK = "160000"
SHA256_DIGITS = 64
BLOBS_AT_ONCE = 500
MOST_PATH_ARGUMENTS = 2000
# Looking at a repository must start no daemon and run none of its hooks.
NO_SIDE_EFFECTS = ("-c", "core.fsmonitor=false", "-c", f"core.hooksPath={os.devnull}")
SHALLOW_ADVICE = "this is a shallow clone, so run `git fetch --unshallow` (in GitHub Actions: fetch-depth: 0)"


class GitFailed(DriverError):
    """git exited with an error. The message is git's own."""


def git(folder: str | Path, *arguments: str, **options: Any) -> str:
    """Run git as `git_bytes` does, and return its output as text."""
    return os.fsdecode(git_bytes(folder, *arguments, **options))


def git_bytes(
    folder: str | Path,
    *arguments: str,
    stdin: bytes = b"",
    timeout: float | None = None,
    index: Path | None = None,
) -> bytes:
    """Run git in a folder, and return its output. `index` is a file to use in place of the repository's."""
    # Without GIT_OPTIONAL_LOCKS=0, even `git status` rewrites the user's index.
    quiet = {"GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0"}
    private = {"GIT_INDEX_FILE": str(index)} if index else {}
    try:
        done = subprocess.run(
            ["git", "-C", folder, *NO_SIDE_EFFECTS, *arguments],
            input=stdin,
            capture_output=True,
            env=without_git_variables(os.environ) | quiet | private,
            timeout=timeout,
        )
    except FileNotFoundError as error:
        raise DriverError("git is not installed") from error
    except subprocess.TimeoutExpired as error:
        raise GitFailed(f"git {arguments[0]} timed out") from error
    if done.returncode == -signal.SIGINT:  # Ctrl-C reaches git too; `query` must not take that for an answer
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
    """A git repository, with or without a working tree."""

    root: str  # the top of the working tree; in a bare repository, the git folder
    git_folder: str  # holds the objects, which linked worktrees share

    @classmethod
    def around(cls, folder: str | Path) -> "Repository":
        """Return the repository that a folder lies in."""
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

    @classmethod
    def create(cls, folder: Path, commit: str, bare: bool) -> "Repository":
        """Make an empty repository that can hold this commit, unless the folder is one already."""
        folder.mkdir(parents=True, exist_ok=True)
        options = ["--bare"] * bare + ["--object-format=sha256"] * (len(commit) == SHA256_DIGITS)
        git(folder, "init", "--quiet", "--template=", *options)
        return cls(str(folder), str(folder if bare else folder / ".git"))

    @property
    def bare(self) -> bool:
        """Whether the repository has no working tree."""
        return self.root == self.git_folder

    @property
    def shallow(self) -> bool:
        """Whether the repository lacks older history."""
        return Path(self.git_folder, "shallow").exists()

    @property
    def _location(self) -> list[str]:
        # A submodule's git folder may name a working tree that is gone.
        return ["--git-dir=.", "--work-tree=."] if self.bare else []

    def git(self, *arguments: str, **options: Any) -> str:
        """Run a git command in this repository, and return its output."""
        return git(self.root, *self._location, *arguments, **options)

    def borrow_objects(self, other: "Repository") -> None:
        """Let this repository read the objects of another."""
        alternates = Path(self.git_folder, "objects/info/alternates")
        alternates.write_bytes(bytes(Path(other.git_folder, "objects")) + b"\n")

    def query(self, *arguments: str) -> str | None:
        """Run a git command and return its stripped output, or None if it fails."""
        try:
            return self.git(*arguments).strip()
        except GitFailed:
            return None

    def has(self, commit: str) -> bool:
        """Return whether the repository holds this commit."""
        return self.query("cat-file", "-e", f"{commit}^{{commit}}") is not None

    def resolve(self, revision: str) -> str:
        """Return the full hash of the commit that a revision names, or raise DriverError with advice."""
        # In two steps, since a suffix would become part of the text that ":/fix" looks for.
        name = self.query("rev-parse", "--verify", "--quiet", "--end-of-options", revision)
        commit = name and self.query("rev-parse", "--verify", "--quiet", f"{name}^{{commit}}")
        if commit and not commit.startswith("^"):
            return commit
        advice = f"; {SHALLOW_ADVICE}" if self.shallow else ""
        if self.query("rev-parse", "--verify", "--quiet", f"refs/remotes/origin/{revision}"):
            advice = f"; did you mean origin/{revision}?"
        elif revision.upper() == "WORKTREE":
            advice = "; `compare` and `build` take WORKTREE, in capitals"
        elif not self.query("rev-list", "--all", "--max-count=1"):
            advice = "; it has no commits yet"
        raise DriverError(f"unknown revision '{revision}' in {self.root}{advice}")

    def common_ancestor(self, first: str, second: str) -> str | None:
        """Return the newest commit that two commits share, or None if they share none."""
        return self.query("merge-base", first, second)

    def merge_base(self, first: str, second: str) -> str:
        """Return the merge base of two revisions as the user named them, or raise DriverError."""
        if base := self.common_ancestor(self.resolve(first), self.resolve(second)):
            return base
        advice = f"; {SHALLOW_ADVICE}" if self.shallow else ""
        raise DriverError(f"'{first}' and '{second}' have no merge base{advice}")

    def config(self, *arguments: str) -> list[tuple[str, str]]:
        """Return the keys and values that `git config` lists for these arguments."""
        rows = self.query("config", "-z", *arguments) or ""
        return [(key, value) for key, _, value in (row.partition("\n") for row in rows.split("\0") if row)]

    def subject(self, commit: str) -> str:
        """Return the first line of a commit's message."""
        subject = self.git("log", "-1", "--no-show-signature", "--format=%s", commit, "--")
        return printable(subject.strip())

    def edited_files(self, *arguments: str) -> Iterator[tuple[str, str, list[str]]]:
        """Yield the hash, the subject and the edited files of each commit that `git log` lists for these."""
        options = ("-z", "--name-only", "--no-renames", "--no-show-signature", "--format=%x01%H %s")
        for entry in printable(self.git("log", *options, *arguments)).split("\x01")[1:]:
            title, _, names = entry.partition("\0")
            commit, _, subject = title.partition(" ")
            yield commit, subject, list(filter(None, names.removeprefix("\n").split("\0")))

    def entries(self, commit: str, paths: Sequence[str] = ()) -> list[Entry]:
        """Return the files and submodules of a commit, or only those under these paths."""
        listing = self.git("ls-tree", "-r", "-z", "--full-tree", commit, "--", *paths)
        rows = (row.split("\t", 1) for row in listing.split("\0") if row)
        return [Entry(about[:6], about.rpartition(" ")[2], path) for about, path in rows]

    def blobs(self, hashes: Sequence[str]) -> Iterator[bytes]:
        """Yield the content of each of these blobs."""
        for start in range(0, len(hashes), BLOBS_AT_ONCE):
            request = "".join(f"{name}\n" for name in hashes[start : start + BLOBS_AT_ONCE]).encode()
            reply = io.BytesIO(git_bytes(self.root, *self._location, "cat-file", "--batch", stdin=request))
            for header in reply:  # "<hash> blob <size>"
                if header.endswith(b" missing\n"):
                    raise GitFailed(f"the repository lacks object {os.fsdecode(header.split()[0])}")
                yield reply.read(int(header.split()[2]))
                reply.readline()

    def renamed_files(self, old: str, new: str, checked_out: Callable[[str], bool]) -> dict[str, str]:
        """Return the new path of each file that moved, by its old path.

        Only files that were checked out are compared, since a partial clone would download the others.
        """
        comparing = ("--literal-pathspecs", "diff-tree", "-r", "-z")
        listing = self.git(*comparing, "--no-renames", "--name-only", "--diff-filter=AD", old, new)
        candidates = listing.split("\0")[:-1]
        paths = list(filter(checked_out, candidates))
        if not paths:
            return {}
        if len(paths) == len(candidates):
            options = ["-M", old, new]
        elif len(paths) <= MOST_PATH_ARGUMENTS:
            options = ["-M", old, new, "--", *paths]
        else:
            options = ["-M100%", old, new]  # equal files are known by their hashes alone
        fields = self.git(*comparing, "--name-status", "--diff-filter=R", *options).split("\0")
        return dict(zip(fields[1::3], fields[2::3], strict=False))

    def outside_sparse_checkout(self, path: str) -> bool:
        """Return whether the user's sparse patterns leave this path of the index out."""
        if self.bare or self.query("config", "--bool", "core.sparseCheckout") != "true":
            return False
        return (self.query("--literal-pathspecs", "ls-files", "-t", "--", path) or "").startswith("S ")

    def default_remote_url(self) -> str | None:
        """Return the address that relative submodule URLs start from: that of the branch's remote."""
        branch = self.query("symbolic-ref", "--quiet", "--short", "HEAD")
        remotes = (self.query("remote") or "").split()
        remote = self.query("config", f"branch.{branch}.remote") or (
            remotes[0] if len(remotes) == 1 else "origin"
        )
        return self.query("config", f"remote.{remote}.url")
