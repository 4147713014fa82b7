"""Estimates a change, with its interval, from the differences within rounds of runs.

The method is Wilcoxon's signed-rank test with the Hodges-Lehmann estimate. Since the order within each round
is random, the test is exact for any kind of noise and drift, and an outlier counts only by its rank.
"""

import math
from collections.abc import Sequence
from functools import cache
from itertools import accumulate, combinations_with_replacement
from statistics import NormalDist, median
from typing import NamedTuple

# A comparison looks at its interval after every round, and each look is a chance to be wrong. With this
# chance for the early looks, and ever less for the later ones, all together are wrong about once in 100.
# benchmarks/noise.py measures that.
ERROR_PER_LOOK = 0.002
EARLY_LOOKS = 13
CONFIDENCE = 0.99
FEWEST_ROUNDS = math.ceil(math.log2(2 / ERROR_PER_LOOK))  # with fewer, even unanimous rounds prove too little
MOST_EXACT_ROUNDS = 50
WITHIN_ONE_DEVIATION = 0.683  # of normal noise


class Estimate(NamedTuple):
    """A change as the logarithm of a ratio, so that changes add up. Above zero is worse."""

    centre: float
    low: float
    high: float
    rounds: int
    noise: float  # the standard deviation of one round's difference, outliers aside

    @property
    def is_worse(self) -> bool:
        """Whether the whole interval lies above zero."""
        return self.low > 0

    @property
    def is_better(self) -> bool:
        """Whether the whole interval lies below zero."""
        return self.high < 0

    @property
    def detectable(self) -> float:
        """The size of change that rounds like these would show 9 times in 10."""
        quantile = NormalDist().inv_cdf
        return (self.high - self.low) / 2 * (1 + quantile(0.9) / quantile(1 - _tail(self.rounds)))

    @property
    def standard_error(self) -> float:
        """The uncertainty of the centre. It steers the search, and never decides a culprit."""
        return self.noise / math.sqrt(self.rounds)


def estimate(differences: Sequence[float]) -> Estimate:
    """Return the typical difference. Its interval is infinite while there are too few."""
    averages = sorted([(a + b) / 2 for a, b in combinations_with_replacement(sorted(differences), 2)])
    centre, left_out = median(averages), _critical_rank_sum(len(differences))
    low, high = (averages[left_out], averages[-1 - left_out]) if left_out >= 0 else (-math.inf, math.inf)
    deviations = sorted(abs(difference - centre) for difference in differences)
    noise = deviations[int(WITHIN_ONE_DEVIATION * len(deviations))]
    return Estimate(centre, low, high, len(differences), noise)


def _tail(rounds: int) -> float:
    """Return the chance that the interval after this many rounds may miss on each side."""
    return ERROR_PER_LOOK / 2 * min(1, EARLY_LOOKS / rounds)


@cache
def _critical_rank_sum(rounds: int) -> int:
    """Return the largest sum of ranks that chance gives rarely enough, or -1 if there is none."""
    total = rounds * (rounds + 1) // 2
    if rounds > MOST_EXACT_ROUNDS:
        deviation = math.sqrt(total * (2 * rounds + 1) / 12)
        return math.floor(NormalDist(total / 2, deviation).inv_cdf(_tail(rounds)) - 0.5)
    ways = [1] + [0] * total  # to reach each sum with a subset of the ranks
    for rank in range(1, rounds + 1):
        ways = [count + (ways[sum_ - rank] if sum_ >= rank else 0) for sum_, count in enumerate(ways)]
    return sum(count <= 2**rounds * _tail(rounds) for count in accumulate(ways)) - 1
