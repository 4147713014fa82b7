"""`diff` of two saved builds says what `compare` says."""

from tests.support.command import triage, triage_json
from tests.support.repository import QUICK_COMPILE, Repository, gaps, quick_kernel

BUILD = ("--build", f"for f in *.hip; do {QUICK_COMPILE} -Wall $f || exit; done")


def both_ways(repository, tmp_path, build=BUILD):
    here = {"cwd": repository.path}
    for side, revision in (("old", "HEAD~1"), ("new", "HEAD")):
        triage("build", revision, *build, "-o", tmp_path / f"{side}.zip", **here)
    return [
        triage_json("compare", "HEAD~1", "HEAD", *build, **here),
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


def test_an_edit_to_gpu_code_that_the_build_never_read_is_a_gap(tmp_path):
    repository = Repository(tmp_path / "repository")
    repository.commit({"a.hip": quick_kernel("a"), "unbuilt/b.hip": quick_kernel("b")})
    repository.commit({"unbuilt/b.hip": quick_kernel("b", "*p = 2;")})
    for status, report in both_ways(repository, tmp_path):
        (gap,) = gaps(report, "change")
        assert (status, "unbuilt/b.hip" in gap) == (2, True)


def test_a_dropped_result_that_the_flags_hide_is_new(tmp_path):
    repository = Repository(tmp_path / "repository")
    source = "[[nodiscard]] int check();\nvoid host() {{ {} }}"
    for call in ("(void)check();", "check();"):
        repository.commit({"a.hip": quick_kernel(before=source.format(call))})
    for status, report in both_ways(repository, tmp_path, ("--build", f"{QUICK_COMPILE} -w a.hip")):
        assert (status, [(f["category"], f["status"]) for f in report["findings"]]) == (
            1,
            [("nodiscard", "new")],
        )


def test_an_unaudited_build_equals_itself(tmp_path):
    repository = Repository(tmp_path / "repository")
    repository.commit({"a.hip": quick_kernel()})
    saved = tmp_path / "saved.zip"
    repository.triage("build", "--build", f"{QUICK_COMPILE} -w a.hip", "--no-audit-nodiscard", "-o", saved)
    status, report = triage_json("diff", saved, saved)
    assert (status, "nodiscard was not checked" in gaps(report, "detail")[0]) == (0, True)
