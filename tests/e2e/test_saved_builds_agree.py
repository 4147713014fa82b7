"""`diff` of two saved builds says what `compare` says."""

from tests.command import triage, triage_json
from tests.repository import QUICK_COMPILE, Repository, quick_kernel

BUILD = ("--build", f"for f in *.hip; do {QUICK_COMPILE} -Wall $f || exit; done")


def both_ways(repository, tmp_path):
    here = {"cwd": repository.path}
    for side, revision in (("old", "HEAD~1"), ("new", "HEAD")):
        triage("build", revision, *BUILD, "-o", tmp_path / f"{side}.zip", **here)
    return [
        triage_json("compare", "HEAD~1", "HEAD", *BUILD, **here),
        triage_json("diff", tmp_path / "old.zip", tmp_path / "new.zip"),
    ]


def test_a_warning_fixed_in_one_file_and_added_to_another_is_new(tmp_path):
    repository = Repository(tmp_path / "repository")
    warns = "\nint spare;\n"
    repository.commit({"a.hip": quick_kernel("a", warns), "b.hip": quick_kernel("b", "")})
    repository.commit({"a.hip": quick_kernel("a", ""), "b.hip": quick_kernel("b", warns)})
    for status, report in both_ways(repository, tmp_path):
        assert status == 1
        assert [(f["file"], f["status"]) for f in report["findings"]] == [
            ("b.hip", "new"),
            ("a.hip", "fixed"),
        ]


def test_a_failed_build_removes_no_kernel(tmp_path):
    repository = Repository(tmp_path / "repository")
    repository.commit({"a.hip": quick_kernel("a"), "b.hip": quick_kernel("b")})
    repository.commit({"b.hip": "broken"})
    for status, report in both_ways(repository, tmp_path):
        assert (status, report["complete"], report["kernels"]) == (2, False, [])
