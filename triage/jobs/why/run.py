"""Builds the two sides, chooses the kernels to explain, and runs each part of the explanation in turn."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec
from msgspec import Struct

from triage.compare.condition import Condition
from triage.compare.pairing.pairs import Pair
from triage.compare.selection import Selection
from triage.compare.snapshots import Options, compare, side_of
from triage.jobs.builds.changed_only import build_changed
from triage.jobs.builds.definitions import plain_name
from triage.jobs.clock import OutOfTime
from triage.jobs.compare import Revisions, side_specs
from triage.jobs.project.project import BuildOptions, Project, driver_errors
from triage.jobs.project.sides import BothSides
from triage.jobs.why import failing_test
from triage.jobs.why.case import Case, Sides, attempt
from triage.jobs.why.changes import blame_settings, find_changes, search_in_builds
from triage.jobs.why.crossing import cross_compilers
from triage.jobs.why.lines import find_lines
from triage.jobs.why.passes import ExtractedKernel, find_first_pass, switch_passes_off
from triage.jobs.why.question import Question
from triage.jobs.why.recipe_compilers import recipe_compiler
from triage.jobs.why.recipe_passes import RecipePasses
from triage.jobs.why.remarks import find_remarks
from triage.jobs.why.search import Outcome
from triage.jobs.why.session import Session
from triage.model.comparison import KernelRow
from triage.model.document import Gap
from triage.model.errors import TriageError
from triage.model.explanation import Explanation, KernelExplanation, Note, Part
from triage.report.short_names import ShortNames
from triage.report.wording import explanations
from triage_bisect.api.builds import BuildSpec
from triage_bisect.api.search import NOT_FOUND_STATUS, TestCommand

KERNELS_EXPLAINED = 3


class Request(Struct, frozen=True, kw_only=True):
    """What the user wants explained."""

    selection: Selection = msgspec.field(default_factory=Selection)
    when: Condition | None = None
    test: str | None = None
    test_timeout: float | None = None  # a test that takes longer has failed
    top: int = KERNELS_EXPLAINED
    timeout: float | None = None  # for the whole answer


def why(
    revisions: Revisions,
    sides: BothSides,
    build_options: BuildOptions,
    request: Request,
    folder: Path | None = None,
) -> tuple[Explanation, Path]:
    """Explain the difference between two revisions. Return that, and the folder to save it in."""
    with driver_errors():
        project = Project.open(build_options)
        revision, other = revisions
        if request.test is not None and other is None and ".." not in revision and sides[0] == sides[1]:
            specs = [project.spec(revision, project.source(revision), sides[1])]
        else:
            specs = side_specs(project, revisions, sides)
        return explain(project, specs, request), folder or project.cache.new_report_folder()


def explain(project: Project, specs: list[BuildSpec], request: Request) -> Explanation:
    """Explain the difference between two builds, or why the test fails in one."""
    explanation = Explanation()
    with Session(project, request.timeout) as session:
        try:
            if request.test is None:
                _explain_kernels(session, specs, request, explanation)
            else:
                test = TestCommand(request.test, timeout=request.test_timeout)
                _explain_test(session, specs, test, explanation)
        except OutOfTime:
            explanation.add_gaps([Gap(f"--timeout ran out after {request.timeout:g} s", "detail")])
        except KeyboardInterrupt:
            if explanation.outcome == "none":
                raise
            explanation.add_gaps([Gap("the search was interrupted", "detail")])
    counts = session.counts
    explanation.builds, explanation.device_compiles = counts["builds"], counts["sources"]
    explanation.kernel_compiles = counts["kernels"]
    return explanation


def _explain_kernels(
    session: Session, specs: list[BuildSpec], request: Request, explanation: Explanation
) -> None:
    # A source that is identical on both sides holds no changed kernel.
    builds = build_changed(session.build, *specs)
    sides = Sides(session, builds.old, builds.new)
    for case in _choose_cases(session, sides, request, explanation):
        explanation.kernels.append(case.answer)
        explanation.more_kernels -= 1
        session.progress.step(
            f"explaining {explanations.title(case.answer, ShortNames([case.new.name])[case.new.name])}"
        )
        _explain_kernel(case)


def _choose_cases(session: Session, sides: Sides, request: Request, explanation: Explanation) -> list[Case]:
    """Choose the worst kernels that fit the question. Of a template, only the worst instance is taken."""
    pairs: list[Pair] = []
    options = Options(request.selection, diffs=0, fail_when=request.when)
    comparison = compare(sides.old.snapshot, sides.new.snapshot, options, None, pairs.extend)
    explanation.old, explanation.new = comparison.old, comparison.new
    explanation.add_gaps([gap for gap in comparison.gaps if gap.hides in ("kernels", "change", "regression")])
    rows = [row for row in comparison.kernels if row.status == "changed"]
    if when := request.when:
        # A kernel for which it held before has not been brought there by the change.
        rows = [row for row in rows if row.flagged and not when.holds(when.values_of(_unchanged(row)))]
    elif request.selection.kernel is None:
        rows = [row for row in rows if row.is_regression] or rows
    if not rows and explanation.complete:
        reason = (
            f"the change made `{when.text}` true of no kernel" if when else "no kernel was seen to change"
        )
        advice = "`triage compare` shows what was compared, and any kernels that were added or removed"
        explanation.add_gaps([Gap(f"{reason}, so there is nothing to explain; {advice}", "detail")])
    worst = {plain_name(row.name): row for row in reversed(rows)}
    chosen = [row for row in rows if worst[plain_name(row.name)] is row][: request.top]
    explanation.more_kernels = len(rows)
    by_identity = {
        (p.latest.symbol, p.latest.target, p.latest.origin, p.latest.scope, p.latest.variant): p
        for p in pairs
    }
    cases = []
    for row in chosen:
        pair = by_identity[row.symbol, row.target, row.origin, row.scope, tuple(row.variant.items())]
        assert pair.old and pair.new
        cases.append(Case(session, sides, pair.old, pair.new, Question(pair.old, pair.new, when)))
    return cases


def _unchanged(row: KernelRow) -> KernelRow:
    """Return the row that a kernel would have if the new side were the old one."""
    return msgspec.structs.replace(row, status="unchanged", new=row.old, effect=None, signals=[])


def _explain_kernel(case: Case) -> None:
    """Run the parts of the explanation, the most useful and the cheapest first."""
    extracted = ExtractedKernel(case)

    def cross() -> None:
        if "compiler" in case.answer.settings:
            cross_compilers(case)

    steps: list[tuple[tuple[Part, ...], Callable[[], None]]] = [
        (("hunks", "flags"), lambda: find_changes(case)),
        (("compiler",), cross),
        (("lines",), lambda: find_lines(case)),
    ]
    if compiler := recipe_compiler(case.new, case.sides.new.built.spec.settings):
        passes = RecipePasses(case, compiler)
        case.answer.not_tried.append(Note("remarks", "they are read only from clang"))
        steps += [(("first pass",), passes.find_first_pass), (("passes",), passes.switch_passes_off)]
    else:
        steps += [
            (("remarks",), lambda: find_remarks(case, extracted.functions())),
            (("first pass",), lambda: find_first_pass(case, extracted)),
            (("passes",), lambda: switch_passes_off(case, extracted)),
        ]
    for number, (parts, step) in enumerate(steps):
        try:
            with _announced(case.session, case.answer), attempt(case.answer, *parts):
                step()
        except (OutOfTime, KeyboardInterrupt):
            left = (part for parts, _ in steps[number:] for part in parts if part != "compiler")
            case.answer.not_tried += [Note(part, "the search was cut short") for part in left]
            raise
    case.answer.is_finished = True


@contextmanager
def _announced(session: Session, answer: KernelExplanation) -> Iterator[None]:
    """Tell the user at once what a step has found, since the next may take minutes."""
    before = explanations.findings(answer)
    yield
    fresh = [finding for finding in explanations.findings(answer) if finding not in before]
    for finding in {finding.label: finding for finding in reversed(fresh)}.values():
        session.progress.step(f"  {finding.label.lower()}: {finding.text}")


def _explain_test(
    session: Session, specs: list[BuildSpec], test: TestCommand, explanation: Explanation
) -> None:
    results = [(built, session.test(built, test)) for built in map(session.build, specs)]
    sides = Sides(session, results[0][0], results[-1][0])
    explanation.new = side_of(sides.new.snapshot)
    explanation.old = side_of(sides.old.snapshot) if len(specs) > 1 else None
    for (built, run), side, must_fail in zip(
        results[::-1], (sides.new, sides.old), (True, False), strict=False
    ):
        if run is None:
            explanation.add_gaps([gap for gap in side.snapshot.gaps if gap.hides == "kernels"])
            return
        if run.outcome.status == NOT_FOUND_STATUS:
            raise TriageError(
                f"the test could not be run in the checkout of {built.spec.label}: {run.tail.strip()[-300:]}"
            )
        if run.shows_the_fault is not must_fail:
            wanted = "fail" if must_fail else "pass"
            message = f"the test must {wanted} for {built.spec.label}, but it {run.description}"
            explanation.add_gaps([Gap(message, "detail")])
            return
    answer = KernelExplanation(name="the test", symbol="", target=None, question=failing_test.QUESTION)
    explanation.kernels = [answer]
    if len(specs) == 1:
        with _announced(session, answer), attempt(answer, "passes"):
            failing_test.Miscompile(session, results[0][0], test, answer).find()
    else:
        with _announced(session, answer):
            if search_in_builds(sides, answer, lambda spec: Outcome(session.fails(spec, test))) is False:
                blame_settings(sides, answer)
        answer.not_tried.append(Note("passes", "the passes are searched if --test is given one side alone"))
    answer.is_finished = True
