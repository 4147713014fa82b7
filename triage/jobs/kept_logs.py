"""Copies a build's logs into the output folder of a report."""

import shutil
from pathlib import Path

from triage.jobs.built import Built
from triage.model.document import Side
from triage_bisect.folders import links_above
from triage_bisect.git import printable
from triage_bisect.manifest import BUILD_LOG, RUN_LOG

TEST_LOG = "test.log"


def keep_logs(built: Built, side: Side | None, output: Path, age: str) -> None:
    """The folder may hold an earlier run's logs, or links that a checkout put there."""
    folder = output / "logs" / age
    for link in links_above(folder / BUILD_LOG, output)[:1]:
        link.unlink()
    folder.mkdir(parents=True, exist_ok=True)
    (folder / TEST_LOG).unlink(missing_ok=True)
    for name in (BUILD_LOG, RUN_LOG):
        (folder / name).unlink(missing_ok=True)
        if (built.build.folder / name).exists():
            shutil.copyfile(built.build.folder / name, folder / name)
    if side:
        side.log = printable(str(folder / BUILD_LOG))
