"""Reads what the user names on the command line: a file, folder, archive or saved build."""

from collections.abc import Sequence
from pathlib import Path

from triage.jobs.builds.recognition import is_build
from triage.jobs.programs import programs
from triage.kernels.reader import Context
from triage.model.document import Side
from triage.model.kernel import Snapshot
from triage.passes.reading import read_pass_log
from triage.text.decoding import printable


def read_side(path: Path, targets: Sequence[str] = ()) -> Snapshot:
    """Return all that a path holds. Assembly that names no target is assembled for `targets`."""
    if is_build(path):
        from triage.jobs.builds.saved import read_saved  # it loads the driver, which plain files never need

        return read_saved(path)
    snapshot = read_pass_log(path, Context(programs, targets=tuple(targets)))
    snapshot.side = Side(label=printable(str(path)))
    return snapshot
