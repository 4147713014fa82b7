"""Builds that exit with 0, and still must not end in "no changes"."""

import pytest

from tests.support.command import tool
from tests.support.repository import QUICK_COMPILE, Repository, gaps, quick_kernel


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


def test_allowing_every_gap_does_not_pass_a_comparison_of_nothing(repository):
    for build in ("false", "true"):
        assert (
            repository.triage("compare", "HEAD", "HEAD", "--build", build, "--allow-gap", ".").returncode == 2
        )


@pytest.mark.parametrize("build", ["g++ -Wall -c src/x.cpp", "make -s -C src", "$CLANG -Wall -c src/x.cpp"])
def test_a_warning_in_a_project_below_the_top_has_its_whole_path(repository, build):
    project = {
        "triage.toml": "",
        "src/x.cpp": "void f() { int u; }",
        "src/Makefile": "a:\n\tg++ -Wall -c x.cpp",
    }
    repository.commit({f"projects/a/{name}": text for name, text in project.items()})
    options = ("-C", "projects/a", "--build", build, "--env", f"CLANG={tool('clang++-19')}")
    document = repository.triage_json("compare", "HEAD", "HEAD", *options)[1]
    assert [finding["file"] for finding in document["findings"]] == ["projects/a/src/x.cpp"]


def test_a_failure_with_no_known_error_is_told_by_its_last_line(repository):
    assert "no-such-tool: not found" in gaps(compare(repository, "no-such-tool")[1], "kernels")[0]
