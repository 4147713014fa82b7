"""Writes a source into a private folder."""

import shutil
from pathlib import Path

from triage_bisect.errors import DriverError
from triage_bisect.folders import links_above, remove
from triage_bisect.git import GitFailed, Repository, git
from triage_bisect.source import Edit, Source
from triage_bisect.stamps import content_stamp

SHA256_DIGITS = 64


def check_out(source: Source, folder: Path) -> None:
    for prefix, part in source.walk():
        if links_above(folder / prefix, folder):
            raise DriverError(f"cannot check out {prefix}: a link leads there")
        try:
            _check_out_commit(part.repository, part.commit, folder / prefix)
        except GitFailed as error:
            raise DriverError(f"cannot check out {prefix}{part.commit[:12]}: {error}") from error
        # Deletions go first: a file may have become a folder, or the other way round.
        for edit in sorted(part.edits, key=lambda edit: edit != Edit(path=edit.path)):
            _apply(edit, folder / prefix)
    for patch in source.patches:
        _apply_if_it_fits(patch, folder)


def object_format(commit: str) -> list[str]:
    """What `git init` needs for a repository that is to hold this commit."""
    return ["--object-format=sha256"] if len(commit) == SHA256_DIGITS else []


def _check_out_commit(repository: Repository, commit: str, folder: Path) -> None:
    """A repository of its own that borrows the objects, so that `git describe` works in a build."""
    remove(folder)
    folder.mkdir(parents=True)
    git(folder, "init", "--quiet", "--template=", *object_format(commit))
    own = folder / ".git"
    (own / "objects/info/alternates").write_bytes(bytes(Path(repository.git_folder, "objects")) + b"\n")
    if repository.shallow:
        shutil.copyfile(Path(repository.git_folder, "shallow"), own / "shallow")
    tags = repository.git("for-each-ref", "--format=%(objectname) %(refname)", "refs/tags")
    (own / "packed-refs").write_text(tags, errors="surrogateescape")
    # A partial clone fetches files when they are first needed, and so must we.
    if repository.ask("config", "remote.origin.promisor") == "true":
        git(folder, "config", "remote.origin.url", repository.git("config", "remote.origin.url").strip())
        git(folder, "config", "remote.origin.promisor", "true")
    for key, value in repository.filters():
        git(folder, "config", key, value)
    git(folder, "update-ref", "--no-deref", "HEAD", commit)
    git(folder, "read-tree", "--reset", "-u", "--no-recurse-submodules", "HEAD")


def _apply(edit: Edit, folder: Path) -> None:
    file = folder / edit.path
    if not file.parent.resolve().is_relative_to(folder.resolve()):
        return  # a folder became a link; what lies behind it is not ours to change
    remove(file)
    if edit == Edit(path=edit.path):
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


def _apply_if_it_fits(patch: bytes, folder: Path) -> None:
    """git applies all of a patch or none. Its CRLFs may be the sources', or only an editor's."""
    for text in dict.fromkeys((patch, patch.replace(b"\r\n", b"\n"))):
        try:
            git(folder, "apply", "--check", "--whitespace=nowarn", "-", stdin=text)
        except GitFailed:
            continue
        # Apart from the check, so that a failure to write is not taken for a patch that does not fit.
        git(folder, "apply", "--whitespace=nowarn", "-", stdin=text)
        return
