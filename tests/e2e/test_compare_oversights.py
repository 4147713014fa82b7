"""Builds that exit with 0, and still must not end in "no changes"."""

import pytest

from tests.repository import QUICK_COMPILE, Repository, gaps, quick_kernel


@pytest.fixture
def repository(tmp_path):
    repository = Repository(tmp_path / "repository")
    repository.commit({"a.hip": quick_kernel("a"), "b.hip": quick_kernel("b")})
    return repository


def compare(repository, build, old="HEAD", new="HEAD"):
    return repository.triage_json("compare", old, new, "--no-ir", "--no-ccache", "--build", build)


def test_a_step_that_failed(repository):
    status, document = compare(repository, f"{QUICK_COMPILE} -Dp=1 b.hip 2>/dev/null; {QUICK_COMPILE} a.hip")
    assert status == 2
    assert "b.hip did not compile" in gaps(document, "kernels")[0]


def test_warnings_that_the_build_hides(repository):
    repository.commit({"a.hip": quick_kernel("a", "int unused; *p = 1;")})
    status, document = compare(repository, f"{QUICK_COMPILE} -Wall a.hip >log 2>&1", old="HEAD~1")
    assert status == 1
    assert [(f["file"], f["status"], f["count"]) for f in document["findings"]] == [("a.hip", "new", 2)]


def test_an_edited_kernel_that_is_not_built_is_named(repository):
    repository.write({"a.hip": quick_kernel("a", before="// a comment"), "b.hip": quick_kernel("b", "")})
    status, document = compare(repository, f"{QUICK_COMPILE} a.hip", new="WORKTREE")
    assert status == 0
    assert gaps(document, "detail") == ["kernel source changed, but triage saw no compiler read it: b.hip"]


def test_a_failure_with_no_known_error_is_told_by_its_last_line(repository):
    assert "no-such-tool: not found" in gaps(compare(repository, "no-such-tool")[1], "kernels")[0]
