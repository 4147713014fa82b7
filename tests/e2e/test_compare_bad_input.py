"""Whatever goes wrong, `triage compare` names it, exits with 2, and gets it right the next time."""

import os
import random
import resource
import signal
import subprocess
import sys
import time

import pytest

from tests.support.command import triage
from tests.support.repository import (
    COPY_IR,
    QUICK_COMPILE,
    Repository,
    gaps,
    ir_kernel,
    quick_kernel,
    statuses,
)

COMPARE = ("compare", "HEAD~1", "HEAD", "--build", f"{QUICK_COMPILE} a.hip")


@pytest.fixture
def repository(tmp_path, monkeypatch):
    monkeypatch.setenv("TRIAGE_CACHE", str(tmp_path / "cache"))
    repository = Repository(tmp_path / "repository")
    for value in (1, 2):
        repository.commit({"a.hip": quick_kernel(body=f"*p = {value};"), "a.ll": ir_kernel()})
    return repository


def assert_refused(done, cause):
    assert done.returncode == 2
    assert cause in " ".join((done.stdout + done.stderr).split())
    assert "no changes" not in done.stdout.lower()


def assert_right(repository):
    status, document = repository.triage_json(*COMPARE)
    assert (status, statuses(document), document["gaps"]) == (1, {"k": "changed"}, [])
    assert "+  store i32 2" in document["kernels"][0]["stages"][0]["diff"]


def start(repository, *arguments):
    command = [sys.executable, "-m", "triage", *arguments]
    return subprocess.Popen(
        command,
        cwd=repository.path,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        # A shell's background jobs ignore SIGINT, and so would their children.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["HEAD", "nonesuch"], "unknown revision 'nonesuch'"),
        (["HEAD"], "Name a second revision"),
        (["HEAD", "HEAD"], "has no CMakeLists.txt; give the build command with --build"),
        (["HEAD", "HEAD", "--build", "true"], "no kernels"),
        (["HEAD", "HEAD", "--build", "sleep 600", "--timeout", "0.2"], "timed out after 0.2 s"),
        (["HEAD", "HEAD", "--build", f"{QUICK_COMPILE} a.hip && truncate -s 5000 a.o"], "a.o: truncated"),
        (["HEAD", "HEAD", "--env", "A"], "NAME=VALUE"),
        (["HEAD", "HEAD", "--arch", "MI300"], "'MI300' is no GPU target"),
    ],
)
def test_bad_input(repository, arguments, cause):
    assert_refused(repository.triage("compare", *arguments), cause)


def test_no_repository_a_shallow_clone_and_a_typo(repository, tmp_path):
    assert_refused(triage(*COMPARE, "-C", tmp_path), "as a git repository")
    shallow = Repository(tmp_path / "shallow", repository, "--depth=1")
    assert_refused(shallow.triage(*COMPARE), "shallow clone")
    assert shallow.triage("compare", "HEAD", "HEAD", "--build", COPY_IR).returncode == 0
    repository.write({"triage.toml": "arhc = 'gfx90a'"})
    assert_refused(repository.triage(*COMPARE), "unknown key `arhc`")


def test_a_failed_build_gives_a_document_with_its_error_and_log(repository):
    repository.commit({"a.hip": quick_kernel(body="oops;")})
    status, document = repository.triage_json(*COMPARE)
    assert (status, document["complete"], document["kernels"]) == (2, False, [])
    (gap,) = gaps(document, "kernels")
    assert "the build failed" in gap
    assert "a.hip:6: use of undeclared identifier 'oops'" in gap
    assert [finding["status"] for finding in document["findings"]] == ["new"]
    with open(document["new"]["log"]) as log:
        assert "oops" in log.read()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_build_that_is_interrupted_is_not_trusted(repository, tmp_path, number):
    hold, held = tmp_path / "hold", tmp_path / "held"
    hold.mkdir()
    repository.commit({"a.ll": ir_kernel(value=2)})
    build = f"head -n 1 a.ll > $TRIAGE_OUT/a.ll; test -d {hold} && mkdir {held} && sleep 600; {COPY_IR}"
    arguments = ("compare", "HEAD~1", "HEAD", "--build", build)
    with start(repository, *arguments) as process:
        while not held.exists():
            assert process.poll() is None
            time.sleep(0.02)
        process.send_signal(number)
        assert "Traceback" not in process.communicate()[1]
    hold.rmdir()
    status, document = repository.triage_json(*arguments)
    assert (status, statuses(document)) == (1, {"k": "changed"})


def test_a_kill_in_any_step(repository):
    """Each run gets a little further, on what the runs before it left."""
    delays = random.Random(1)
    for steps in (1, 1, 1, 2, 2, 3):
        with start(repository, *COMPARE) as process:
            for _ in range(steps):
                process.stderr.readline()
            time.sleep(delays.uniform(0, 0.5))
            process.kill()
    assert_right(repository)


def test_two_runs_at_once(repository):
    with start(repository, *COMPARE) as first, start(repository, *COMPARE) as second:
        outputs = [process.communicate() for process in (first, second)]
    assert (first.returncode, second.returncode) == (1, 1)
    assert all("1 of 1 kernel" in report and "Gaps" not in report for report, _ in outputs)


def test_writes_that_fail_and_then_a_corrupt_cache(repository, tmp_path):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    assert repository.triage(*COMPARE, preexec_fn=limit_file_size).returncode == 2
    assert_right(repository)
    for file in filter(os.path.isfile, (tmp_path / "cache").rglob("*")):
        data = file.read_bytes()
        file.write_bytes(data[: len(data) // 2] + b"\xff" * 8 + data[len(data) // 2 + 8 :])
    assert_right(repository)
