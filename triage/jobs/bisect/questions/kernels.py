"""The questions about kernels: did one change, and does --when hold for one?"""

import re
from collections.abc import Iterator
from functools import lru_cache

from msgspec import Struct, structs

from triage.compare import details, effects, rows
from triage.compare.condition import Condition
from triage.compare.outside import compare_outside
from triage.compare.pairing.pairs import Pair
from triage.compare.selection import Selection
from triage.compare.snapshots import selected_pairs
from triage.compare.unread import unread_gaps
from triage.jobs.bisect.observation import Observation
from triage.jobs.bisect.questions.question import Answer, Endpoints, Question, first_name
from triage.jobs.compare import unseen_submodule_changes
from triage.model.comparison import KernelRow
from triage.model.document import Gap


@lru_cache(maxsize=8)
def _pairs(old: Observation, new: Observation, selection: Selection) -> list[Pair]:
    return selected_pairs(old.snapshot, new.snapshot, selection)


def with_renamed_kernels(selection: Selection, ends: Endpoints, *between: Observation) -> Selection:
    """Widen a selection to the other symbols that its kernels have at the ends and at these commits."""
    if selection.kernel is None:
        return selection
    spans = [(ends.good, ends.bad), *(s for seen in between for s in ((ends.good, seen), (seen, ends.bad)))]
    for old, new in spans:
        kernels = [k for pair in _pairs(old, new, selection) for k in (pair.old, pair.new) if k]
        symbols = {
            symbol for kernel in kernels for symbol in ends.aliases.get(kernel.symbol, [kernel.symbol])
        }
        if symbols - {k.symbol for k in kernels if selection.keeps(k)}:
            # The result is only an expression, so it must also list what a printed name selected.
            pattern = selection.pattern
            found = {k.symbol for k in kernels if pattern.search(k.name) or pattern.search(k.symbol)}
            others = "|".join(sorted(map(re.escape, symbols - found)))
            selection = structs.replace(selection, kernel=f"{pattern.pattern}|^(?:{others})$")
    return selection


def _blind_spots(old: Observation, new: Observation, selection: Selection, ends: Endpoints) -> Iterator[Gap]:
    if not new.snapshot.kernels:
        yield Gap("no kernels found", "kernels")
    elif selection and not _pairs(ends.good, ends.bad, selection) and not ends.bad.failure:
        yield Gap(f"no kernel matches {selection}", "kernels")
    yield from unseen_submodule_changes(old.built, new.built)


class Difference(Struct, frozen=True):
    """The kernels that differ between two commits."""

    statuses: dict[str, str]  # by name
    gaps: list[Gap]


class KernelChange(Question):
    """The default question: does any selected kernel differ from GOOD's?"""

    relative = True
    hidden_by = ("kernels", "change")

    def __init__(self, selection: Selection) -> None:
        self._selection = selection
        self.follows_kernels = selection.kernel is not None

    def __str__(self) -> str:
        return f"a kernel differs from GOOD {self._selection}".strip()

    def difference(self, old: Observation, new: Observation, ends: Endpoints) -> Difference:
        """Compare the selected kernels of two commits."""
        selection = with_renamed_kernels(self._selection, ends, old, new)
        pairs = [pair for pair in _pairs(old, new, selection) if pair.status != "unchanged"]
        outside, gaps = compare_outside(old.snapshot, new.snapshot, selection, limit=0)
        gaps += [*filter(None, map(rows.gap_of, pairs)), *_blind_spots(old, new, self._selection, ends)]
        gaps += unread_gaps(old.snapshot.unread, new.snapshot.unread, selection)
        found = [(pair.latest.name, pair.status) for pair in pairs if not pair.problem]
        found += [(unit.name, unit.status) for unit in outside]
        # Of a kernel's copies and targets, one that changed says the most.
        return Difference(dict(sorted(found, key=lambda entry: entry[1] == "changed")), gaps)

    def answer(self, seen: Observation, baseline: Observation, ends: Endpoints) -> Answer:
        """Answer whether a kernel differs from the baseline's."""
        difference = self.difference(baseline, seen, ends)
        statuses = difference.statuses
        if baseline is not ends.good or (self._selection.kernel and "renamed" in statuses.values()):
            statuses = self._that_matter(statuses, seen, baseline, ends)
        if not statuses:
            return Answer(False, "no kernel differs", difference.gaps)
        status = "changed" if "changed" in statuses.values() else next(iter(statuses.values()))
        names = sorted(name for name in statuses if statuses[name] == status)
        return Answer(
            True, f"{status}: {first_name(names)}", difference.gaps, gaps_could_cause_it=status != "changed"
        )

    def _that_matter(
        self, statuses: dict[str, str], seen: Observation, baseline: Observation, ends: Endpoints
    ) -> dict[str, str]:
        overall = self.difference(ends.good, ends.bad, ends).statuses
        if self._selection.kernel and set(overall.values()) - {"renamed"}:  # follow it to the real change
            statuses = {name: status for name, status in statuses.items() if status != "renamed"}
        if baseline is not ends.good:  # an old branch may change kernels in ways that GOOD has too
            same = {kernel.name for kernel in ends.bad.snapshot.kernels} - overall.keys()
            from_good = self.difference(ends.good, seen, ends).statuses
            same |= {kernel.name for kernel in seen.snapshot.kernels} - from_good.keys()
            statuses = {name: status for name, status in statuses.items() if name not in same}
        return statuses


class ResourceCondition(Question):
    """The question of --when: does the expression hold for any selected kernel?"""

    def __init__(self, condition: Condition, selection: Selection) -> None:
        self._condition = condition
        self._selection = selection
        self.relative = condition.uses_old
        self.follows_kernels = condition.uses_old or selection.kernel is not None

    def __str__(self) -> str:
        return f"{self._condition.text} {self._selection}".strip()

    def answer(self, seen: Observation, baseline: Observation, ends: Endpoints) -> Answer:
        """Answer whether the expression holds for a kernel."""
        pairs = _pairs(baseline, seen, with_renamed_kernels(self._selection, ends, seen))
        gaps = list(_blind_spots(baseline, seen, self._selection, ends))
        results: dict[bool | None, list[tuple[str, str]]] = {True: [], False: [], None: []}
        for row in _judged(list(_old_and_new(pairs, ends)), self._condition.uses_signals):
            values = self._condition.values_of(row)
            shown = (f"{name} {'unknown' if value is None else value}" for name, value in values.items())
            results[self._condition.holds(values)].append((row.name, ", ".join(shown)))
        if results[True]:
            return Answer(True, _example(results[True]))
        if results[None]:
            gaps.append(Gap(f"the build lacks a number for --when: {_example(results[None])}", "kernels"))
        elif pairs and not results[False]:
            gaps.append(Gap(f"lost track of {first_name([pair.latest.name for pair in pairs])}", "kernels"))
        return Answer(
            False, _example(results[False]) if len(results[False]) == 1 else "holds for no kernel", gaps
        )


def _old_and_new(pairs: list[Pair], ends: Endpoints) -> Iterator[Pair]:
    """Yield the pairs that have a new kernel. One that seems added is paired with a former name of its."""
    gone = {(pair.old.symbol, pair.old.target): pair.old for pair in pairs if pair.old and not pair.new}
    for pair in pairs:
        if new := pair.new:
            relatives = (
                gone.get((symbol, new.target)) for symbol in sorted(ends.aliases.get(new.symbol, ()))
            )
            former = None if pair.old else next(filter(None, relatives), None)
            yield Pair(former, new, "changed") if former else pair


def _judged(pairs: list[Pair], with_signals: bool) -> list[KernelRow]:
    entries = [(rows.row_of(pair, copies=1), pair) for pair in pairs]
    if with_signals:
        for row, _ in entries:
            effects.judge_resources(row)
        details.examine(
            [entry for entry in entries if details.needs_judging(entry[0])], details.Work(judge=True)
        )
    return [row for row, _ in entries]


def _example(results: list[tuple[str, str]]) -> str:
    return f"{results[0][1]} in {first_name(list(dict.fromkeys(name for name, _ in results)))}"
