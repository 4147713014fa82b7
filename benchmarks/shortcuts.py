"""The jobs that compile only what they need, under both offload drivers."""

import os
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping
from pathlib import Path

from benchmarks.builds import clean_builds, git_bisect, run_triage
from benchmarks.hip_history import DRIVERS, FLAGS, USES_LDS, make_history
from benchmarks.measure import TRIAGE, Cost, Result, best_in_turns, best_of, cost_of

BISECTED = 32  # commits
SAVES = 5


def compare_rows(
    project: Path, commits: list[str], driver: str, sources: int, repeats: int
) -> Iterator[Result]:
    """Measure `compare` after an edit to one source, whole and with --changed-only."""

    def compare(left_out: int, *options: str) -> Cost:
        with tempfile.TemporaryDirectory(dir=project.parent) as cold:
            cost, report = run_triage(
                project, Path(cold, "cache"), driver, 1, "compare", *commits[:2], *options
            )
        assert (report["summary"]["changed"], report["left_out_sources"]) == (2, left_out)
        return cost

    peer, whole, changed_only = best_in_turns(
        repeats,
        lambda: clean_builds(project, commits[:2], driver),
        lambda: compare(0),
        lambda: compare(sources - 1, "--changed-only"),
    )
    case = f"1 of {sources} sources edited, {driver} driver"
    yield Result(f"`compare`, {case}", whole, "two clean builds", peer, 0.65)
    yield Result(f"`compare --changed-only`, {case}", changed_only, "two clean builds", peer, 0.25)


def _bisect(project: Path, commits: list[str], driver: str) -> Result:
    ends = commits[-BISECTED - 1], commits[-1]
    peer = git_bisect(project, *ends, commits[USES_LDS], driver)
    question = ("--kernel", "blur0", "--when", "lds > old")
    cost, bisection = run_triage(
        project, project.with_name(f"cache-{driver}-bisect"), driver, 0, "bisect", *ends, *question
    )
    assert bisection["culprit"] == commits[USES_LDS]
    return Result(
        f"`bisect --kernel`, {BISECTED} commits, {driver} driver", cost, "git bisect run", peer, 0.35
    )


def _spent(process: int) -> tuple[float, float]:
    """Return the CPU seconds of a running process and of the children it has waited for, and its peak MB."""
    ticks = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[11:15]
    peak = Path(f"/proc/{process}/status").read_text().partition("VmHWM:")[2].split()[0]
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK"), int(peak) * 1024 / 1e6


def _watch(project: Path, driver: str) -> Result:
    """The least of several rounds, each from the save to the last line of its answer."""
    environment: Mapping[str, str] = DRIVERS[driver]
    source, flags = project / "src/k5.hip", [*FLAGS.split(), *environment["CXXFLAGS"].split()]
    command = [
        environment["CXX"],
        *flags,
        "--cuda-device-only",
        "-c",
        str(source),
        "-o",
        str(project / "build/k5"),
    ]
    peer = best_of(lambda: cost_of(command, env=environment))
    original, costs = source.read_text(), []
    watching = os.environ | environment | {"HIPCXX": environment["CXX"]}
    with subprocess.Popen(
        [TRIAGE, "watch", source, "--", *flags], env=watching, stdout=subprocess.PIPE, text=True
    ) as process:
        assert process.stdout
        try:
            for save in range(SAVES + 1):
                (before, _), started = _spent(process.pid), time.perf_counter()
                if save:
                    source.write_text(original.replace("k < 8", f"k < {8 + save}"))
                answer = "".join(iter(lambda: _line_of_answer(process), ""))
                assert not save or "2 of 2 kernels changed" in answer, answer
                after, megabytes = _spent(process.pid)
                costs.append(Cost(after - before, time.perf_counter() - started, megabytes))
        finally:
            process.terminate()
            source.write_text(original)
    return Result(
        f"a round of `watch`, {driver} driver",
        min(costs[1:]),
        "its device compile",
        peer,
        1.3 + 0.3 / peer.cpu,
    )


def _line_of_answer(process: "subprocess.Popen[str]") -> str:
    assert process.stdout
    line: str = process.stdout.readline()
    return "" if line.startswith("Done in") else line


def run(scratch: Path) -> Iterator[Result]:
    """Measure each job on a generated history of 20 sources."""
    project = scratch / "project"
    commits = make_history(project)
    for driver in DRIVERS:
        yield from compare_rows(project, commits, driver, 20, repeats=3)
        yield _bisect(project, commits, driver)
        yield _watch(project, driver)
