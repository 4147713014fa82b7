"""`triage demo`: a small git history of HIP kernels, made from the files beside this one."""

import shutil
import tempfile
from pathlib import Path

import msgspec
from msgspec import Struct

from triage.jobs.project import driver_errors
from triage.model.errors import TriageError
from triage_bisect.cmake import NO_HIP_COMPILER
from triage_bisect.git import git
from triage_bisect.settings import Settings
from triage_bisect.toolchain import build_environment, hip_compiler

GOOD, BAD = "v1.0", "main"
SPILL = "vgpr_spills > 0"
HERE = Path(__file__).parent
# The user's own name, signing key and line endings must not matter here.
GIT_SETTINGS = (
    "user.name=triage demo",
    "user.email=demo@example.invalid",
    "commit.gpgSign=false",
    "tag.gpgSign=false",
    "core.autocrlf=false",
)


class Edit(Struct):
    file: str
    old: str
    new: str


class Commit(Struct):
    subject: str
    add: list[str] = []
    edit: Edit | None = None
    tag: str | None = None


class History(Struct):
    commit: list[Commit]


def make_demo(folder: Path | None) -> Path:
    """Makes the repository in an empty folder, by default a new temporary one."""
    if hip_compiler(build_environment(Settings())) is None:
        raise TriageError(NO_HIP_COMPILER)
    folder = folder or Path(tempfile.mkdtemp(prefix="triage-demo-"))
    folder.mkdir(parents=True, exist_ok=True)
    if any(folder.iterdir()):
        raise TriageError(f"{folder} is not empty; name a new folder for the demo")
    with driver_errors():
        _git(folder, "init", "--quiet", "--template=", f"--initial-branch={BAD}")
        for commit in msgspec.toml.decode((HERE / "history.toml").read_bytes(), type=History).commit:
            _commit(folder, commit)
    return folder


def _commit(folder: Path, commit: Commit) -> None:
    for name in commit.add:
        (folder / name).parent.mkdir(exist_ok=True)
        shutil.copyfile(HERE / "project" / name, folder / name)
    if edit := commit.edit:
        (folder / edit.file).write_text((folder / edit.file).read_text().replace(edit.old, edit.new, 1))
    _git(folder, "add", "--force", ".")
    _git(folder, "commit", "--quiet", "--message", commit.subject)
    if commit.tag:
        _git(folder, "tag", commit.tag)


def _git(folder: Path, *arguments: str) -> None:
    git(folder, *(word for setting in GIT_SETTINGS for word in ("-c", setting)), *arguments)
