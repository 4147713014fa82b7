"""What the compile cache saves a second `compare`, and `bisect` by whole builds. Each runs once."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.hip_history import DRIVERS, USES_LDS, WARNS, git, make_history
from benchmarks.measure import TRIAGE, Cost, Result, cost_of

CLEAN_BUILD = "rm -rf build && cmake -G Ninja -B build && cmake --build build"
# The peer's verdict is free: it reads the source, where a real script would have to read the kernel.
GIT_BISECT_SCRIPT = f"{CLEAN_BUILD} || exit 125; ! grep -rq __shared__ src"


def run_triage(project: Path, cache: Path, driver: str, status: int, *arguments: str) -> tuple[Cost, Any]:
    """Run triage in a project, and return its cost and its report."""
    report = cache.with_suffix(".json")
    environment = DRIVERS[driver] | {"TRIAGE_CACHE": str(cache)}
    cost = cost_of([TRIAGE, *arguments, "--format", "json"], status, report, project, environment)
    return cost, json.loads(report.read_bytes())


def clean_builds(project: Path, commits: list[str], driver: str) -> Cost:
    """Return the cost of building each of these commits from nothing."""
    script = " && ".join(f"git checkout --quiet {commit} && {CLEAN_BUILD}" for commit in commits)
    return cost_of(["sh", "-c", script], cwd=project, env=DRIVERS[driver])


def git_bisect(project: Path, good: str, bad: str, culprit: str, driver: str) -> Cost:
    """Return the cost of `git bisect run` with a clean build at each step."""
    git(project, "bisect", "start", bad, good)
    cost = cost_of(["git", "bisect", "run", "sh", "-c", GIT_BISECT_SCRIPT], cwd=project, env=DRIVERS[driver])
    assert git(project, "rev-parse", "refs/bisect/bad") == culprit
    git(project, "bisect", "reset")
    return cost


def _compare_again(project: Path, cache: Path, commits: list[str]) -> Result:
    peer = clean_builds(project, commits, "old")
    for _ in range(2):
        cost, comparison = run_triage(project, cache, "old", 1, "compare", *commits)
        assert comparison["summary"]["changed"] == 2
        assert all(stage["diff"] for row in comparison["kernels"] for stage in row["stages"])
        assert [stage["name"] for stage in comparison["kernels"][0]["stages"]] == ["llvm", "isa"]
    return Result("`compare` again, 20 sources, warm cache", cost, "two clean builds", peer, 0.05)


def _bisect(project: Path, cache: Path, commits: list[str]) -> Iterator[Result]:
    peer = git_bisect(project, commits[0], commits[-1], commits[USES_LDS], "old")
    questions = (
        ("`bisect --when`, 64 commits, cold cache", ("--when", "lds > 0"), USES_LDS, 0.5),
        (
            "a second question, over the same commits",
            ("--kernel", "blur0", "--when", "lds > old"),
            USES_LDS,
            0.1,
        ),
        # It has to compile the edits of five commits that the first did not visit.
        ("a third, with another culprit", ("--finding", "spare"), WARNS, None),
    )
    for job, question, culprit, at_most in questions:
        cost, bisection = run_triage(project, cache, "old", 0, "bisect", commits[0], commits[-1], *question)
        assert bisection["culprit"] == commits[culprit]
        yield Result(job, cost, "git bisect run", peer, at_most)


def run(scratch: Path) -> Iterator[Result]:
    """Measure `compare` and `bisect` on a generated history."""
    project = scratch / "project"
    commits = make_history(project)
    yield _compare_again(project, scratch / "compare", commits[:2])
    yield from _bisect(project, scratch / "bisect", commits)
