"""Writes the files of a source into a private folder."""

import os
import shutil
import time
from pathlib import Path

from triage_bisect.git.repository import GitFailed, Repository, git
from triage_bisect.git.source import Edit, Source
from triage_bisect.system.errors import DriverError
from triage_bisect.system.folders import links_above, remove
from triage_bisect.system.stamps import content_stamp

# The private index must stand alone: a split one would keep its other half in the user's repository.
PLAIN_INDEX = ("-c", "core.splitIndex=false", "-c", "index.sparse=false", "-c", "core.untrackedCache=false")
# filter.lfs.clean, core.autocrlf. Not filter.lfs.required: a filter may fail in our repository.
CONVERSION_SETTING = r"^(filter\..+\.(smudge|clean|process)|core\.(autocrlf|eol|symlinks|attributesfile))$"
HOUR = 3600


def check_out(source: Source, folder: Path) -> None:
    """Write a commit and its submodules into a folder, and apply the source's edits and patches."""
    for prefix, part in source.walk():
        if links_above(folder / prefix, folder):
            raise DriverError(f"cannot check out {prefix}: a link leads there")
        try:
            check_out_commit(part, folder / prefix)
        except GitFailed as error:
            raise DriverError(f"cannot check out {prefix}{part.commit[:12]}: {error}") from error
        # Deletions go first: a file may have become a folder, or the other way round.
        for edit in sorted(part.edits, key=lambda edit: not edit.is_deletion):
            _apply(edit, folder / prefix)
        _backdate_untracked(part, folder / prefix)
    for patch in source.patches:
        _apply_if_it_fits(patch, folder)


def check_out_commit(part: Source, folder: Path) -> None:
    """Write the files of one commit, in a repository of their own so that `git describe` works in a build.

    The user's repository writes them, through a private index. So they are what `git checkout` would give
    there, with its sparse patterns, filters, replacements, and remotes for missing blobs and LFS objects.
    """
    repository = part.repository
    remove(folder)
    Repository.create(folder, part.commit, bare=False).borrow_objects(repository)
    own = folder / ".git"
    for name in ("shallow", "info/attributes"):
        if Path(repository.git_folder, name).exists():
            (own / name).parent.mkdir(exist_ok=True)
            shutil.copyfile(Path(repository.git_folder, name), own / name)
    refs = repository.git("for-each-ref", "--format=%(objectname) %(refname)", "refs/tags", "refs/replace")
    (own / "packed-refs").write_text(refs, errors="surrogateescape")
    (own / "HEAD").write_text(f"{part.commit}\n")
    # Without these, a `git status` in the build would take converted files for edited ones.
    for key, value in repository.config("--local", "--get-regexp", CONVERSION_SETTING):
        git(folder, "config", key, value)
    location = (f"--git-dir={repository.git('rev-parse', '--absolute-git-dir')[:-1]}", "--work-tree=.")
    reading = ("read-tree", "--reset", "-u", "--no-recurse-submodules", part.files)
    git(folder, *location, *PLAIN_INDEX, *reading, index=own / "index")


def _apply(edit: Edit, folder: Path) -> None:
    file = folder / edit.path
    if not file.parent.resolve().is_relative_to(folder.resolve()):
        return  # a folder became a link; what lies behind it is not ours to change
    remove(file)
    if edit.is_deletion:
        return
    file.parent.mkdir(parents=True, exist_ok=True)
    if edit.link is not None:
        file.symlink_to(edit.link)
        return
    if edit.original:
        shutil.copyfile(edit.original[0], file)
        if content_stamp(str(file)) != edit.original[1]:
            raise DriverError(f"{edit.path} changed while triage was running; run it again")
    else:
        file.write_bytes(edit.content or b"")
    file.chmod(0o755 if edit.executable else 0o644)


def _backdate_untracked(part: Source, folder: Path) -> None:
    """Keep make from trusting what the user's own build left in the working tree.

    Untracked text becomes older than all that is tracked, and untracked binaries older still.
    """
    tracked = {entry.path for entry in part.repository.entries(part.files)} if part.edits else set()
    for edit in part.edits:
        path = folder / edit.path
        is_written = edit.link is None and path.is_file() and path.resolve().is_relative_to(folder.resolve())
        if is_written and edit.path not in tracked:
            with path.open("rb") as file:
                then = time.time() - (2 * HOUR if b"\0" in file.read(512) else HOUR)
            os.utime(path, (then, then))


def check_patch(patch: bytes) -> None:
    """Raise DriverError, with git's reason, if this text is not a patch."""
    git("/", "apply", "--numstat", "-", stdin=patch.replace(b"\r\n", b"\n"))


def _apply_if_it_fits(patch: bytes, folder: Path) -> None:
    """Apply all of a patch or none of it. Its CRLFs may be the sources', or only an editor's."""
    for text in dict.fromkeys((patch, patch.replace(b"\r\n", b"\n"))):
        try:
            git(folder, "apply", "--check", "--whitespace=nowarn", "-", stdin=text)
        except GitFailed:
            continue
        # Apart from the check, so that a failure to write is not taken for a patch that does not fit.
        git(folder, "apply", "--whitespace=nowarn", "-", stdin=text)
        return
