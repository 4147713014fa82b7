"""`triage why --test`. With no GPU to give wrong numbers, the tests look at the code that was generated."""

import sys

import pytest

from tests.support.repository import DRIVERS, QUICK_COMPILE, QUICK_FLAGS, Repository, gaps, quick_kernel

# It fails once the load-store vectoriser has merged the four stores.
NO_WIDE_STORE = f"! {sys.executable} -m triage kernels k.o --show isa | grep -q dwordx4"
SOURCES = {
    "k.hip": quick_kernel(body="p[0] = 1; p[1] = 2; p[2] = 3; p[3] = 4;"),
    "other.hip": quick_kernel("other"),
}


@pytest.fixture
def project(tmp_path):
    repository = Repository(tmp_path / "project")
    repository.commit(SOURCES)
    return repository


def test_the_pass_with_which_a_test_starts_to_fail_is_found_in_the_linker(project):
    compile = f"{DRIVERS['new']} {QUICK_FLAGS} -fno-slp-vectorize -c"
    build = ("--build", f"{compile} other.hip && {compile} k.hip")
    status, report = project.triage_json("why", "HEAD", "--test", NO_WIDE_STORE, *build)
    (kernel,) = report["kernels"]
    assert (status, kernel["name"], kernel["first_pass"]["name"]) == (0, "k", "load-store-vectorizer")
    assert kernel["pass_execution"]["at_link_time"] and "dwordx4" in kernel["first_pass"]["diff"]


def test_a_test_that_fails_without_any_pass_blames_none(project):
    status, report = project.triage_json(
        "why", "HEAD", "--test", "false", "--build", f"{QUICK_COMPILE} k.hip"
    )
    (kernel,) = report["kernels"]
    assert (status, kernel["first_pass"]) == (2, None)
    assert "none of them is to blame" in kernel["not_tried"][0]["text"]


def test_a_test_that_passes_is_not_explained(project):
    status, report = project.triage_json("why", "HEAD", "--test", "true", "--build", f"{QUICK_COMPILE} k.hip")
    assert (status, gaps(report, "detail")) == (2, ["the test must fail for HEAD, but it passed"])


def test_between_two_revisions_the_hunk_that_breaks_the_test_is_found(project):
    project.commit({"a.txt": "fine\n", "b.txt": "fine\n"})
    project.commit({"a.txt": "still fine\n", "b.txt": "broken\n", "other.hip": None})
    status, report = project.triage_json(
        "why", "HEAD~1", "HEAD", "--test", "! grep -q broken *.txt", "--build", "true"
    )
    assert (status, [hunk["file"] for hunk in report["kernels"][0]["hunks"]]) == (0, ["b.txt"])
