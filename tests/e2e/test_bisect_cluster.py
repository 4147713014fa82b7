"""`triage bisect --scheduler`, with a real scheduler and worker processes on the loopback interface."""

import json
import os
import subprocess
import sys

import pytest

from tests.support.bisecting import COMPILE, PATIENCE, Project, kernel, wait_for
from tests.support.command import tool
from tests.support.repository import QUICK_COMPILE, QUICK_COMPILER, Repository

LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


class Cluster:
    def __init__(self, folder):
        self.folder = folder
        self.processes = {}
        file = folder / "scheduler.json"
        # Stealing would spread the trials now and then, and so hide it if triage did not.
        settings = {"DASK_DISTRIBUTED__SCHEDULER__WORK_STEALING": "False"}
        self._start("scheduler", "scheduler", settings, "--port", "0", "--scheduler-file", file)
        wait_for(lambda: file.exists() and file.read_text().rstrip().endswith("}"))
        self.address = json.loads(file.read_text())["address"]

    def add_worker(self, name, **env):
        env |= {"TRIAGE_CACHE": str(self.folder / name), "WORKER": name}
        log = self._start(name, "worker", env, self.address, "--nthreads", "1", "--no-nanny")
        wait_for(lambda: "Registered to" in log.read_text())

    def _start(self, name, role, env, *arguments):
        log = self.folder / f"{name}.log"
        command = [sys.executable, "-m", f"distributed.cli.dask_{role}", *LOOPBACK, *arguments]
        with log.open("w") as file:
            self.processes[name] = subprocess.Popen(
                command, cwd=self.folder, env=os.environ | env, stdout=file, stderr=file
            )
        return log


@pytest.fixture
def cluster(tmp_path):
    cluster = Cluster(tmp_path)
    yield cluster
    for process in cluster.processes.values():
        process.kill()
        process.wait()


def test_workers_get_the_sources_and_one_may_be_lost(cluster, tmp_path):
    other = Repository(tmp_path / "other")
    first = other.commit({"k.hip": kernel()})
    changed = other.commit({"k.hip": kernel(body="*p = 2;")})
    last = other.commit({"notes": ""})
    # The first worker to meet `fatal` names itself and waits to be killed.
    victim, origins = tmp_path / "victim", tmp_path / "origins"
    stall = f"if test -e fatal -a ! -e {victim}; then echo $WORKER > {victim}; sleep 999; fi"
    note = f"cat .git/objects/info/alternates lib/.git/objects/info/alternates >> {origins}"
    project = Project(tmp_path, {"README": ""}, build=f"{note}; {stall}; {COMPILE}")
    project.add_submodule(other, "lib")
    project.commits = [project.move_submodule("lib", first)]
    fatal = project.grow({"fatal": ""})
    project.write({"fatal": None})
    bump = project.move_submodule("lib", last)
    cluster.add_worker("one")
    cluster.add_worker("two")

    with project.start("--scheduler", cluster.address, "--format", "json") as process:
        wait_for(lambda: (victim.exists() and victim.read_text()) or process.poll() is not None)
        cluster.processes[victim.read_text().strip()].kill()
        output, errors = process.communicate(timeout=PATIENCE)
    assert process.returncode == 0, errors
    document = json.loads(output)
    assert (document["culprit"], document["submodule"]["culprit"]) == (bump, changed)
    assert project.built().count(fatal) == 2
    assert len(project.built()) == sum(not step["cached"] for step in document["steps"]) + 1
    caches = (f"{tmp_path}/one/", f"{tmp_path}/two/")
    assert all(line.startswith(caches) for line in origins.read_text().splitlines())

    status, document = project.triage_json("bisect", fatal, bump, "--scheduler", cluster.address)
    assert status == 0
    assert document["comparison"]["kernels"][0]["first_difference"] == "llvm"
    test = ("--test", 'test -n "$WORKER" && ! grep -q "= 2" lib/k.hip')
    assert project.culprit("--scheduler", cluster.address, *test) == bump


def test_a_worker_with_another_toolchain_is_refused(cluster, tmp_path):
    project = Project(tmp_path, build=f"echo $WORKER >> {tmp_path}/builders; {COMPILE}")
    changed = project.grow({"k.hip": kernel(body="*p = 2;")})
    (tmp_path / "bin").mkdir()
    compiler = os.path.basename(QUICK_COMPILER.split()[0])
    (tmp_path / "bin" / compiler).symlink_to(tool("clang++-15"))
    cluster.add_worker("odd", PATH=f"{tmp_path}/bin:{os.environ['PATH']}")
    arguments = ("bisect", "HEAD~", "HEAD", "--no-ir", "--scheduler", cluster.address, "--jobs", "2")
    done = project.triage(*arguments)
    assert (done.returncode, project.built()) == (2, [])
    assert f"another toolchain, which differs in {compiler}" in done.stderr
    cluster.add_worker("even")
    done = project.triage(*arguments)
    assert (done.returncode, changed[:12] in done.stdout, "is refused" in done.stderr) == (0, True, True)
    assert set((tmp_path / "builders").read_text().split()) == {"even"}


def test_an_address_that_is_none(tmp_path):
    project = Project(tmp_path)
    project.grow(None)
    done = project.triage("bisect", "HEAD~", "HEAD", "--scheduler", "nonsense://127.0.0.1")
    assert (done.returncode, "cannot reach the scheduler" in done.stderr) == (2, True)


def test_workers_whose_outside_headers_differ_stop_the_search(cluster, tmp_path):
    # The workers share a disk here, so each build edits the header in order to differ from the last.
    header = tmp_path / "installed.h"
    build = f'echo "// $WORKER" >> {header}; {QUICK_COMPILE} -include {header} k.hip'
    project = Project(tmp_path, build=build)
    project.grow(None, None, None, {"k.hip": kernel(body="*p = 2;")}, None, None, None)
    cluster.add_worker("one")
    cluster.add_worker("two")
    done = project.triage("bisect", project.commits[0], "HEAD", "--no-ir", "--scheduler", cluster.address)
    assert (done.returncode, f"different versions of {header}" in done.stderr) == (2, True)


def test_the_trials_of_a_round_go_to_different_workers(cluster, tmp_path):
    project = Project(tmp_path, {"cost": "1"}, build="true")
    project.grow(None, None, None, {"cost": "2"}, None, None, None)
    cluster.add_worker("one")
    cluster.add_worker("two")
    test = f"echo $WORKER >> {tmp_path}/testers; grep -q 1 cost"
    project.culprit("--scheduler", cluster.address, "--test", test)
    assert sorted((tmp_path / "testers").read_text().split()[:2]) == ["one", "two"]


def test_a_commit_is_compared_only_with_runs_from_the_same_worker(cluster, tmp_path):
    project = Project(tmp_path, {"cost": "100"}, build="true")
    culprit = project.grow(None, {"cost": "110"})
    project.grow(None)
    cluster.add_worker("one", SLOWNESS="1")
    cluster.add_worker("two", SLOWNESS="3")
    runs, victim = tmp_path / "runs", tmp_path / "victim"
    stall = f'if test "$(wc -l < {runs})" = 8; then echo $WORKER > {victim}; sleep 999; fi'
    measure = f"echo $WORKER >> {runs}; {stall}; echo $(($(cat cost) * SLOWNESS))"
    with project.start("--scheduler", cluster.address, "--measure", measure, "--format", "json") as process:
        wait_for(lambda: (victim.exists() and victim.read_text()) or process.poll() is not None)
        cluster.processes[lost := victim.read_text().strip()].kill()
        output, errors = process.communicate(timeout=PATIENCE)
    assert process.returncode == 0, errors
    document = json.loads(output)
    assert (document["culprit"], document["measurement"]["interval"]) == (culprit, pytest.approx([0.1, 0.1]))
    workers = runs.read_text().split()
    assert set(workers[:8]) == {lost} and lost not in workers[8:]
    wait_for(lambda: not list(tmp_path.glob(f"{workers[-1]}/*/work/*/")))
