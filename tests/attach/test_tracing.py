"""A watched command behaves as it would alone, and a crash anywhere in it leaves a core that gives stacks."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.support.command import run, tool, triage
from triage.attach.collection import failing_command
from triage.attach.collection.debuggers import Debugger
from triage.attach.processes import signal_name

PROGRAM = """
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
void* idle(void* unused) { for (;;) pause(); }
void* fault(void* unused) { return *(void* volatile*)0; }
int deeper(int depth) { volatile char room[200]; room[0] = depth; return deeper(depth + 1) + room[0]; }
void survive(int number) { _exit(5); }
void again(int number) { signal(number, SIG_DFL); raise(number); }
int main(int count, char** words) {
  pthread_t thread;
  for (int i = 0; i < 3; i++) pthread_create(&thread, 0, idle, 0);
  if (!strcmp(words[1], "nothing")) return 0;
  if (!strcmp(words[1], "handled")) signal(SIGSEGV, survive);
  if (!strcmp(words[1], "raised again")) signal(SIGSEGV, again);
  if (!strcmp(words[1], "overflow")) return deeper(0);
  if (!strcmp(words[1], "abort")) abort();
  pthread_create(&thread, 0, fault, 0);
  pthread_join(thread, 0);
}
"""


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    folder = tmp_path_factory.mktemp("traced")
    (folder / "p.c").write_text(PROGRAM)
    run(tool("gcc"), "-g", "-pthread", "p.c", "-o", "p", cwd=folder)
    return folder / "p"


def watched(folder, *command):
    ending = failing_command.run(list(map(str, command)), folder / "log", 60, watch=True)
    return ending, (folder / "log").read_text()


def functions(ending, debugger="gdb"):
    """Those of the crashed thread, the signal, and the number of threads."""
    reader = Debugger(Path(tool(debugger)), debugger != "gdb", with_locals=False)
    snapshot = reader.read_core(Path(ending.traced.core), Path(ending.traced.executable))
    names = [frame["function"] for frame in snapshot["stacks"][0]["frames"]]
    return names, snapshot["stop"]["signal"], sum(stack["count"] for stack in snapshot["stacks"])


@pytest.mark.parametrize("debugger", ["gdb", "lldb-19"])
@pytest.mark.parametrize(
    ("way", "function", "name", "threads"),
    [
        ("thread", "fault", "SIGSEGV", 5),
        ("raised again", "fault", "SIGSEGV", 5),
        ("overflow", "deeper", "SIGSEGV", 4),
        ("abort", "main", "SIGABRT", 4),
    ],
)
def test_each_way_to_crash_gives_every_threads_stack(
    tmp_path, program, debugger, way, function, name, threads
):
    ending, _ = watched(tmp_path, program, way)
    names, *rest = functions(ending, debugger)
    assert (signal_name(ending.status), *rest) == (name, name, threads)
    assert function in names and len(names) > 2


def test_a_grandchild_that_is_deleted_after_its_crash_gives_its_stack(tmp_path, program):
    script = f"cd {tmp_path}; cp {program} copy; sh -c './copy thread | cat'; rm copy"
    ending, _ = watched(tmp_path, "bash", "-c", script)
    assert (ending.status, functions(ending)[0][0]) == (0, "fault")


def test_a_fault_that_the_program_handles_is_no_crash(tmp_path, program):
    ending, _ = watched(tmp_path, program, "handled")
    assert (ending.status, ending.traced.crashes) == (5, 0)


@pytest.mark.parametrize(
    "script",
    [
        "trap 'echo caught' USR1 TRAP; kill -USR1 $$; kill -TRAP $$; exit 3",
        "yes | head -1; echo ${PIPESTATUS[0]}; grep -E '^Sig(Ign|Blk)' /proc/self/status",
        "sleep 9 & kill -STOP $!; until grep -qi 'state:.t' /proc/$!/status; do :; done; kill -CONT $!;"
        " kill $!; wait $! 2>/dev/null; echo $?",
        "kill -TERM $$",
        "gdb -batch -nx -ex run /bin/true 2>&1 | grep -c 'exited normally'",
    ],
    ids=["traps", "broken pipe", "stopped child", "killed", "its own debugger"],
)
def test_output_and_status_are_those_of_a_run_alone(tmp_path, script):
    alone = subprocess.run(
        ["bash", "-c", script], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    ending, output = watched(tmp_path, "bash", "-c", script)
    assert (ending.status, output) == (alone.returncode, alone.stdout)


def test_the_leak_sanitizer_still_works(tmp_path, program):
    run(tool("gcc"), "-fsanitize=address", program.with_suffix(".c"), "-o", tmp_path / "checked")
    ending, output = watched(tmp_path, tmp_path / "checked", "nothing")
    assert (ending.status, output) == (0, "")


def test_the_command_reads_standard_input(tmp_path):
    triage("attach", "--", "sh", "-c", "cat > copy", input="typed", cwd=tmp_path)
    assert (tmp_path / "copy").read_text() == "typed"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_to_triage_lets_the_command_clean_up(tmp_path, number):
    script = f"trap 'sleep 0.2; touch saved; exit' {number:d}; touch started; while :; do sleep 0.05; done"
    process = subprocess.Popen(
        [sys.executable, "-m", "triage", "attach", "--", "sh", "-c", script],
        cwd=tmp_path,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    )
    while not (tmp_path / "started").exists() and process.poll() is None:
        time.sleep(0.02)
    process.send_signal(number)
    assert (process.wait(60), sorted(os.listdir(tmp_path))) == (130, ["saved", "started"])
