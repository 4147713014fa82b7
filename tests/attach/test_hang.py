"""How the processes of a hang are found and grouped."""

import os
import signal
import subprocess
from pathlib import Path

from tests.support.command import run, tool
from triage.attach.collection import hang, hang_groups
from triage.attach.collection.debuggers import Debugger
from triage.attach.collection.hang_groups import Sample
from triage.attach.collection.process_tree import Process, names, process_tree

# The third worker calls vfork, which waits in the kernel as a driver would.
WORKERS = """
#include <unistd.h>
void barrier(void) { write(1, ".", 1); pause(); }
int main(void) {
  for (int i = 0; i < 3; i++)
    if (!fork() && (i < 2 || !vfork())) barrier();
  wait(0);
}
"""


def stack(*calls, native="futex_wait"):
    python = [{"function": name, "file": "/src/train.py", "line": 1} for name in calls]
    frame = {"function": native, "file": None, "line": None, "library": None, "pc": "0x1", "python": []}
    frames = [frame, {**frame, "function": "eval", "python": python}]
    return {"count": 1, "waves": False, "frames": frames, "backtrace": []}


def sample(pid, *stacks, depth=1, script="train.py"):
    return Sample(Process(pid, 1, depth, Path("python3"), ["python3", script], {}), "p", list(stacks), None)


def messages(*samples):
    return [finding.message for finding in hang_groups.findings(hang_groups.grouped(samples))]


def test_a_launcher_a_helper_and_loaders_are_not_the_odd_one_out():
    launcher = sample(1, stack("main", native="__GI___wait4"), depth=0)
    helper = sample(2, stack("track"), script="from multiprocessing.resource_tracker import main;main(5)")
    ranks = [sample(pid, stack("save" if pid == 5 else "all_reduce")) for pid in (3, 4, 5)]
    loaders = [sample(pid, stack("read" if pid == 6 else "get"), depth=2) for pid in range(6, 16)]
    groups = hang_groups.grouped([launcher, helper, *ranks, *loaders])
    assert [group.samples[0].process.pid for group in groups] == [5, 3, 6, 7, 2, 1]


def test_a_process_comes_before_its_idle_loaders():
    loaders = [sample(pid, stack("get"), depth=2) for pid in (2, 3)]
    assert messages(*loaders, sample(1, stack("step")))[0] == "Hang: p (pid 1) is in step (train.py:1)"


def test_neither_of_two_is_called_odd():
    assert not [each for each in messages(sample(1, stack("a")), sample(2, stack("b"))) if "others" in each]


def test_native_frames_and_other_threads_set_a_minority_apart():
    usual = [sample(pid, stack("step"), stack("idle")) for pid in (1, 2)]
    assert messages(*usual, sample(3, stack("step", native="hipMalloc"), stack("idle")))[0] == (
        "Hang: p (pid 3) is in step (train.py:1), with other stacks than the 2 others there"
    )
    assert messages(*usual, sample(3, stack("step"), stack("hook")))[0] == (
        "Hang: 3 processes are in step (train.py:1), and only p (pid 3) has a thread in hook (train.py:1)"
    )


def test_only_the_innermost_launchers_variable_names_ranks():
    def process(pid, parent, **ranks):
        return Process(pid, parent, 0, Path("python3"), [], {"SLURM_PROCID": 0, **ranks})

    found = names([process(1, 0), process(2, 1, RANK=4), process(3, 2, RANK=4)])
    assert found == {1: "python3", 2: "rank 4", 3: "child of rank 4"}


def test_a_native_worker_that_is_stuck_in_the_kernel_comes_first(tmp_path):
    (tmp_path / "w.c").write_text(WORKERS)
    run(tool("gcc"), "-w", "-g", "w.c", "-o", "w", cwd=tmp_path)
    with subprocess.Popen([tmp_path / "w"], stdout=subprocess.PIPE, start_new_session=True) as workers:
        try:
            workers.stdout.read(3)
            hung = hang.select(*process_tree(workers.pid))
            groups, problems = hang.take_stacks(hung, [Debugger(Path(tool("gdb")), False, False)], print)
        finally:
            os.killpg(workers.pid, signal.SIGKILL)
    message = hang_groups.findings(groups)[0].message
    assert "is in the kernel's" in message and message.endswith("while 2 others are in barrier (w.c:3)")
    assert not problems
