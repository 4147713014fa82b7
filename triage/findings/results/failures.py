"""Records the failures of one log, and holds back the lines that may only repeat one of them."""

from collections import Counter

from triage.findings.identity import FROM_BUILDS, wording
from triage.findings.results.causes import Occurrence, distance
from triage.model.finding import Finding

_MAX_OCCURRENCES = 50_000  # later errors are still findings, but are not linked to a cause
_MAX_HELD = 1000
_ROOM_FOR_EXITS = 1000  # more, so that a flood of failed steps cannot crowd them out
_MAX_MENTIONS = 200_000
_REACH = 200  # lines between a signal or an exit and what explains it


class Failures:
    """The errors of the log that is being read, and the lines whose fate its end decides."""

    def __init__(self) -> None:
        self.occurrences: list[Occurrence] = []
        self.unknown_in_line: Counter[int] = Counter()  # the safety net's reports from each very long line
        self._categories: set[str] = set()  # of the errors that producers found
        self._held: dict[tuple[str, str], Occurrence] = {}
        self._signals: list[Occurrence] = []
        self._reported_tests: dict[tuple[str, str | None], Finding] = {}
        self._mentions: dict[tuple[str, str | None, str | None], Occurrence] = {}

    def add(self, occurrence: Occurrence) -> None:
        """Record that an error was printed."""
        finding = occurrence.finding
        # A line that only the safety net knows may be noise, so it must not hide a failed command.
        self._categories |= {finding.category} - {"other"}
        if finding.test and len(self._reported_tests) < _MAX_MENTIONS:
            self._reported_tests[finding.producer, finding.test] = finding
        if len(self.occurrences) < _MAX_OCCURRENCES:
            self.occurrences.append(occurrence)

    def hold(self, occurrence: Occurrence) -> bool:
        """Hold back a line that has a `role`, and return whether it may yet become a finding."""
        finding = occurrence.finding
        if occurrence.role == "mention":
            key = finding.producer, finding.test, finding.file
            earlier = self._mentions.get(key)
            is_fuller = earlier and len(finding.message) > len(earlier.finding.message)
            if is_fuller or (not earlier and len(self._mentions) < _MAX_MENTIONS):
                self._mentions[key] = occurrence
            return True
        if occurrence.role == "signal":
            if len(self._signals) < _MAX_HELD:
                self._signals.append(occurrence)
            return self._signals[-1] is occurrence
        # Each distinct step or exit counts, but of the summaries only the first in each category.
        name = finding.category if occurrence.role == "summary" else wording(finding)
        has_room = len(self._held) < _MAX_HELD + (0 if occurrence.role == "step" else _ROOM_FOR_EXITS)
        return has_room and self._held.setdefault((occurrence.role, name), occurrence) is occurrence

    def _is_explained(self, occurrence: Occurrence) -> bool:
        """Return whether a held line only repeats a failure that is a finding already."""
        category, has_build_error = occurrence.finding.category, not self._categories.isdisjoint(FROM_BUILDS)
        if occurrence.role == "signal":
            errors = (
                each for each in self.occurrences if each.finding.category != "other" or each.role == "signal"
            )
            return any(distance(occurrence, error) <= _REACH for error in errors)
        if occurrence.role != "summary":  # the exit of a build that stopped at an error tells nothing new
            stop = self._held.get(("summary", "build-system"))
            return bool(has_build_error and stop and distance(occurrence, stop) <= _REACH)
        if category == "other":  # programs survive the errors of a runtime or a library
            return bool(self._categories - {"runtime", "library"})
        return has_build_error or category != "build-system"

    def release(self) -> tuple[list[Occurrence], list[Occurrence]]:
        """Return the held lines that become findings: those that may be causes, and those that only follow.

        The second kind is kept because an error that a baseline has too would otherwise hide a new failure.
        """
        needed = []
        for mention in self._mentions.values():
            if reported := self._reported_tests.get((mention.finding.producer, mention.finding.test)):
                reported.excerpt += f"\n{mention.finding.excerpt}"
            else:
                needed.append(mention)
        for mention in needed:
            self.add(mention)
        steps = [] if self._categories else [each for each in self._held.values() if each.role == "step"]
        self.occurrences += steps
        for signal in sorted(self._signals, key=lambda signal: signal.finding.category == "other"):
            if not self._is_explained(signal):
                self._categories.add("crash")
                self.occurrences.append(signal)
                needed.append(signal)
        rest = [each for each in self._held.values() if each.role != "step" or not steps]
        if rest and not self._categories:
            needed.append(min(rest, key=lambda each: each.finding.category == "other"))
            self.occurrences.append(needed[-1])
            rest = [each for each in rest if each.role == "exit" and each is not needed[-1]]
        followers = [each for each in rest if not self._is_explained(each)]
        return sorted(needed + steps, key=lambda occurrence: occurrence.offset), followers
