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
    status, document = project.bisect("--test", "./check", "--test-timeout", "1")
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


def fails_when(condition, folder):
    """A check that counts its runs in each commit as $n, and notes each in the file `runs`."""
    count = f"commit=$(git rev-parse HEAD); echo $commit >> {folder}/runs; n=$(grep -c $commit {folder}/runs)"
    return f"{count}; test $(({condition})) = 0"


def test_a_culprit_is_confirmed_by_fresh_runs_in_turn(tmp_path):
    project = history(tmp_path, *(fails_when(each, tmp_path) for each in ("0", "1", "2")))
    status, document = project.bisect("--test", "./check")
    assert (status, document["culprit"], document["confirmed"]) == (0, project.commits[2], True)
    runs = (tmp_path / "runs").read_text().split()[-8:]
    assert [{*pair} for pair in zip(runs[::2], runs[1::2], strict=True)] == [{*project.commits[1:3]}] * 4
    assert step(document, project.commits[2])["runs"] == {"failed (status 1)": 5}
    commits = [commit[:12] for commit in project.commits[1:3]]
    assert document["next_command"] == ["triage", "why", *commits, "--test", "./check"]


def test_a_culprit_that_fails_in_another_way_than_bad_is_pointed_out(tmp_path):
    project = history(tmp_path, "exit 3", "kill -SEGV $$")
    [note] = project.bisect("--test", "./check")[1]["notes"]
    assert "here it failed (status 3), and at BAD it crashed (SIGSEGV)" in note


@pytest.mark.parametrize("repeat", ["1", "5"])
def test_a_commit_that_failed_once_is_not_blamed(tmp_path, repeat):
    project = history(tmp_path, "true", fails_when("n == 1", tmp_path), "true", "false")
    status, document = project.bisect("--test", "./check", "--repeat", repeat)
    assert (status, document["culprit"], document["confirmed"]) == (0, project.commits[4], True)
    assert step(document, project.commits[2])["verdict"] == "good"


def test_a_flaky_test_is_judged_by_the_failure_rates_of_the_ends(tmp_path):
    rarely, often = fails_when("n % 10 == 2", tmp_path), fails_when("n % 4 != 1", tmp_path)
    project = Project(tmp_path, script(rarely), build="true")
    project.grow(None, script(often), None)
    status, document = project.bisect("--test", "./check", "--repeat", "3")
    assert (status, document["culprit"], document["confirmed"]) == (0, project.commits[2], True)
    assert "The test is flaky" in document["notes"][-1]
    assert document["next_command"][1] == "attach"  # `why` would take each run at its word


def test_a_test_that_is_as_flaky_at_both_ends_blames_nothing(tmp_path):
    project = history(tmp_path, "true", fails_when("n == 1", tmp_path))
    status, document = project.bisect("--test", "./check", "--max-runs", "10")
    assert (status, document["culprit"], document["confirmed"]) == (1, None, False)
    assert (document["candidates"], document["doubt"]) == (project.commits[1:], "noise")
    (tmp_path / "runs").unlink()
    message = obstacle(project.bisect("--test", "./check", "--max-runs", "10", "--repeat", "2"))
    assert "0 of 12 times at GOOD and 1 of 12 times at BAD" in message


@pytest.mark.parametrize("test", ["mkdir once && ./check", "$INSTALLED"])
def test_a_test_that_needs_a_fresh_build_is_not_taken_for_flaky(tmp_path, test):
    project = history(tmp_path, "true", "false", build="touch $TRIAGE_BUILD/made; cp check $INSTALLED")
    status, document = project.bisect("--test", test, "--env", f"INSTALLED={tmp_path}/installed")
    assert (status, document["culprit"], len(document["notes"])) == (0, project.commits[2], 1)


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
