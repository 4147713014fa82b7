"""`triage demo`: a small git history of HIP kernels, made from the files beside this one."""

import os
import shutil
import tempfile
from pathlib import Path

import msgspec
from msgspec import Struct

from triage.jobs.project.project import driver_errors
from triage.model.errors import TriageError
from triage_bisect.api.compilers import require_hip_compiler
from triage_bisect.api.revisions import commit_sample

GOOD, BAD = "v1.0", "main"
SPILL = "vgpr_spills > 0"
HERE = Path(__file__).parent


class Edit(Struct):
    """A replacement of text in a file of the demo."""

    file: str
    old: str
    new: str


class Commit(Struct):
    """One commit of the demo, as history.toml describes it."""

    subject: str
    add: list[str] = []
    edit: Edit | None = None
    tag: str | None = None


class History(Struct):
    """The content of history.toml."""

    commit: list[Commit]


@driver_errors()
def make_demo(folder: Path | None) -> Path:
    """Make the demo's repository in an empty folder, by default a new temporary one."""
    require_hip_compiler(os.environ)
    folder = folder or Path(tempfile.mkdtemp(prefix="triage-demo-"))
    folder.mkdir(parents=True, exist_ok=True)
    if any(folder.iterdir()):
        raise TriageError(f"{folder} is not empty; name a new folder for the demo")
    for commit in msgspec.toml.decode((HERE / "history.toml").read_bytes(), type=History).commit:
        _commit(folder, commit)
    return folder


def _commit(folder: Path, commit: Commit) -> None:
    for name in commit.add:
        (folder / name).parent.mkdir(exist_ok=True)
        shutil.copyfile(HERE / "project" / name, folder / name)
    if edit := commit.edit:
        (folder / edit.file).write_text((folder / edit.file).read_text().replace(edit.old, edit.new, 1))
    commit_sample(folder, commit.subject, commit.tag)
