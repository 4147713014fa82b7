"""Joins the times that a profiler measured to the kernels that triage read."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import Literal

from msgspec import Struct

from triage.model.comparison import KernelRow
from triage.model.effect import KernelTime, ProfileSummary
from triage.model.kernel import Kernel
from triage.profiles.matching import NameIndex
from triage.profiles.reading import Profile

UNMATCHED_NAMED = 5


class Profiles(Struct, frozen=True):
    """The profiles that the user gave."""

    either: Profile | None = None
    old: Profile | None = None
    new: Profile | None = None


class Timing:
    """One profile, matched to kernels by their names."""

    def __init__(
        self, profile: Profile, kernels: Iterable[Kernel], side: Literal["old", "new"] | None = None
    ) -> None:
        index = NameIndex((kernel.symbol, kernel.name) for kernel in kernels)
        self.side = side
        self.times: dict[str, KernelTime] = {}  # by symbol
        self.shared: set[str] = set()  # the symbols whose time is that of several kernels together
        self._profile = profile
        self._total_ns = profile.total_ns
        self._symbols = {name: index.symbols_for(name) for name in profile.times}
        for name, symbols in self._symbols.items():
            self.shared.update(symbols if len(symbols) > 1 else ())
            for symbol in symbols:
                before, time = self.times.get(symbol, KernelTime(0, 0)), profile.times[name]
                self.times[symbol] = KernelTime(before.calls + time.calls, before.total_ns + time.total_ns)

    def share_of(self, symbol: str) -> float:
        """Return a kernel's share of the profile's time, which is 0 if it never ran."""
        return self.times[symbol].total_ns / self._total_ns if symbol in self.times else 0.0

    def summary(self, rows: Sequence[KernelRow] | None = None) -> ProfileSummary:
        """Say what matched, and for the rows of a comparison how much of the time is in kernels
        that differ.
        """
        times = self._profile.times
        unmatched = Counter(
            {name: times[name].total_ns for name, symbols in self._symbols.items() if not symbols}
        )
        summary = ProfileSummary(
            path=self._profile.path,
            side=self.side,
            total_ns=self._total_ns,
            matched=len(times) - len(unmatched),
            unmatched=len(unmatched),
            unmatched_share=unmatched.total() / self._total_ns,
            unmatched_names=[name for name, _ in unmatched.most_common(UNMATCHED_NAMED)],
        )
        if rows is not None:
            summary.changed_share = self._share_in(
                [row for row in rows if row.status not in ("unchanged", "renamed")]
            )
            summary.regressed_share = self._share_in([row for row in rows if row.is_regression])
        return summary

    def _share_in(self, rows: Collection[KernelRow]) -> float:
        """Each of the profile's names counts once, however many targets and instances it fits."""
        wanted = {symbol for row in rows for symbol in (row.symbol, row.old_symbol)}
        names = (name for name, symbols in self._symbols.items() if not symbols.isdisjoint(wanted))
        return sum(self._profile.times[name].total_ns for name in names) / self._total_ns


def add_times(
    rows: Sequence[KernelRow], profiles: Profiles, old: Sequence[Kernel], new: Sequence[Kernel]
) -> list[Timing]:
    """Give each row its share of the GPU time and its measured times. Return the matched profiles."""
    either = profiles.either and Timing(profiles.either, [*old, *new])
    before = profiles.old and Timing(profiles.old, old, "old")
    after = profiles.new and Timing(profiles.new, new, "new")
    timings = [timing for timing in (either, before, after) if timing]
    variants = Counter((kernel.symbol, kernel.target) for kernel in new if kernel.variant) if timings else {}
    for row in rows if timings else ():
        old_symbol = row.old_symbol or row.symbol
        row.old_time = before.times.get(old_symbol) if before and row.old else None
        row.new_time = after.times.get(row.symbol) if after and row.new else None
        ranking = either or (after if after and row.new else before or after)
        assert ranking
        row.time_share = max(ranking.share_of(row.symbol), ranking.share_of(old_symbol))
        # Triton's specialisations of one kernel all have its name.
        has_variants = variants.get((row.symbol, row.target), 0) > 1
        row.shares_time = bool(row.time_share) and (has_variants or row.symbol in ranking.shared)
    return timings
