"""Short runs of the simulations of benchmarks/noise.py, and histories that need special care."""

import math
import random
from statistics import fmean

import pytest

from benchmarks.noise import FLAKES, SLOWDOWNS, Machine, Slowdown, simulate_flake, simulate_slowdown
from triage.measure.flaky import Tally, fails_more_often
from triage.measure.placement import place
from triage.measure.sampler import Sample, Sampler, Unmeasurable
from triage.measure.slowdowns import SlowdownSearch


def simulated(case, seeds=100):
    return [simulate_slowdown(case, seed) for seed in range(seeds)]


def test_eight_percent_is_found_in_three_percent_of_noise():
    outcomes = simulated(SLOWDOWNS[0], 300)
    assert sum(each.named == each.culprits for each in outcomes) >= 297
    assert fmean(each.runs for each in outcomes) < 100


@pytest.mark.parametrize("case", [case for case in SLOWDOWNS[1:] if case.steps], ids=lambda case: case.name)
def test_harder_slowdowns(case):
    outcomes = simulated(case, 50)
    assert sum(each.named == each.culprits for each in outcomes) >= 48
    assert not any(each.named - each.culprits for each in outcomes)


@pytest.mark.parametrize("case", [case for case in SLOWDOWNS if not case.steps], ids=lambda case: case.name)
def test_nothing_is_blamed_when_nothing_slowed(case):
    outcomes = simulated(case, 50)
    assert not any(each.named for each in outcomes)
    assert sum(each.ends_differ for each in outcomes) <= 2


def test_looking_at_device_commits_first_saves_runs():
    plain, device = (simulated(Slowdown("", device_commits=n, culprit_is_device=True)) for n in (0, 3))
    assert fmean(each.builds for each in device) < fmean(each.builds for each in plain) - 1.5
    assert fmean(each.runs for each in device) < fmean(each.runs for each in plain) - 10


@pytest.mark.parametrize("case", FLAKES, ids=lambda case: case.name)
def test_flaky_tests(case):
    outcomes = [simulate_flake(case, seed) for seed in range(40)]
    assert not any(each.named - each.culprits for each in outcomes)
    assert all(each.named == each.culprits for each in outcomes if each.ends_differ)


def test_fishers_test():
    assert fails_more_often(Tally(7, 0), Tally(0, 7))  # 1 in 3,432
    assert not fails_more_often(Tally(6, 0), Tally(0, 6))  # 1 in 924
    assert not fails_more_often(Tally(0, 50), Tally(50, 0))
    assert not fails_more_often(Tally(), Tally())


def jumps_of(time, commits=16):
    sampler = Sampler(lambda order: [Sample(time(commit), 100) for commit in order], chance=random.Random(0))
    return SlowdownSearch(sampler, range(commits + 1)).jumps(sampler.compare(0, commits))


def test_it_goes_back_when_a_suspect_is_not_confirmed():
    runs = []

    def time(commit):
        runs.append(commit)
        return 110 if commit >= 13 or (commit == 8 and runs.count(8) <= 3) else 100

    assert [(jump.end, jump.has_culprit) for jump in jumps_of(time)] == [(13, True)]
    assert runs.count(7) > 4  # it had tried to confirm 8


def test_a_difference_of_the_ends_that_was_a_fluke_is_given_up():
    runs = []

    def time(commit):
        runs.append(commit)
        return 110 if commit == 16 and len(runs) < 23 else 100

    assert jumps_of(time) == []
    assert len(runs) < 400


def test_a_suspect_that_is_never_confirmed_leaves_the_whole_range():
    def run(order):
        is_confirmation = {*order} == {0, 1}
        return [Sample(110 if commit and not is_confirmation else 100, 100) for commit in order]

    sampler = Sampler(run)
    jumps = SlowdownSearch(sampler, range(5)).jumps(sampler.compare(0, 4))
    assert [(jump.start, jump.end, jump.confirmed) for jump in jumps] == [(0, 4, False)]


@pytest.mark.parametrize(
    ("levels", "culprits"),
    [
        ({5: 160, 11: 100, 14: 110}, {14: 1.1}),  # reverted
        ({2: 110, 5: 55, 10: 110}, {2: 1.1}),  # quick for a while, because it was wrong
        ({3: 160, 5: 176, 11: 110}, {5: 1.1}),
        ({3: 160, 11: 102, 14: 112.2}, {14: 1.1}),  # nearly all taken back
        ({3: 160, 11: 110}, {3: 1.1}),
    ],
)
def test_a_step_counts_only_as_far_as_it_lasts(levels, culprits):
    jumps = jumps_of(lambda commit: [100, *(levels[each] for each in levels if each <= commit)][-1])
    found = {jump.end: math.exp(jump.lasting) for jump in jumps if jump.has_culprit}
    assert found == pytest.approx(culprits)


def test_a_slope_in_noise_is_given_up_in_time():
    machine = Machine(Slowdown("", noise=0.02), dict.fromkeys(range(1, 25), 0.005), random.Random(1))
    sampler = Sampler(machine.run, chance=random.Random(1))
    jumps = SlowdownSearch(sampler, range(25)).jumps(sampler.compare(0, 24))
    assert jumps and not any(jump.has_culprit for jump in jumps)
    assert sampler.runs < 2000


def test_a_slope_has_no_culprit():
    jumps = jumps_of(lambda commit: 1.002**commit, commits=64)
    assert not any(jump.has_culprit for jump in jumps)
    assert sum(jump.end - jump.start for jump in jumps) == 64


@pytest.mark.parametrize("runs_before_failing", [0, 5])
def test_commits_that_cannot_be_measured_are_gone_round(runs_before_failing):
    runs = []

    def time(commit):
        runs.append(commit)
        if commit in (7, 8, 11) and runs.count(commit) > runs_before_failing:
            raise Unmeasurable(commit, "it crashed")
        return 110 if commit >= 12 else 100

    assert [(jump.start, jump.end, jump.has_culprit) for jump in jumps_of(time)] == [(10, 12, False)]


def test_a_commit_that_stays_unclear_stops_at_the_limit():
    machine = Machine(Slowdown(""), {1: 0.01, 2: 0.01}, random.Random(3))
    sampler = Sampler(machine.run, most_runs=12, chance=random.Random(3))
    sampler.compare(0, 2)
    assert place(sampler, 0, 1, 2, care=5).like == "unknown"
    assert len(sampler.samples[1]) == 12
