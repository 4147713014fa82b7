"""`triage build`, and `triage diff` of what it saves."""

import json
import zipfile
from pathlib import Path

import pytest

from tests.support.command import triage, triage_json
from tests.support.repository import (
    COPY_IR,
    QUICK_COMPILE,
    Repository,
    gaps,
    ir_kernel,
    quick_kernel,
    statuses,
)

SAVED = Path(__file__).parent / "data/saved-builds"
ASSERTS = """#include <hip/hip_runtime.h>
#include <cassert>
__global__ void checked(int* p) { assert(*p > 0); p[1] = sizeof(__FILE__); }
"""


@pytest.fixture
def repository(tmp_path):
    return Repository(tmp_path / "repository")


def save(repository, revision, path, *options, **more):
    done = repository.triage("build", revision, "-o", path, *options, **more)
    assert done.returncode == 0, done.stderr
    return path


def test_diff_of_two_builds_equals_compare(repository, tmp_path):
    repository.commit({"a.hip": quick_kernel("a"), "b.hip": quick_kernel("b")})
    repository.commit({"a.hip": quick_kernel("a", "*p = 2;", "[[nodiscard]] int f(); void g() { f(); }")})
    options = ("--build", f"{QUICK_COMPILE} -w $PWD/*.hip", "--audit-nodiscard")
    zips = [
        save(
            repository,
            revision,
            tmp_path / f"{name}.zip",
            *options,
            env={"TRIAGE_CACHE": str(tmp_path / name)},
        )
        for name, revision in (("old", "HEAD~1"), ("newer", "HEAD"))
    ]
    (status, diffed), (expected, compared) = (
        triage_json("diff", *zips),
        repository.triage_json("compare", "HEAD~1", "HEAD", *options),
    )
    assert status == expected == 1
    for document in (diffed, compared):
        document["old"]["log"] = document["new"]["log"] = document["command"] = document["output"] = None
        document["next_command"] = document["reproduce"] = None
        document["source_changes"] = None  # a zip holds no source text
        for row in document["kernels"]:
            row["files"] = row["reproducer"] = row["edited_files"] = row["definition"] = None
    assert diffed == compared
    assert [stage["name"] for stage in diffed["kernels"][0]["stages"]] == ["llvm", "isa"]
    assert [finding["category"] for finding in diffed["findings"]] == ["nodiscard"]


def test_a_device_assert_equals_itself_in_any_folder_with_and_without_ccache(repository, tmp_path):
    repository.commit({"a.hip": ASSERTS})
    caches = {"c": "--ccache", "a much longer café " * 5: "--no-ccache", "other": "--ccache"}
    first, *others = (
        save(
            repository,
            "HEAD",
            tmp_path / f"{len(name)}.zip",
            "--build",
            "hipcc -c $PWD/a.hip",
            ccache,
            env={"TRIAGE_CACHE": str(tmp_path / name)},
        )
        for name, ccache in caches.items()
    )
    for other in others:
        status, document = triage_json("diff", first, other, "--all")
        assert (status, statuses(document)) == (0, {"checked(int*)": "unchanged"})
        assert [stage["differs"] for stage in document["kernels"][0]["stages"]] == [False, False]


def test_no_secret_is_saved(repository, tmp_path):
    repository.commit({"a.hip": quick_kernel()})
    options = (
        "--build",
        f"env; {QUICK_COMPILE} -DT=$CI_TOKEN a.hip",
        "--env",
        "API_KEY=sesame-two",
        "--no-ir",
    )
    path = save(repository, "HEAD", tmp_path / "b.zip", *options, env={"CI_TOKEN": "sesame-one"})
    with zipfile.ZipFile(path) as archive:
        assert {"triage-build.json", "build.log", "artifacts/src/a.o"} < set(archive.namelist())
        assert not any(b"sesame" in archive.read(name) for name in archive.namelist())
        assert b"CI_TOKEN=[redacted]" in archive.read("build.log")


def test_a_failed_build_is_saved_and_never_compares_clean(repository, tmp_path):
    repository.commit({"a.ll": ir_kernel()})
    done = repository.triage("build", "-o", tmp_path / "b.zip", "--build", f"{COPY_IR}; exit 7")
    assert done.returncode == 2
    assert "exited with status 7" in done.stderr
    status, document = triage_json("diff", tmp_path / "b.zip", tmp_path / "b.zip")
    assert (status, document["complete"]) == (2, False)


def test_builds_saved_in_the_first_format_still_open():
    status, document = triage_json("diff", SAVED / "old.zip", SAVED / "new.zip")
    assert (status, statuses(document), document["gaps"]) == (1, {"scale": "changed"}, [])
    assert "+  store i32 2" in document["kernels"][0]["stages"][0]["diff"]
    assert [(f["status"], f["file"]) for f in document["findings"]] == [("new", "scale.hip")]
    assert document["new"]["subject"] == "Store two"


def test_an_unpacked_build_opens_too(tmp_path):
    with zipfile.ZipFile(SAVED / "new.zip") as archive:
        archive.extractall(tmp_path)
    assert triage("diff", SAVED / "new.zip", tmp_path).returncode == 0


@pytest.mark.parametrize(
    ("damage", "cause"), [("cut", "truncated"), ("newer", "upgrade"), ("lost", "lost it")]
)
def test_a_build_that_cannot_be_read_is_a_gap(tmp_path, damage, cause):
    path = tmp_path / "b.zip"
    with zipfile.ZipFile(SAVED / "new.zip") as whole, zipfile.ZipFile(path, "w") as copy:
        manifest = json.loads(whole.read("triage-build.json"))
        copy.writestr("triage-build.json", json.dumps(manifest | {"format": 99 if damage == "newer" else 1}))
    if damage == "cut":
        path.write_bytes((SAVED / "new.zip").read_bytes()[:-40])
    status, document = triage_json("diff", SAVED / "new.zip", path)
    assert status == 2
    assert cause in gaps(document, "kernels")[0]


def test_an_unpacked_build_or_report_leads_to_no_file_outside_it(tmp_path):
    folder, outside = tmp_path / "unpacked", tmp_path / "outside.ll"
    outside.write_text(ir_kernel("private"))
    with zipfile.ZipFile(SAVED / "new.zip") as archive:
        archive.extractall(folder)
    manifest = json.loads((folder / "triage-build.json").read_text())
    manifest["artifacts"] += ["../../outside.ll", str(outside)]
    (folder / "triage-build.json").write_text(json.dumps(manifest))
    status, document = triage_json("diff", SAVED / "old.zip", folder, "-o", tmp_path / "report")
    assert (status, statuses(document)) == (2, {"scale": "changed"})
    (folder / "report.json").symlink_to(tmp_path / "report/report.json")
    assert "leaves the folder" in triage("report", folder).stderr
