"""Turns the answers to a question into verdicts, and keeps the record of the steps."""

import re
from collections.abc import Sequence

from msgspec import structs

from triage.jobs.bisect.job import Job, Range
from triage.jobs.bisect.observation import Observation, Observer
from triage.jobs.bisect.questions.question import Answer, Endpoints, Question
from triage.model.bisection import Step
from triage.model.document import Gap
from triage.report.wording import bisections
from triage.text.decoding import printable
from triage_bisect.api.revisions import PinnedCommit
from triage_bisect.api.search import Verdict


class Judge:
    """Gives each commit the verdict good, bad or skip, and remembers it."""

    def __init__(self, job: Job, question: Question, observer: Observer, ends: Endpoints) -> None:
        self.question = question
        self.ends = ends
        self.steps: dict[PinnedCommit, Step] = {}
        self.gaps: list[Gap] = []  # those that the verdicts were reached in spite of
        self._history: dict[PinnedCommit, tuple[Step, Observation | str]] = {}  # forgotten steps too
        self._request = job.request
        self._observer = observer
        self._progress = job.progress

    def observe(self, span: Range, commits: Sequence[str]) -> list[Observation | str]:
        """Build and test these commits. For one that cannot be tried, the result is the reason."""
        return self._observer.observe(span.labels(commits))

    def observation(self, span: Range, commit: str) -> Observation:
        """Return the observation of a commit that was judged good or bad."""
        [seen] = self.observe(span, [commit])
        assert isinstance(seen, Observation)
        return seen

    def verdicts(self, span: Range, commits: Sequence[str]) -> list[Verdict]:
        """Return the verdict on each of these commits, trying those that have none yet."""
        for commit in commits:
            if span.point(commit) not in self.steps and (reason := self._why_not_to_build(span, commit)):
                self._record(span, commit, reason, Answer(None, reason))
        fresh = [commit for commit in commits if span.point(commit) not in self.steps]
        for commit, seen in zip(fresh, self.observe(span, fresh), strict=True):
            if span.point(commit) not in self.steps:
                self._record(span, commit, seen, self._answer(span, commit, seen))
        return [self.steps[span.point(commit)].verdict for commit in commits]

    def forget(self) -> None:
        """Drop the verdicts, so that each is reached anew from all the runs that its commit now has."""
        self.steps.clear()

    def all_steps(self) -> list[Step]:
        """Return the latest step of each commit that was judged, with all its runs."""
        return [
            step if isinstance(seen, str) else structs.replace(step, runs=seen.outcomes)
            for step, seen in self._history.values()
        ]

    def baseline(self, span: Range, commit: str) -> Observation | None:
        """Return what a bad commit was compared with, or None if that is GOOD."""
        fork = span.repository.common_ancestor(span.good, commit) if self.question.relative else None
        if fork and fork != span.good and self.verdicts(span, [fork]) == ["bad"]:
            return self.observation(span, fork)
        return span.baseline

    def blocking(self, gaps: Sequence[Gap]) -> list[Gap]:
        """Return those of the gaps that could hide the answer and that the user has not allowed."""
        relevant = [gap for gap in gaps if gap.hides in self.question.hidden_by]
        allowed = [g for g in relevant if any(re.search(p, g.message) for p in self._request.allow_gaps)]
        self.gaps += [structs.replace(gap, allowed=True) for gap in allowed]
        return [gap for gap in relevant if gap not in allowed]

    def _why_not_to_build(self, span: Range, commit: str) -> str | None:
        """No commit of a branch can be blamed once its fork is known to be bad, so none is built."""
        if self.question.relative or commit == span.bad:
            return None
        fork = span.repository.common_ancestor(span.good, commit)
        step = self.steps.get(span.point(fork)) if fork and fork != span.good else None
        return f"it forked at {step.commit[:12]}, which is bad" if step and step.verdict == "bad" else None

    def _answer(self, span: Range, commit: str, seen: Observation | str) -> Answer:
        """Answer for a commit. A branch that forked before GOOD is not blamed for what it lacks."""
        answer = self._against(seen, span.baseline or self.ends.good)
        if not answer.holds or commit == span.bad or self._request.each:
            return answer
        fork = span.repository.common_ancestor(span.good, commit)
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
        """Answer the question against a baseline. --fix inverts the answer, so True always means bad."""
        if isinstance(seen, str):
            return Answer(None, seen)
        if seen.failure:
            answer = self.question.answer_for_failure(seen, baseline)
        else:
            answer = self.question.answer(seen, baseline, self.ends)
            gaps = self.blocking([*seen.snapshot.gaps, *answer.gaps])
            if gaps and (answer.holds is False or answer.gaps_could_cause_it or self._request.each):
                answer = structs.replace(answer, holds=None, reason=gaps[0].message)
        if self._request.fix and answer.holds is not None:
            return structs.replace(answer, holds=not answer.holds)
        return answer

    def _record(self, span: Range, commit: str, seen: Observation | str, answer: Answer) -> None:
        verdict: Verdict = "skip" if answer.holds is None else "bad" if answer.holds else "good"
        step = self.steps[span.point(commit)] = span.step(commit, verdict, printable(answer.reason))
        if isinstance(seen, Observation):
            step.cached, step.runs = seen.cached, seen.outcomes
        self._history[span.point(commit)] = step, seen
        if self._request.build.verbose:  # the report lists the steps
            word = bisections.step_verdict(step, self._request.fix)
            self._progress.step(f"{span.label(commit)}: {word}; {bisections.step_note(step)}")
