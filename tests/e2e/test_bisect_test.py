"""`triage bisect --test`."""

import pytest

from tests.support.bisecting import Project, kernel, obstacle, step


def script(text):
    return {"check": f"#!/bin/sh\n{text}\n"}


def history(folder, *scripts, build="touch $TRIAGE_BUILD/made", **more):
    project = Project(folder, script("test -e $TRIAGE_BUILD/made"), build=build, **more)
    project.grow(*map(script, scripts))
    return project


def test_it_runs_in_the_built_checkout_after_another_search(tmp_path):
    project = Project(tmp_path)
    changed = project.grow(None, {"k.hip": kernel("other")})
    project.grow(None)
    assert project.culprit() == changed
    status, document = project.bisect("--test", "grep -q _Z1kPi k.hip.o", "-o", tmp_path / "report")
    assert (status, document["culprit"]) == (0, changed)
    assert "failed (status 1)" in (tmp_path / "report/logs/new/test.log").read_text()
    assert project.triage_json(*document["reproduce"][1:])[1]["culprit"] == changed


def test_125_skips(tmp_path):
    project = history(tmp_path, "exit 0", "exit 125", "exit 127")
    status, document = project.bisect("--test", "./check")
    assert (status, document["candidates"]) == (1, project.commits[2:])


@pytest.mark.parametrize(
    ("text", "reason"), [("kill -SEGV $$", "crashed (SIGSEGV)"), ("exec sleep 999", "timed out")]
)
def test_a_crash_or_timeout_is_bad(tmp_path, text, reason):
    project = history(tmp_path, text)
    status, document = project.bisect("--test", "./check", "--test-timeout", "3")
    assert (status, document["culprit"]) == (0, project.commits[1])
    assert reason in document["steps"][1]["reason"]


def test_only_the_expected_failure_is_bad(tmp_path):
    project = history(
        tmp_path, "exit 0", "echo no device; exit 1", "true", "echo NaN >&2; exit 1", "echo NaN; false"
    )
    status, document = project.bisect("--test", "./check", "--expect", "^NaN$")
    assert (status, document["culprit"]) == (0, project.commits[4])
    assert step(document, project.commits[2])["verdict"] == "skip"
    assert "another way" in obstacle(project.bisect("--test", "./check", "--expect", "Inf"))


def test_a_flaky_test_is_repeated(tmp_path):
    flaky = 'echo >> runs; test "$(wc -l < runs)" != 2'
    project = history(tmp_path, "true", flaky, flaky + " # still")
    status, document = project.bisect("--test", "./check", "--repeat", "3")
    assert (status, document["culprit"]) == (0, project.commits[2])
    assert [s["runs"] for s in document["steps"][:2]] == [
        {"passed": 3},
        {"passed": 2, "failed (status 1)": 1},
    ]


def test_a_fix(tmp_path):
    project = history(tmp_path, "true", "false")
    assert "--fix" in obstacle(project.bisect("--test", "! ./check"))
    assert project.culprit("--test", "! ./check", "--fix") == project.commits[2]


def test_a_finished_search_leaves_no_verdict_for_the_next(tmp_path):
    project = history(tmp_path, "true", "true")
    (tmp_path / "check.sh").write_text(f"! git log --format=%H | grep -qf {tmp_path}/first-bad")
    for culprit in project.commits[1:]:
        (tmp_path / "first-bad").write_text(culprit)
        assert project.culprit("--test", f"sh {tmp_path}/check.sh") == culprit


def test_commits_that_share_a_build_do_not_share_a_test(tmp_path):
    project = history(tmp_path, "true", "false", "exit 2", config='paths = ["src"]')
    assert project.culprit("--test", "./check") == project.commits[2]


def test_a_test_is_not_blamed_for_a_step_of_the_build_that_failed(tmp_path):
    project = Project(tmp_path, {"Makefile": "made:\n\ttouch made\n"}, build="make; true")
    project.grow({"Makefile": "made:\n\tfalse\n"}, {"Makefile": "made:\n\ttouch made bug\n"})
    status, document = project.bisect("--test", "test -e made -a ! -e bug")
    assert (status, document["candidates"]) == (1, project.commits[1:])
