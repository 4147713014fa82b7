"""Seeded simulations of `bisect --measure` and of a flaky `--test`: `python -m benchmarks.noise [SEEDS]`.

Only the machine is simulated. The sampler, the statistics and the search are those that triage runs.
"""

import math
import random
import sys
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

from triage.measure.flaky import MOST_ATTEMPTS, FailureRates
from triage.measure.sampler import Sample, Sampler
from triage.measure.slowdowns import SlowdownSearch
from triage_bisect.api.revisions import History
from triage_bisect.api.search import Verdict, find_first_bad

COMMITS = 32
SEEDS = 1000


class Slowdown(NamedTuple):
    """A simulated history and machine. The commits that slow it down are drawn anew for each seed."""

    name: str
    steps: Sequence[float] = (0.08,)
    noise: float = 0.03
    heavy_tails: bool = False  # Student's t with 3 degrees of freedom, and 1 run in 20 is up to twice as slow
    drift: bool = False  # 0.2% slower with each run, and a random walk of 1% a run
    slow_warmup: bool = False  # half of a build's extra time is left after each run
    reverted: float = 0  # a further step, which a later commit takes back
    device_commits: int = 0
    culprit_is_device: bool = False


class Flake(NamedTuple):
    """A simulated test, with its failure rates before and after the culprit."""

    name: str
    before: float
    after: float
    repeat: int = 5


class Outcome(NamedTuple):
    """How one simulated search ended."""

    named: set[int]
    culprits: set[int]
    runs: int
    builds: int
    ends_differ: bool


SLOWDOWNS = (
    Slowdown("8% slower, 3% noise"),
    Slowdown("8%, heavy tails", heavy_tails=True),
    Slowdown("8%, drift", drift=True),
    Slowdown("8%, heavy tails and drift", heavy_tails=True, drift=True),
    Slowdown("8%, and a warm-up of several runs", slow_warmup=True),
    Slowdown("8%, in one of 3 device commits", device_commits=3, culprit_is_device=True),
    Slowdown("8%, in none of 3 device commits", device_commits=3),
    Slowdown("4% slower, 3% noise", steps=(0.04,)),
    Slowdown("two steps of 8%", steps=(0.08, 0.08)),
    Slowdown("steps of 20%, 10% and 5%, 1% noise", steps=(0.2, 0.1, 0.05), noise=0.01),
    Slowdown("8%, and a step of 50% that was reverted", reverted=0.5),
    Slowdown("nothing slowed, 3% noise", steps=()),
    Slowdown("nothing slowed, heavy tails", steps=(), heavy_tails=True),
    Slowdown("nothing slowed, drift", steps=(), drift=True),
    Slowdown("nothing slowed, heavy tails and drift", steps=(), heavy_tails=True, drift=True),
)
FLAKES = (
    Flake("never fails, then always", 0, 1, repeat=1),
    Flake("never fails, then 30%, `--repeat 10`", 0, 0.3, repeat=10),
    Flake("fails 10%, then 90%, `--repeat 5`", 0.1, 0.9),
    Flake("fails 10%, then 90%, no `--repeat`", 0.1, 0.9, repeat=1),
    Flake("fails 20% throughout, `--repeat 5`", 0.2, 0.2),
    Flake("fails 50% throughout, no `--repeat`", 0.5, 0.5, repeat=1),
)


class Machine:
    """Gives the times of a simulated history. The first run of each build is 30% slower."""

    def __init__(self, case: Slowdown, steps: Mapping[int, float], chance: random.Random) -> None:
        self.runs: Counter[int] = Counter()
        self._case, self._steps, self._chance = case, steps, chance
        self._drift = 0.0

    def run(self, commits: Sequence[int]) -> list[Sample]:
        """Run these commits in this order."""
        return list(map(self._run, commits))

    def _run(self, commit: int) -> Sample:
        case, chance = self._case, self._chance
        time = math.prod(1 + step for culprit, step in self._steps.items() if culprit <= commit)
        noise = chance.gauss(0, case.noise)
        if case.heavy_tails:
            noise /= math.sqrt(chance.gammavariate(1.5, 2) / 3)
            time *= chance.uniform(1, 2) if chance.random() < 0.05 else 1
        if case.drift:
            self._drift += chance.gauss(0.002, 0.01)
        earlier = self.runs[commit]
        self.runs[commit] += 1
        cold = 0.3 * (0.5 if case.slow_warmup else 0) ** earlier
        return Sample(time * math.exp(noise + self._drift) * (1 + cold), earlier)


def simulate_slowdown(case: Slowdown, seed: int) -> Outcome:
    """Run one search with --measure."""
    chance = random.Random(seed)
    commits = chance.sample(range(1, COMMITS + 1), COMMITS)
    steps = dict(zip(commits, case.steps, strict=False))
    device = (commits if case.culprit_is_device else commits[::-1])[: case.device_commits]
    passing = dict(zip(sorted(commits[-2:]), (case.reverted, 1 / (1 + case.reverted) - 1), strict=True))
    machine = Machine(case, passing | steps, chance)
    sampler = Sampler(machine.run, chance=chance)
    whole = sampler.compare(0, COMMITS)
    jumps = SlowdownSearch(sampler, range(COMMITS + 1), device).jumps(whole) if whole.is_worse else []
    named = {jump.end for jump in jumps if jump.has_culprit}
    return Outcome(named, set(steps), machine.runs.total(), len(machine.runs), whole.low * whole.high > 0)


def simulate_flake(case: Flake, seed: int) -> Outcome:
    """Run one search with --test."""
    chance = random.Random(seed)
    culprit = chance.randint(1, COMMITS)
    runs: Counter[int] = Counter()

    def run(commits: Sequence[int], rebuild: bool = False) -> list[bool]:
        runs.update(commits)
        return [chance.random() < (case.after if commit >= culprit else case.before) for commit in commits]

    rates = FailureRates(run, 0, COMMITS, chance=chance)

    def first_runs(commit: int) -> None:
        for failed in run([commit] * case.repeat * (commit not in runs)):
            rates.add(commit, failed)

    def verdicts(commits: Sequence[str], suspects: int) -> list[Verdict]:
        first_runs(commit := int(commits[0]))
        return ["bad" if rates.fails(commit) else "good"]

    first_runs(0)
    first_runs(COMMITS)
    ends_differ = not rates.fails(0) and rates.fails(COMMITS) and rates.ends_differ is not False
    history = History({str(commit): [str(commit - 1)] for commit in range(1, COMMITS + 1)})
    named = set()
    for _ in range(MOST_ATTEMPTS if ends_differ else 0):
        suspect = int(find_first_bad(history, verdicts)[0])
        if rates.confirm(suspect - 1, suspect):
            named.add(suspect)
        if named or rates.ends_differ is False:
            break
    return Outcome(
        named, {culprit} if case.after > case.before else set(), runs.total(), len(runs), ends_differ
    )


def row(name: str, outcomes: Sequence[Outcome]) -> str:
    """Return a row of the table in docs/reference/noise.md."""

    def rate(holds: Callable[[Outcome], object]) -> str:
        return f"{fmean(bool(holds(outcome)) for outcome in outcomes):.1%}"

    cells = (
        name,
        rate(lambda outcome: outcome.ends_differ),
        rate(lambda outcome: outcome.named == outcome.culprits) if outcomes[0].culprits else "",
        rate(lambda outcome: outcome.named - outcome.culprits),
        f"{fmean(outcome.runs for outcome in outcomes):.0f}",
        f"{fmean(outcome.builds for outcome in outcomes):.1f}",
    )
    return f"| {' | '.join(cells)} |"


def main(seeds: int) -> None:
    """Print the table."""
    print("| Case | Ends differ | Every culprit found | Wrong commit named | Runs | Commits run |")
    print("|---|---|---|---|---|---|")
    for slowdown in SLOWDOWNS:
        print(row(slowdown.name, [simulate_slowdown(slowdown, seed) for seed in range(seeds)]), flush=True)
    for flake in FLAKES:
        print(row(flake.name, [simulate_flake(flake, seed) for seed in range(seeds)]), flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else SEEDS)
