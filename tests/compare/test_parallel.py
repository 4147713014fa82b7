"""Work that is spread over processes. Each case has its own process, since pytest's have threads."""

import json
import subprocess
import sys

import pytest

from tests.support.command import run
from tests.support.gpu_code import compile_hip

FOUR_CORES = """
import os, sys
from triage.compare import parallel
os.sched_getaffinity = lambda _: range(4)
parallel.PAYS_AFTER, parallel.BATCH_ITEMS = 0, 2
PARENT = os.getpid()
"""
COMMAND = "from triage.cli.main import main\nmain()"


def parallel_map(function):
    script = f"{FOUR_CORES}\n{function}\nprint([*parallel.parallel_map(work, range(9))])"
    return json.loads(run(sys.executable, "-c", script, timeout=60))


def test_results_come_in_order_from_other_processes():
    results = parallel_map("def work(n): return [n, int(os.getpid() == PARENT)]")
    assert results == [[n, n == 0] for n in range(9)]


def test_the_work_of_a_worker_that_dies_is_not_lost():
    assert parallel_map("def work(n): return os._exit(9) if n == 5 and os.getpid() != PARENT else n") == [
        *range(9)
    ]


def test_an_error_in_a_worker_is_raised_once_in_the_command():
    script = f"{FOUR_CORES}\n[*parallel.parallel_map(lambda n: 1 / (n - 5), range(9))]"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr.count("ZeroDivisionError")) == (1, 1)


def test_work_goes_on_and_ends_when_only_some_workers_can_start():
    script = """
forks = [os.fork] * 2
def fork():
    if not forks:
        raise BlockingIOError
    return forks.pop()()
os.fork, work = fork, abs
"""
    assert parallel_map(script) == [*range(9)]


def test_workers_end_with_a_killed_command():
    work = "lambda n: n and (print(flush=True), time.sleep(600))"
    script = f"{FOUR_CORES}\nimport time\n[*parallel.parallel_map({work}, range(9))]"
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as process:
        assert process.stdout.readline()
        process.kill()
        process.communicate(timeout=60)  # the pipe closes when the last worker has gone


@pytest.mark.parametrize("command", ["diff old.o new.o -o out", "kernels new.o --show isa"])
def test_four_cores_give_what_one_does(command, tmp_path):
    for side, factor in (("old", 1.75), ("new", 3.25)):
        kernels = (f"__global__ void k{n}(float* p) {{ p[TID + {n}] *= {factor}f; }}\n" for n in range(7))
        compile_hip(tmp_path / f"{side}.o", "".join(kernels), "-g")
    results = []
    for start in ("", FOUR_CORES):
        arguments = [sys.executable, "-c", start + COMMAND, *command.split(), "--format", "json"]
        done = subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True)
        files = {path: path.read_text() for path in tmp_path.glob("out/kernels/*/*")}
        results.append((done.returncode, done.stderr, done.stdout, files))
    assert results[0] == results[1]
    assert results[0][2].count("v_mul_f32") >= 7
