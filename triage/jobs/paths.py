"""Reads what the user names on the command line: a file, folder, archive or saved build."""

from collections.abc import Sequence
from pathlib import Path

from triage.containers.walk import printable
from triage.kernels.reader import Context
from triage.kernels.snapshot import read_path
from triage.model.document import Side
from triage.model.kernel import Snapshot


def _programs(name: str) -> Sequence[Path]:
    from triage.jobs.programs import programs  # most runs need no program

    return programs(name)


def read_side(path: Path) -> Snapshot:
    if Path(__file__).with_name("builds.py").exists():  # TEMPORARY
        from triage.jobs.builds import is_build, read_build

        if is_build(path):
            return read_build(path)
    snapshot = read_path(path, Context(_programs))
    snapshot.side = Side(label=printable(str(path)))
    return snapshot
