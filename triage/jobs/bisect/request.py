"""What the user asks a bisection to do."""

from collections.abc import Sequence
from pathlib import Path

import msgspec
from msgspec import Struct

from triage.compare.condition import Condition
from triage.compare.snapshots import Options
from triage.jobs.benchmark import MeasureOptions
from triage.jobs.bisect.questions.kernels import KernelChange, ResourceCondition
from triage.jobs.bisect.questions.outcomes import BuildFails, FindingSeen
from triage.jobs.bisect.questions.question import Question
from triage.jobs.bisect.questions.user_test import TestFails
from triage.jobs.project.project import BuildOptions
from triage.model.errors import TriageError
from triage.text.decoding import as_utf8
from triage_bisect.api.builds import DriverError
from triage_bisect.api.revisions import check_patch


class Request(Struct, frozen=True, kw_only=True):
    """The arguments and options of `triage bisect`."""

    good: str
    bad: str
    build: BuildOptions
    report: Options = msgspec.field(default_factory=Options)
    folder: Path | None = None  # for the reports
    when: str | None = None
    finding: str | None = None
    test: str | None = None
    measuring: MeasureOptions = msgspec.field(default_factory=MeasureOptions)
    build_failure: bool = False
    each: bool = False
    expect: str | None = None
    repeat: int = 1
    test_timeout: float | None = None
    fix: bool = False
    first_parent: bool = False
    patches: Sequence[Path] = ()
    allow_gaps: Sequence[str] = ()
    jobs: int | None = None
    scheduler: str | None = None
    no_ir: bool = False
    why: bool = False
    whole_builds: bool = False
    # As the user gave them, for the command that reproduces the result.
    build_arguments: Sequence[str] = ()
    question_arguments: Sequence[str] = ()
    measure_arguments: Sequence[str] = ()

    @property
    def when_for_why(self) -> str | None:
        """The condition that holds from the culprit on, which is what `triage why` explains."""
        return self.when and (f"not ({self.when})" if self.fix else self.when)

    def question(self) -> Question | None:
        """Return the question that the options ask, or raise TriageError if they contradict each other.

        --measure asks none of a single commit, since it only compares one with another.
        """
        self._check()
        if self.measuring.measure is not None:
            return None
        if self.when is not None:
            condition = Condition(self.when)
            if self.fix and condition.uses_old:
                raise TriageError("--fix cannot be used with `old`; turn the comparison round instead")
            return ResourceCondition(condition, self.report.selection)
        if self.finding is not None:
            return FindingSeen(self.finding, only_new=not self.fix)
        if self.test is not None:
            return TestFails(self.test, self.expect, self.fix, self.repeat, self.measuring.max_runs)
        if self.build_failure:
            return BuildFails(self.expect)
        if self.fix:
            raise TriageError("--fix needs --when, --finding, --test, --measure or --build-failure")
        return KernelChange(self.report.selection)

    def _check(self) -> None:
        questions = {
            "--when": self.when is not None,
            "--finding": self.finding is not None,
            "--test": self.test is not None,
            "--measure": self.measuring.measure is not None,
            "--build-failure": self.build_failure,
            "--each": self.each,
        }
        if len(asked := [option for option, given in questions.items() if given]) > 1:
            raise TriageError(f"ask one question at a time, not {' and '.join(asked)}")
        if self.why and (self.each or self.build_failure or self.finding is not None):
            raise TriageError(f"--why explains a change in a kernel or a test, and cannot go with {asked[0]}")
        if self.expect is not None and self.test is None and not self.build_failure:
            raise TriageError("--expect needs --test or --build-failure")
        if self.test is None and self.repeat > 1:
            raise TriageError("--repeat needs --test; --measure decides by itself how often to run")
        if (self.test_timeout or self.measuring.max_runs) and asked not in (["--test"], ["--measure"]):
            raise TriageError("--test-timeout and --max-runs need --test or --measure")


def read_patch(path: Path) -> bytes:
    """Return the content of a --patch file, or raise TriageError if it is not a patch."""
    patch = as_utf8(path.read_bytes())
    try:
        check_patch(patch)
    except DriverError as error:
        raise TriageError(f"--patch {path} is no patch: {error}") from error
    return patch
