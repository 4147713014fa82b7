"""The search among hunks and flags, whatever kind of compile or build tries each subset."""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import chain
from typing import NamedTuple

from triage.jobs.delta_debugging import DeltaDebugger
from triage.jobs.why.flags import FlagChange, FlagDifference
from triage.jobs.why.hunks import Hunk, Patch, single_edits
from triage.model.explanation import FlagEdit, KernelExplanation, Note, OtherCause
from triage_bisect.api.builds import Option

Change = Hunk | FlagChange
MOST_CAUSES = 3


class Outcome(NamedTuple):
    """What one try gave."""

    has_effect: bool | None  # None if it did not compile, or cannot be judged
    is_like_new: bool = False


# Takes the files that differ from the new side's, and the options.
Experiment = Callable[[tuple[tuple[str, bytes | None], ...], tuple[Option, ...]], Outcome]


class _Cause(NamedTuple):
    """Changes that bring the effect about on the old side."""

    changes: list[Change]
    entangled: list[Change]  # those of them without which the others do not compile
    without_it: Outcome  # the new side with just these changes taken back


class Search:
    """One search. The new side is known to have the effect."""

    def __init__(
        self,
        patch: Patch,
        flags: FlagDifference,
        experiment: Experiment,
        answer: KernelExplanation,
        workers: int = 1,
        guess: Callable[[Change], bool] | None = None,
    ) -> None:
        """The changes that `guess` picks are tried first."""
        self._patch, self._flags, self._experiment = patch, flags, cache(experiment)
        self._answer, self._workers, self._guess = answer, workers, guess
        self._enough: list[Change] | None = None  # the fewest changes so far that have the effect

    def run(self) -> bool | None:
        """Put a smallest set into the answer. Return False if none is needed, and None if that is unknown."""
        if not self._all():
            return False
        if (without_any := self._try([]).has_effect) is not False:
            return None if without_any is None else False
        self._answer.hunks_searched = len(self._patch.hunks)
        try:
            causes = self._causes()
        except BaseException:
            if self._enough:
                self._record(_Cause(self._enough, [], Outcome(None)))
                text = "These changes are enough for the effect, but the search was cut short."
                self._answer.notes.append(Note("hunks", text))
            raise
        self._record(causes[0])
        self._answer.other_causes = [
            OtherCause(hunks=self._patch.described(_hunks(each.changes)), flag_edits=_edits(each.changes))
            for each in causes[1:]
        ]
        return True

    def _causes(self) -> list[_Cause]:
        """Return the sets that are enough for the effect and that matter to the new side, the surest first.

        A hunk can do harm on the old side and none on the new one, because another hunk takes away the code
        that it acts on. So each set is also taken back from the new side. If the effect stays, the search
        goes on among the other changes.
        """
        causes: list[_Cause] = []
        left = self._all()
        while len(causes) < MOST_CAUSES:
            found, entangled = self._smallest(left)
            causes.append(_Cause(found, entangled, self._try(self._all_but(found))))
            left = self._all_but([change for cause in causes for change in cause.changes])
            if not self._try(left).has_effect:
                break
        if needed := [cause for cause in causes if cause.without_it.has_effect is False]:
            return needed[:1]
        return [cause for cause in causes if not cause.without_it.is_like_new] or causes

    def _smallest(self, changes: list[Change]) -> tuple[list[Change], list[Change]]:
        """Narrow some changes down by clusters of hunks, by hunks, and then by single edits and flags."""
        for level in (self._patch.clusters(), [[hunk] for hunk in self._patch.hunks]):
            groups: list[list[Change]] = [
                [edit for edit in single_edits(each) if edit in changes] for each in level
            ]
            changes, _ = self._minimise([*filter(None, groups), *([flag] for flag in _flags(changes))])
        hunks, flags, whole_flags = _hunks(changes), _flags(changes), self._flags
        self._flags, parts = whole_flags.with_umbrellas_split(flags)
        is_split = parts != flags and self._try([*hunks, *parts]).has_effect
        if not is_split or self._try(hunks).has_effect is not False:
            self._flags, parts = whole_flags, flags
        finest: list[Change] = [*hunks, *parts]
        self._enough = finest
        return self._minimise([[change] for change in finest])

    def _minimise(self, groups: Sequence[Sequence[Change]]) -> tuple[list[Change], list[Change]]:
        """Return the changes of a smallest set of these groups, and those that it needs to compile."""
        search = DeltaDebugger(groups, lambda chosen: self._try([*chain(*chosen)]).has_effect, self._workers)
        guess = self._guess
        try:
            search.minimise(guess and (lambda group: any(map(guess, group))))
        finally:
            if len(search.best) < len(groups):
                self._enough = [*chain(*search.best)]
        return [*chain(*search.best)], [*chain(*search.entangled())]

    def _all(self) -> list[Change]:
        return [*single_edits(self._patch.hunks), *self._flags.changes]

    def _all_but(self, changes: Sequence[Change]) -> list[Change]:
        return [change for change in self._all() if change not in changes]

    def _try(self, changes: Sequence[Change]) -> Outcome:
        return self._experiment(
            tuple(self._patch.files(_hunks(changes)).items()), self._flags.options(changes)
        )

    def _record(self, cause: _Cause) -> None:
        answer = self._answer
        answer.hunks = self._patch.described(_hunks(cause.changes), _hunks(cause.entangled))
        # A search among the build's scripts keeps the flags that the search in the source has found.
        if edits := _edits(cause.changes):
            answer.flag_edits, answer.flags = edits, [edit.new or edit.old or "" for edit in edits]


def _edits(changes: Sequence[Change]) -> list[FlagEdit]:
    return [FlagEdit(_text(flag.old), _text(flag.new)) for flag in _flags(changes)]


def _text(option: Option | None) -> str | None:
    return None if option is None else " ".join(option)


def _hunks(changes: Sequence[Change]) -> list[Hunk]:
    return [change for change in changes if isinstance(change, Hunk)]


def _flags(changes: Sequence[Change]) -> list[FlagChange]:
    return [change for change in changes if isinstance(change, FlagChange)]
