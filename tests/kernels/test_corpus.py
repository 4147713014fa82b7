"""Every labelled case gets the same tests, whatever its format."""

import codecs
import json
import shutil
from pathlib import Path

import pytest

from tests.support.gpu_code import diff, says_no_changes
from triage.compare.gate import exit_status
from triage.jobs.paths import read_side

CASES = sorted(path for path in (Path(__file__).parent / "data/corpus").iterdir() if path.is_dir())
STATUSES = ("changed", "added", "removed", "unchanged")
cases = pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)


def files_in(folder):
    return sorted(path for path in folder.rglob("*") if path.is_file())


@cases
def test_the_labels_hold(case):
    expected = json.loads((case / "expected.json").read_text())
    comparison = diff(case / "old", case / "new")
    rows = comparison.kernels

    def named(label):
        return [row for row in rows if row.name == label] or [row for row in rows if label in row.name]

    wanted = {label: status for status in STATUSES for label in expected[status]}
    wanted |= {new: "renamed" for _, new in expected["renamed"]}
    assert {label: [row.status for row in named(label)] for label in wanted} == {
        label: [status] for label, status in wanted.items()
    }
    for old, new in expected["renamed"]:
        assert old in named(new)[0].old_name
    for label, resources in expected.get("resources", {}).items():
        (row,) = named(label)
        assert {key: [getattr(row.old, key), getattr(row.new, key)] for key in resources} == resources
    labelled = [row for label in [*wanted, *expected.get("unscored", [])] for row in named(label)]
    assert [row.name for row in rows if row.status != "unchanged" and row not in labelled] == []
    outside = expected.get("outside_kernels", False)
    assert comparison.outside_kernels or not outside
    assert exit_status(comparison) == int(outside or set(wanted.values()) != {"unchanged"})


@cases
def test_a_side_equals_its_copy_as_people_save_it(case, tmp_path):
    copy = tmp_path / "résumé of builds"
    shutil.copytree(case / "old", copy)
    for file in files_in(copy):
        if b"\0" not in (data := file.read_bytes()):
            file.write_bytes(codecs.BOM_UTF8 + data.replace(b"\n", b"\r\n"))
    assert says_no_changes(diff(case / "old", copy))


@cases
def test_a_missing_side_is_a_gap(case, tmp_path):
    assert exit_status(diff(case / "old", tmp_path)) == 2


def everything_read(folder):
    snapshot = read_side(folder)
    units = [*snapshot.kernels, *snapshot.outside]
    return [(k.symbol, k.resources, [stage.fingerprint() for stage in k.stages]) for k in units]


@cases
def test_a_truncated_file_is_never_no_changes_unless_only_noise_was_cut(case, tmp_path):
    copy = tmp_path / "cut"
    shutil.copytree(case / "old", copy)
    whole = everything_read(case / "old")
    for file in files_in(copy):
        data = file.read_bytes()
        for size in sorted({0, 1, 5, 40, len(data) - 1, *range(100, len(data), len(data) // 16)}):
            file.write_bytes(data[:size])
            if says_no_changes(diff(case / "old", copy, diffs=0)):
                assert b"\0" not in data, f"{file.name} cut to {size}"
                assert everything_read(copy) == whole, f"{file.name} cut to {size}"
        file.write_bytes(data)
