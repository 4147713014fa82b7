"""The failures of one log while it is read, with the lines that are findings only as a last resort."""

from triage.findings.identity import wording
from triage.findings.results.causes import Printing
from triage.model.finding import Finding

_MAX_PRINTINGS = 50_000  # later errors are still findings, but are not linked to a cause
_MAX_SIGNALS = _MAX_STEPS = 1000
_MAX_MENTIONS = 200_000
_SIGNAL_REACH = 200  # lines between a signal's notice and the report that explains it


def _test_name(finding: Finding) -> tuple[str, str | None]:
    return finding.producer, finding.test


class Failures:
    """Holds back consequences and mere mentions of tests until the end of the log shows what is needed."""

    def __init__(self) -> None:
        self.printings: list[Printing] = []
        self._has_known_error = False
        self._consequences: dict[bool, Printing] = {}  # the first from a producer, and from the safety net
        self._signals: list[Printing] = []
        self._steps: dict[str, Printing] = {}
        self._reported_tests: dict[tuple[str, str | None], Finding] = {}
        self._mentions: dict[tuple[str, str | None, str | None], Printing] = {}

    def add(self, printing: Printing) -> None:
        """Record that an error was printed."""
        finding = printing.finding
        # A line that only the safety net knows may be noise, so it must not hide a failed command.
        self._has_known_error |= finding.category != "other"
        if finding.test and len(self._reported_tests) < _MAX_MENTIONS:
            self._reported_tests[_test_name(finding)] = finding
        if len(self.printings) < _MAX_PRINTINGS:
            self.printings.append(printing)

    def add_consequence(self, printing: Printing, is_signal: bool) -> bool:
        """Hold back a line that follows from an error. Return whether it may yet become a finding."""
        printing.is_consequence = not is_signal
        if not is_signal:
            return self._consequences.setdefault(printing.finding.category == "other", printing) is printing
        if len(self._signals) < _MAX_SIGNALS:
            self._signals.append(printing)
        return self._signals[-1] is printing

    def add_failed_step(self, printing: Printing) -> bool:
        """Hold back the first printing of each failed step. Return whether this is one."""
        if len(self._steps) >= _MAX_STEPS:
            return False
        return self._steps.setdefault(wording(printing.finding), printing) is printing

    def add_test_mention(self, printing: Printing) -> None:
        """Hold back a line that lists a failed test. Of several for one test, the longest message is kept."""
        finding = printing.finding
        key = (*_test_name(finding), finding.file)
        earlier = self._mentions.get(key)
        if (
            len(finding.message) > len(earlier.finding.message)
            if earlier
            else len(self._mentions) < _MAX_MENTIONS
        ):
            self._mentions[key] = printing

    def _is_explained(self, signal: Printing) -> bool:
        return any(
            other.first_line - _SIGNAL_REACH <= signal.first_line <= other.last_line + _SIGNAL_REACH
            for other in self.printings
            if other.finding.category != "other" or other.is_signal
        )

    def unreported(self) -> list[Printing]:
        """Return the lines held back that tell of something which no finding does, and add them."""
        needed = []
        for mention in self._mentions.values():
            if reported := self._reported_tests.get(_test_name(mention.finding)):
                reported.excerpt += f"\n{mention.finding.excerpt}"
            else:
                needed.append(mention)
        for mention in needed:
            self.add(mention)
        if not self._has_known_error:
            needed += self._steps.values()
            self.printings += self._steps.values()
        for signal in sorted(self._signals, key=lambda signal: signal.finding.category == "other"):
            if not self._is_explained(signal):
                signal.is_signal = self._has_known_error = True
                self.printings.append(signal)
                needed.append(signal)
        if self._consequences and not self._has_known_error:
            needed.append(self._consequences[min(self._consequences)])
            self.printings.append(needed[-1])
        return sorted(needed, key=lambda printing: printing.offset)
