"""`compare` beside two plain clean builds, and `bisect` beside `git bisect run`. Each runs once."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.hip_history import USES_LDS, WARNS, git, make_history
from benchmarks.measure import TRIAGE, Cost, Result, cost_of, program

CLEAN_BUILD = "rm -rf build && cmake -G Ninja -B build && cmake --build build"
# The peer's verdict is free: it reads the source, where a real script would have to read the kernel.
GIT_BISECT_SCRIPT = f"{CLEAN_BUILD} || exit 125; ! grep -rq __shared__ src"


def _environment() -> dict[str, str]:
    return {"CXX": program("hipcc"), "HIP_PLATFORM": "amd", "HCC_AMDGPU_TARGET": "gfx90a"}


def _triage(project: Path, cache: Path, status: int, *arguments: str) -> tuple[Cost, Any]:
    report = cache.with_suffix(".json")
    environment = _environment() | {"TRIAGE_CACHE": str(cache)}
    cost = cost_of([TRIAGE, *arguments, "--format", "json"], status, report, project, environment)
    return cost, json.loads(report.read_bytes())


def _compare(project: Path, cache: Path, old: str, new: str) -> Iterator[Result]:
    script = " && ".join(f"git checkout --quiet {commit} && {CLEAN_BUILD}" for commit in (old, new))
    peer = cost_of(["sh", "-c", script], cwd=project, env=_environment())
    for job, at_most in (("compare, 20 HIP sources, cold cache", 0.85), ("the same again", 0.05)):
        cost, comparison = _triage(project, cache, 1, "compare", old, new)
        assert comparison["summary"]["changed"] == 2
        assert all(stage["diff"] for row in comparison["kernels"] for stage in row["stages"])
        assert [stage["name"] for stage in comparison["kernels"][0]["stages"]] == ["llvm", "isa"]
        yield Result(job, cost, "two clean builds", peer, at_most)


def _bisect(project: Path, cache: Path, commits: list[str]) -> Iterator[Result]:
    git(project, "bisect", "start", commits[-1], commits[0])
    peer = cost_of(["git", "bisect", "run", "sh", "-c", GIT_BISECT_SCRIPT], cwd=project, env=_environment())
    assert git(project, "rev-parse", "refs/bisect/bad") == commits[USES_LDS]
    git(project, "bisect", "reset")
    questions = (
        ("bisect, 64 commits, cold cache", ("--when", "lds > 0"), USES_LDS, 0.5),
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
        cost, bisection = _triage(project, cache, 0, "bisect", commits[0], commits[-1], *question)
        assert bisection["culprit"] == commits[culprit]
        yield Result(job, cost, "git bisect run", peer, at_most)


def run(scratch: Path) -> Iterator[Result]:
    """Measure `compare` and `bisect` on a generated history."""
    project = scratch / "project"
    commits = make_history(project)
    yield from _compare(project, scratch / "compare", commits[0], commits[1])
    yield from _bisect(project, scratch / "bisect", commits)
