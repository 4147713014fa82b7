"""Finds the first bad commit. It knows the graph and the verdicts, and nothing of builds."""

from collections import deque
from collections.abc import Callable, Container, Sequence
from itertools import groupby
from typing import Literal

from triage_bisect.git.history import History

Verdict = Literal["good", "bad", "skip"]
# Takes the commits of one round, and the number of commits that are still under suspicion.
Judge = Callable[[Sequence[str], int], Sequence[Verdict]]


def find_first_bad(history: History, judge: Judge, jobs: int = 1) -> list[str]:
    """Return the first bad commit, or the candidates that skipped commits leave, oldest first.

    The tip of the history is known to be bad.
    """
    verdicts: dict[str, Verdict] = {history.tip: "bad"}
    bad = history.tip
    while True:
        suspects = _suspects(history, verdicts, bad)
        commits = _next_round(history, suspects, verdicts, bad, jobs)
        if not commits and len(suspects) == 1:
            # A parent may only be thought good, for a good descendant; a revert makes that wrong.
            commits = [p for p in history.parents[bad] if p in history.parents and p not in verdicts][:jobs]
        if not commits:
            return history.in_order(suspects)
        verdicts.update(zip(commits, judge(commits, len(suspects)), strict=True))
        bad = history.in_order({c for c in verdicts if verdicts[c] == "bad"} & history.ancestors(bad))[0]


def _suspects(history: History, verdicts: dict[str, Verdict], bad: str) -> set[str]:
    cleared = (history.ancestors(commit) for commit, verdict in verdicts.items() if verdict == "good")
    return history.ancestors(bad).difference(*(commits for commits in cleared if bad not in commits))


def _next_round(
    history: History, suspects: set[str], tried: Container[str], bad: str, jobs: int
) -> list[str]:
    """Choose commits from the first-parent line while it has any left, then from its merged branches."""
    tips, unseen = deque([bad]), set(suspects)
    while tips:
        if (tip := tips.popleft()) not in unseen:
            continue
        line = history.line(tip, unseen)
        unseen.difference_update(line)
        if tip not in tried:  # a good tip clears its whole branch at once
            return [*split_points(untried_runs(line[:-1], tried), jobs - 1), tip]
        if commits := split_points(untried_runs(line, tried), jobs):
            return commits
        tips.extend(parent for commit in line for parent in history.parents[commit][1:])
    return []


def untried_runs(line: Sequence[str], tried: Container[str]) -> list[list[str]]:
    """Return each run of consecutive commits that have not been tried."""
    return [list(run) for was_tried, run in groupby(line, tried.__contains__) if not was_tried]


def split_points(runs: Sequence[Sequence[str]], count: int) -> list[str]:
    """Choose the commits that cut the runs into the smallest pieces. That keeps away from rows of skips."""
    shares = [0] * len(runs)
    for _ in range(min(count, sum(map(len, runs)))):
        shares[max(range(len(runs)), key=lambda i: (len(runs[i]) - shares[i]) / (shares[i] + 1))] += 1
    return [
        run[cut * (len(run) + 1) // (share + 1) - 1]
        for run, share in zip(runs, shares, strict=True)
        for cut in range(1, share + 1)
    ]


def rounds_left(suspects: int, jobs: int) -> int:
    """Return the number of rounds that these suspects take if none is skipped."""
    rounds = 1
    while (jobs + 1) ** rounds < suspects:
        rounds += 1
    return rounds
