"""Whose a run.log is, in a folder that has no record of triage's files."""

import os

import pytest

from tests.report.documents import comparison, rendered
from triage.model.document import Side
from triage.model.errors import TriageError
from triage.report.output_folder import check

CMAKE = ["cmake -S . -B build", "cmake --build build"]


def copied_folder(folder, steps):
    """Make a folder in which run.log is newer than the report, as a copy can leave it."""
    side = Side(label="main", build_commands=steps, log="out/logs/new/build.log")
    document = comparison(new=side, command=["triage", "compare", "--build", "--run"])
    (folder / "logs/new").mkdir(parents=True)
    for second, name in enumerate(["report.json", "logs/new/build.log", "logs/new/run.log"]):
        (folder / name).write_text(rendered(document, "json"))
        os.utime(folder / name, (second, second))


@pytest.mark.parametrize("steps", [["make", "./test"], [*CMAKE, "ctest"]])
def test_the_log_of_a_step_after_the_build_is_ours(tmp_path, steps):
    copied_folder(tmp_path, steps)
    check(tmp_path, logs=True)
    assert "logs/new/run.log" in (tmp_path / ".triage-files").read_text()


@pytest.mark.parametrize("steps", [[], ["make"], CMAKE, [CMAKE[0], *CMAKE]])
def test_without_such_a_step_it_is_the_users(tmp_path, steps):
    copied_folder(tmp_path, steps)
    with pytest.raises(TriageError, match=r"run\.log would be overwritten"):
        check(tmp_path, logs=True)
