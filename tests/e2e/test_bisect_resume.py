"""A bisection that is interrupted or killed."""

import random
import signal
import time
from pathlib import Path

import pytest

from tests.support.bisecting import COMPILE, PATIENCE, Project, kernel, wait_for
from tests.support.repository import COPY_IR, ir_kernel
from triage.measure.flaky import CLEAN_ROUNDS


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("STALL", str(tmp_path / "stall"))
    monkeypatch.setenv("TRIAGE_CACHE", str(tmp_path / "cache"))


def stall(folder):
    """While $STALL exists, this hangs in a checkout that has the file `slow`, and notes its process."""
    (folder / "stall").touch()
    return "if test -e slow -a -e $STALL; then echo $$ >> $STALL; exec sleep 999; fi"


def interrupt(project, folder, number, *options, stalled=1):
    with project.start(*options) as process:
        wait_for(lambda: len((folder / "stall").read_text().split()) == stalled or process.poll() is not None)
        process.send_signal(number)
        _, errors = process.communicate(timeout=PATIENCE)
    assert process.returncode == (130 if number == signal.SIGINT else -number), errors
    for pid in (folder / "stall").read_text().split():
        wait_for(lambda pid=pid: not is_running(pid))
    (folder / "stall").unlink()


def is_running(pid):
    try:
        return ") Z" not in Path(f"/proc/{pid}/stat").read_text()
    except OSError:
        return False


@pytest.mark.parametrize(("number", "jobs"), [(signal.SIGINT, 2), (signal.SIGKILL, 1)])
def test_resuming_a_search_for_a_change_builds_again(tmp_path, number, jobs):
    project = Project(tmp_path, build=f"{stall(tmp_path)}; {COMPILE}")
    project.grow({"slow": ""}, None)
    changed = project.grow({"k.hip": kernel(body="*p = 2;")})
    project.grow(None, None, {"slow": None})
    interrupt(project, tmp_path, number, f"--jobs={jobs}", stalled=jobs)
    status, document = project.bisect(f"--jobs={jobs}")
    assert (status, document["culprit"], {step["cached"] for step in document["steps"]}) == (
        0,
        changed,
        {False},
    )


def test_resuming_repeats_no_finished_test_and_a_finished_search_is_not_resumed(tmp_path):
    project = Project(tmp_path, {"README": ""}, build="true")
    project.grow({"slow": ""})
    bad = project.grow({"slow": None, "bug": ""})
    runs = tmp_path / "runs"
    test = f"{stall(tmp_path)}; git rev-parse HEAD >> {runs}; test ! -e bug"
    interrupt(project, tmp_path, signal.SIGKILL, "--test", test)
    one_search = project.commits + project.commits[1:] * CLEAN_ROUNDS
    for rounds in (1, 2):
        assert project.culprit("--test", test) == bad
        assert sorted(runs.read_text().split()) == sorted(one_search * rounds)


def test_killed_at_many_moments(tmp_path):
    project = Project(tmp_path, {"k.ll": ir_kernel()}, build=COPY_IR)
    changed = project.grow(*[None] * 4, {"k.ll": ir_kernel(value=2)})
    project.grow(None, None, None)
    chance = random.Random(8)
    for moment in range(8):
        options = ["--env", f"ROUND={moment // 2}", f"--jobs={1 + moment % 3}"]
        options += ["--test", "grep -q 'i32 1,' $TRIAGE_OUT/k.ll"] * (moment % 2)
        with project.start(*options) as process:
            for _ in range(1 + moment):
                process.stderr.readline()
            time.sleep(chance.uniform(0, 0.15))
            process.kill()
        assert project.culprit(*options) == changed


def test_a_full_disk_stops_the_search_and_blames_nothing(tmp_path):
    project = Project(tmp_path, {"README": ""}, build="test ! -e full || /bin/echo x > /dev/full")
    project.grow({"full": ""})
    done = project.triage("bisect", "HEAD~", "HEAD", "--build-failure")
    assert (done.returncode, "ran out of disk space" in done.stderr) == (2, True)
