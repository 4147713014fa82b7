"""Turns the answers to a question into verdicts, and keeps the record of the steps."""

import re
from collections.abc import Callable, Sequence

from msgspec import Struct, structs

from triage.jobs.bisect.observation import Observation, Observer
from triage.jobs.bisect.question import Answer, Ends, Question
from triage.jobs.bisect.request import Request
from triage.model.bisection import Step
from triage.model.document import Gap
from triage.report import wording
from triage_bisect.git import Repository, printable
from triage_bisect.moves import Point
from triage_bisect.progress import Progress
from triage_bisect.search import Verdict


class Range(Struct, frozen=True):
    """Commits to search: the project's own, or those of a submodule or a pinned repository."""

    repository: Repository
    good: str
    bad: str
    point: Callable[[str], Point] = Point
    path: str | None = None
    baseline: Observation | None = None  # in place of GOOD, if a branch from before GOOD made the move

    def label(self, commit: str) -> str:
        return f"{self.path} at {commit[:12]}" if self.path else commit[:12]


class Judge:
    def __init__(
        self, request: Request, question: Question, observer: Observer, ends: Ends, progress: Progress
    ) -> None:
        self.question = question
        self.ends = ends
        self.steps: dict[Point, Step] = {}
        self.gaps: list[Gap] = []  # those that the verdicts were reached in spite of
        self._request = request
        self._observer = observer
        self._progress = progress

    def observe(self, span: Range, commits: Sequence[str]) -> list[Observation | str]:
        return self._observer.observe({span.point(commit): span.label(commit) for commit in commits})

    def observation(self, span: Range, commit: str) -> Observation:
        """Of a commit that was judged good or bad."""
        [seen] = self.observe(span, [commit])
        assert isinstance(seen, Observation)
        return seen

    def verdicts(self, span: Range, commits: Sequence[str]) -> list[Verdict]:
        for commit in commits:
            if span.point(commit) not in self.steps and (reason := self._why_hopeless(span, commit)):
                self._record(span, commit, reason, Answer(None, reason))
        fresh = [commit for commit in commits if span.point(commit) not in self.steps]
        for commit, seen in zip(fresh, self.observe(span, fresh), strict=True):
            if span.point(commit) not in self.steps:
                self._record(span, commit, seen, self._answer(span, commit, seen))
        return [self.steps[span.point(commit)].verdict for commit in commits]

    def baseline(self, span: Range, commit: str) -> Observation | None:
        """What a bad commit differs from, if that is not GOOD."""
        fork = span.repository.fork(span.good, commit) if self.question.relative else None
        if fork and fork != span.good and self.verdicts(span, [fork]) == ["bad"]:
            return self.observation(span, fork)
        return span.baseline

    def blocking(self, gaps: Sequence[Gap]) -> list[Gap]:
        """The gaps that could hide the answer and that the user has not allowed."""
        relevant = [gap for gap in gaps if gap.hides in self.question.hidden_by]
        allowed = [g for g in relevant if any(re.search(p, g.message) for p in self._request.allow_gaps)]
        self.gaps += [structs.replace(gap, allowed=True) for gap in allowed]
        return [gap for gap in relevant if gap not in allowed]

    def _why_hopeless(self, span: Range, commit: str) -> str | None:
        """No commit of a branch can be blamed once its fork is known to be bad, so none is built."""
        if self.question.relative or commit == span.bad:
            return None
        fork = span.repository.fork(span.good, commit)
        step = self.steps.get(span.point(fork)) if fork and fork != span.good else None
        return f"it forked at {step.commit[:12]}, which is bad" if step and step.verdict == "bad" else None

    def _answer(self, span: Range, commit: str, seen: Observation | str) -> Answer:
        """A branch that left before GOOD lacks what GOOD gained since, and must not be blamed for that."""
        answer = self._against(seen, span.baseline or self.ends.good)
        if not answer.holds or commit == span.bad or self._request.each:
            return answer
        fork = span.repository.fork(span.good, commit)
        if fork is None:  # a project that was merged in fails for want of the rest
            return structs.replace(answer, holds=None, reason="it shares no history with GOOD")
        if fork in (span.good, commit):
            return answer
        [at_fork] = self.verdicts(span, [fork])
        if at_fork == "good" or (at_fork == "skip" and not self.question.relative):
            return answer
        if at_fork == "bad" and self.question.relative:
            rebased = self._against(seen, self.observation(span, fork))
            return structs.replace(rebased, reason=f"against {fork[:12]}, where it forked: {rebased.reason}")
        return structs.replace(answer, holds=None, reason=f"it forked at {fork[:12]}, which is not good")

    def _against(self, seen: Observation | str, baseline: Observation) -> Answer:
        """With --fix turned round: here, to hold is to be on BAD's side."""
        if isinstance(seen, str):
            return Answer(None, seen)
        if seen.failure:
            answer = self.question.answer_for_failure(seen, baseline)
        else:
            answer = self.question.answer(seen, baseline, self.ends)
            gaps = self.blocking([*seen.snapshot.gaps, *answer.gaps])
            if gaps and (answer.holds is False or answer.fragile or self._request.each):
                answer = structs.replace(answer, holds=None, reason=gaps[0].message)
        if self._request.fix and answer.holds is not None:
            return structs.replace(answer, holds=not answer.holds)
        return answer

    def _record(self, span: Range, commit: str, seen: Observation | str, answer: Answer) -> None:
        step = self.steps[span.point(commit)] = Step(
            commit=commit,
            verdict="skip" if answer.holds is None else "bad" if answer.holds else "good",
            cached=isinstance(seen, Observation) and seen.cached,
            subject=span.repository.subject(commit),
            reason=printable(answer.reason),
            path=span.path and printable(span.path),
            runs=answer.runs,
        )
        verdict = wording.step_verdict(step, self._request.fix)
        self._progress.step(f"{span.label(commit)}: {verdict}; {wording.step_note(step)}")
