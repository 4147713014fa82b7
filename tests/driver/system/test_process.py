import io
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from triage_bisect.system.errors import DriverError
from triage_bisect.system.process import execute, shell


def run(script, folder, **options):
    log = io.BytesIO()
    return execute(shell(script), folder=folder, environment=os.environ, log=log, **options), log.getvalue()


def is_running(pid):
    try:
        return Path(f"/proc/{int(pid)}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def wait_until(condition):
    give_up = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < give_up
        time.sleep(0.02)


def test_both_streams_reach_the_log_and_the_status_is_kept(tmp_path):
    outcome, log = run("echo out; echo err >&2; exit 3", tmp_path)
    assert (log, str(outcome)) == (b"out\nerr\n", "exited with status 3")


def test_a_timeout_ends_children_that_ignore_it_or_have_left_the_group(tmp_path):
    script = "trap '' TERM; sleep 600 & echo $!; setsid sleep 600 & echo $!; wait"
    outcome, log = run(script, tmp_path, deadline=time.monotonic() + 2)
    assert outcome.timed_out
    assert len(log.split()) == 2
    wait_until(lambda: not any(map(is_running, log.split())))


def test_a_timeout_holds_after_the_output_is_closed(tmp_path):
    outcome, _ = run("exec sleep 600 >&- 2>&-", tmp_path, deadline=time.monotonic() + 0.3)
    assert outcome.timed_out


def test_a_child_left_behind_neither_blocks_nor_survives(tmp_path):
    outcome, log = run("sleep 600 & echo $!", tmp_path)
    assert outcome.succeeded
    wait_until(lambda: not is_running(log))


def test_the_command_ends_when_its_caller_is_killed(tmp_path):
    code = (
        "import os, sys; from triage_bisect.system.process import *\n"
        "execute(shell('echo $$; exec sleep 600'), folder='.', environment=os.environ, log=sys.stdout.buffer)"
    )
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as caller:
        pid = caller.stdout.readline()
        assert is_running(pid)
        caller.send_signal(signal.SIGKILL)
    wait_until(lambda: not is_running(pid))


def test_a_missing_program_is_named(tmp_path):
    with pytest.raises(DriverError, match="cannot run no-such-tool"):
        execute(["no-such-tool"], folder=tmp_path, environment=os.environ, log=io.BytesIO())
