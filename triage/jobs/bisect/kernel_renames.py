"""Follows kernels that the two ends cannot pair, such as one that was renamed and later rewritten."""

from collections.abc import Sequence

from triage.compare.selection import Selection
from triage.compare.snapshots import selected_pairs
from triage.jobs.bisect.job import Range
from triage.jobs.bisect.judge import Judge
from triage.jobs.bisect.observation import Observation
from triage.model.kernel import Kernel
from triage_bisect.api.search import ChangeFinder


def follow_renames(judge: Judge, span: Range, selection: Selection, jobs: int) -> None:
    """Fill `judge.ends.aliases` with the symbols that each kernel has had.

    It halves each range in which one kernel seems to go and another to come, until the two can be paired.
    """
    aliases = judge.ends.aliases

    def is_sought(kernel: Kernel) -> bool:
        return selection.keeps(kernel) or kernel.symbol in sought

    def usable(commits: Sequence[str], left: int) -> list[bool]:
        observed = judge.observe(span, commits)
        return [isinstance(seen, Observation) and bool(seen.snapshot.kernels) for seen in observed]

    def unpaired(old: str, new: str) -> frozenset[str]:
        before, after = (judge.observation(span, commit).snapshot for commit in (old, new))
        pairs = selected_pairs(before, after, Selection(targets=selection.targets))
        for pair in pairs:
            # A symbol with a generated ordinal can mean another kernel at another commit.
            if pair.old and pair.new and pair.old.symbol != pair.new.symbol and not pair.old.stem:
                family = {pair.old.symbol, pair.new.symbol}
                family.update(*(aliases.get(symbol, ()) for symbol in family.copy()))
                aliases.update(dict.fromkeys(family, frozenset(family)))
                if is_sought(pair.old) or is_sought(pair.new) or family & sought:
                    sought.update(family)
        lone = [pair for pair in pairs if not (pair.old and pair.new)]
        if {pair.status for pair in lone} != {"added", "removed"}:
            return frozenset()
        return frozenset(pair.latest.symbol for pair in lone if is_sought(pair.latest))

    sought: set[str] = set()
    if all(usable([span.good, span.bad], 2)):
        finder = ChangeFinder(repository=span.repository, usable=usable, changed=unpaired, jobs=jobs)
        list(finder.between(span.good, span.bad))
