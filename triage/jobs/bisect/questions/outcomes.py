"""The questions about how a build ended: did the build print a finding, and did it fail?"""

import re

from triage.compare.logs.findings import compare_findings
from triage.jobs.bisect.observation import Observation
from triage.jobs.bisect.questions.question import Answer, Endpoints, Question, first_name
from triage.model.finding import Finding
from triage_bisect.api.builds import BUILD_LOG
from triage_bisect.api.search import log_matches


class FindingSeen(Question):
    """The question of --finding: does a warning or an error match?"""

    hidden_by = ("kernels", "findings")

    def __init__(self, pattern: str, only_new: bool) -> None:
        self._pattern = pattern
        self.relative = only_new

    def __str__(self) -> str:
        return f"a finding matches '{self._pattern}'"

    def answer(self, seen: Observation, baseline: Observation, ends: Endpoints) -> Answer:
        """Answer whether a finding matches."""
        if found := self._found(seen, baseline):
            return Answer(True, first_name(list(map(_line, found))))
        if any(map(self._matches, seen.snapshot.findings)):
            return Answer(False, "only findings that GOOD has too match")
        return Answer(False, "no finding matches")

    def answer_for_failure(self, seen: Observation, baseline: Observation) -> Answer:
        """Count a failed build as bad only if one of its errors matches."""
        errors = [finding for finding in self._found(seen, baseline) if finding.severity == "error"]
        return (
            Answer(True, first_name(list(map(_line, errors)))) if errors else Answer(None, seen.failure or "")
        )

    def _found(self, seen: Observation, baseline: Observation) -> list[Finding]:
        found, former = (list(filter(self._matches, side.snapshot.findings)) for side in (seen, baseline))
        if not (self.relative and found and former):
            return found
        moved = seen.built.renames_since(baseline.built)
        return [finding for finding in compare_findings(former, found, moved) if finding.status == "new"]

    def _matches(self, finding: Finding) -> bool:
        texts = (finding.message, finding.flag, finding.category, finding.callee, finding.dropped_type)
        return any(re.search(self._pattern, text) for text in (*texts, _line(finding)) if text)


def _line(finding: Finding) -> str:
    place = "".join(f"{part}:" for part in (finding.file, finding.line) if part)
    flag = f" [{finding.flag}]" if finding.flag else ""
    return f"{place} {finding.severity}: {finding.message}{flag}".strip()


class BuildFails(Question):
    """The question of --build-failure."""

    def __init__(self, expect: str | None) -> None:
        self._expect = expect

    def __str__(self) -> str:
        return "the build fails" + (f" with '{self._expect}'" if self._expect else "")

    def answer(self, seen: Observation, baseline: Observation, ends: Endpoints) -> Answer:
        """Answer no, since the commit built."""
        return Answer(False, "it builds")

    def answer_for_failure(self, seen: Observation, baseline: Observation) -> Answer:
        """Answer yes, unless the failure is not the one that --expect names."""
        failure = seen.failure or ""
        with (seen.built.build.folder / BUILD_LOG).open("rb") as log:
            if self._expect is None or re.search(self._expect, failure) or log_matches(log, self._expect):
                return Answer(True, failure)
        return Answer(None, f"another failure than expected: {failure}")
