"""What all the questions of a bisection share."""

from abc import ABC, abstractmethod

from msgspec import Struct

from triage.jobs.bisect.observation import Observation, Observer
from triage.model.document import Gap, Hides
from triage.report.short_names import ShortNames
from triage.text.counting import some


class Answer(Struct, frozen=True):
    """What a question found out about one commit."""

    holds: bool | None  # whether the commit shows what is sought; None if it cannot tell
    reason: str
    gaps: list[Gap] = []  # what could hide it, besides the gaps of the snapshot
    gaps_could_cause_it: bool = False  # as when a kernel only seems to be removed


class Endpoints(Struct, frozen=True):
    """The observations of GOOD and BAD."""

    good: Observation
    bad: Observation
    aliases: dict[str, frozenset[str]] = {}  # all the symbols that a kernel is known to have had


class Question(ABC):
    """Something that a bisection asks of each commit. Its text, from `str`, goes into the report."""

    relative = False  # its answer depends on the baseline
    hidden_by: tuple[Hides, ...] = ("kernels",)  # the kinds of gap that could hide its answer
    follows_kernels = False  # it must know which kernel of one commit is which of another

    @abstractmethod
    def __str__(self) -> str: ...

    @abstractmethod
    def answer(self, seen: Observation, baseline: Observation, ends: Endpoints) -> Answer:
        """Answer for a commit that built. The baseline is GOOD, or where an older branch forked off."""

    def answer_for_failure(self, seen: Observation, baseline: Observation) -> Answer:
        """Answer for a commit that did not build. By default it is skipped."""
        return Answer(None, seen.failure or "")

    def prepare(self, ends: Endpoints, observer: Observer) -> None:  # noqa: B027
        """Learn what is needed from the ends, before the first answer."""

    def obstacle(self) -> str | None:
        """Return why the ends cannot be told apart whatever their answers are, if that is so."""
        return None

    def notes(self) -> list[str]:
        """Return sentences on how far the answers can be trusted."""
        return []


def first_name(names: list[str]) -> str:
    """Return the start of a list of names, short enough for one line of the search's log."""
    short = ShortNames(names[:100])  # told from its siblings, without the cost of shortening thousands
    return some([short.get(name, name) for name in names], 1)
