"""Copies a build's logs into the output folder of a report, without their secrets."""

from pathlib import Path

from triage.jobs.builds.revision import BuiltRevision
from triage.redaction.process import redactor
from triage.text.decoding import printable
from triage.writing import record
from triage_bisect.api.builds import BUILD_LOG, RUN_LOG

TEST_LOG = "test.log"


def keep_log(output: Path, age: str, name: str, log: bytes) -> None:
    """Save one log of the "old" or the "new" side."""
    record.write(output, {f"logs/{age}/{name}": [redactor().log(log)]})


def keep_logs(built: BuiltRevision, output: Path, age: str) -> str:
    """Save a build's logs in place of an earlier run's, and return the path of the build log."""
    record.remove(output, f"logs/{age}/")
    for name in (BUILD_LOG, RUN_LOG):
        if (built.build.folder / name).exists():
            keep_log(output, age, name, (built.build.folder / name).read_bytes())
    return printable(str(output / "logs" / age / BUILD_LOG))
