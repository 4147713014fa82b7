"""The estimate of a change, and the rounds that it is made from."""

import math
import random

import pytest

from triage.measure.estimate import FEWEST_ROUNDS, MOST_EXACT_ROUNDS, _critical_rank_sum, estimate
from triage.measure.sampler import Sample, Sampler


def test_the_critical_sums_agree_with_counting_every_pattern_of_signs():
    for rounds in range(9, 14):
        sums = sorted(
            sum(rank + 1 for rank in range(rounds) if signs >> rank & 1) for signs in range(2**rounds)
        )
        critical = _critical_rank_sum(rounds)
        assert (
            sum(each <= critical for each in sums)
            <= 0.001 * len(sums)
            < sum(each <= critical + 1 for each in sums)
        )


def test_the_approximation_takes_over_smoothly():
    before, last, first = (_critical_rank_sum(MOST_EXACT_ROUNDS + step) for step in (-1, 0, 1))
    assert 0 < first - last <= last - before + 1


def test_few_rounds_prove_nothing():
    assert not estimate([1.0] * (FEWEST_ROUNDS - 1)).is_worse
    assert estimate([1.0] * FEWEST_ROUNDS).is_worse


def test_outliers_hardly_move_the_estimate():
    found = estimate([0.08 + 0.001 * (index % 5 - 2) for index in range(28)] + [5, -5])
    assert found.centre == pytest.approx(0.08, abs=0.001) and found.is_worse and found.noise < 0.003


def sampler_of(time, **options):
    """`time` takes a commit, and the number of runs of any commit before."""
    runs = []

    def run(commits):
        for commit in commits:
            runs.append(commit)
            yield Sample(time(commit, len(runs) - 1), runs.count(commit) - 1)

    return Sampler(lambda commits: list(run(commits)), **{"chance": random.Random(1)} | options)


@pytest.mark.parametrize("time", [lambda _, runs: 1.05**runs, lambda _, runs: 1 + runs % 2])
def test_a_machine_that_slows_down_or_alternates_is_no_change(time):
    found = sampler_of(time).compare("old", "new")
    assert (found.is_worse, found.is_better, found.rounds) == (False, False, 50)


def test_warm_up_runs_are_left_out():
    sampler = sampler_of(lambda _, runs: 9 if runs < 6 else 1, warmup=3)
    assert sampler.compare("old", "new").rounds == FEWEST_ROUNDS
    assert (sampler.runs, set(sampler.samples["old"] + sampler.samples["new"])) == (26, {1})


def test_a_commit_that_was_built_again_warms_up_again():
    rounds = iter(
        [[Sample(9, 0)], [Sample(9, 0)], [Sample(9, 0), Sample(1, 1)], [Sample(1, 1), Sample(1, 2)]]
    )
    assert Sampler(lambda commits: next(rounds)).run_round("old", "new") == [0, 0]


def test_a_change_of_the_detectable_size_is_shown_nine_times_in_ten():
    def compare(change, seed):
        chance = random.Random(seed)
        sampler = sampler_of(
            lambda commit, _: math.exp(commit * change + chance.gauss(0, 0.03)), most_runs=25
        )
        return sampler.compare(0, 1)

    shown = sum(compare(compare(0, seed).detectable, -seed).is_worse for seed in range(1, 201))
    assert 160 <= shown <= 198
