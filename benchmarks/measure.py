"""CPU time, wall time and peak memory of commands, and the table that shows them."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from triage.jobs.programs import programs

TRIAGE = str(Path(sys.executable).with_name("triage"))
REPEATS = 5


class Cost(NamedTuple):
    """The time in seconds and the memory that one run of a command took."""

    cpu: float  # user and system seconds, of the command and all that it waited for
    wall: float
    megabytes: float  # the largest resident set of any one process


class Result(NamedTuple):
    """One row of the table: our cost, the peer's, and the targets."""

    job: str
    ours: Cost
    peer_name: str
    peer: Cost
    at_most: float | None  # the target for our CPU time over the peer's
    megabytes_under: float | None = None

    @property
    def ratio(self) -> float:
        """Our CPU time over the peer's."""
        return self.ours.cpu / self.peer.cpu

    @property
    def meets_targets(self) -> bool:
        """Whether the targets for both time and memory are met."""
        fast = self.at_most is None or self.ratio <= self.at_most
        return fast and (self.megabytes_under is None or self.ours.megabytes < self.megabytes_under)


def program(name: str) -> str:
    """Return the path of a tool, or exit if it is not installed."""
    found = programs(name)
    if not found:
        sys.exit(f"{name} is missing; `make bench` installs it")
    return str(found[0])


# A child's peak memory starts at its parent's, so a bare interpreter does the starting.
METER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
fields = os.waitstatus_to_exitcode(status), usage.ru_utime + usage.ru_stime, time.perf_counter() - start
open(sys.argv[1], "w").write(" ".join(map(str, [*fields, usage.ru_maxrss * 1024 / 1e6])))
"""


def cost_of(
    command: Sequence[str | Path],
    status: int = 0,
    output: Path | None = None,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
) -> Cost:
    """Run a command and return its cost. It must exit with `status`, since a quick failure is no result."""
    # grep and cmp stop early when they see that their output goes to /dev/null.
    with (
        tempfile.NamedTemporaryFile("r") as figures,
        output.open("wb") if output else tempfile.TemporaryFile() as out,
    ):
        meter = [sys.executable, "-S", "-c", METER, figures.name, *map(str, command)]
        done = subprocess.run(
            meter, stdout=out, stderr=subprocess.PIPE, cwd=cwd, env={**os.environ, **(env or {})}
        )
        code, *cost = figures.read().split() or ["none"]
    if code != str(status):
        sys.exit(
            f"{command} ended with {code}, not {status}:\n{done.stderr.decode(errors='replace')[-2000:]}"
        )
    return Cost(*map(float, cost))


def best_of(run: Callable[[], Cost], repeats: int = REPEATS) -> Cost:
    """Return the run with the least CPU time, since other load only ever adds to it."""
    return min(run() for _ in range(repeats))


def best_in_turns(repeats: int, *runs: Callable[[], Cost]) -> list[Cost]:
    """Return the best cost of each run.

    They take turns, so that a slow spell of the machine falls on all alike.
    """
    rounds = [[run() for run in runs] for _ in range(repeats)]
    return [min(costs) for costs in zip(*rounds, strict=True)]


def row(result: Result) -> str:
    """Return a result as a row of the Markdown table."""
    ours, peer = result.ours, result.peer
    targets = [f"{result.at_most:.3g}x"] if result.at_most else []
    targets += [f"{result.megabytes_under:.0f} MB"] if result.megabytes_under else []
    cells = (
        result.job,
        f"{ours.cpu:.2f} / {ours.wall:.2f} / {ours.megabytes:.0f}",
        result.peer_name,
        f"{peer.cpu:.2f} / {peer.wall:.2f} / {peer.megabytes:.0f}",
        f"{result.ratio:.3g}x",
        f"{ours.megabytes / peer.megabytes:.2g}x",
        (", ".join(targets) + ("" if result.meets_targets else " MISSED")) or "none",
    )
    return f"| {' | '.join(cells)} |"


HEADER = """\
| Job | CPU s / wall s / MB | Peer | CPU s / wall s / MB | CPU ratio | Memory ratio | Target |
|---|---|---|---|---|---|---|"""


def scaling(job: str, large: Cost, small: Cost) -> Result:
    """Compare the costs of two inputs, one ten times the other.

    The target allows for caches that the small one fits in.
    """
    return Result(job, large, "a tenth of the input", small, 15, 15 * small.megabytes)
