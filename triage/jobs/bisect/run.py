"""A bisection from start to end."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from msgspec import structs

from triage.jobs.artifacts import inspect
from triage.jobs.bisect.conclusion import clear, conclude
from triage.jobs.bisect.hunt import Hunt
from triage.jobs.bisect.judge import Judge, Range
from triage.jobs.bisect.lineage import trace
from triage.jobs.bisect.observation import Observation, Observer
from triage.jobs.bisect.question import Ends
from triage.jobs.bisect.request import Request, read_patch
from triage.jobs.config import find_config, load_config
from triage.jobs.edits import working_tree_gaps
from triage.jobs.kept_logs import keep_logs
from triage.jobs.progress import TerminalProgress
from triage.jobs.project import WORKTREE, Project, driver_errors
from triage.model.bisection import Bisection
from triage.model.document import Gap, Side
from triage.model.errors import TriageError
from triage_bisect.git import printable
from triage_bisect.journal import Journal
from triage_bisect.moves import Point
from triage_bisect.progress import Progress
from triage_bisect.rounds import Rounds, Site
from triage_bisect.stamps import digest
from triage_bisect.store import Store
from triage_bisect.testing import Test


def bisect(request: Request) -> tuple[Bisection, Path]:
    """The bisection, and the folder for its reports: by default a new one in the cache."""
    question = request.question()
    with driver_errors():
        project = Project.open(request.build)
        patches = [read_patch(path) for path in request.patches]
        span = _range(project, request)
        folder = request.report.folder or project.cache.new_report_folder()
        folder.mkdir(parents=True, exist_ok=True)
        asked = (
            f"each change to a kernel {request.report.selection}".strip() if request.each else str(question)
        )
        bisection = Bisection(good=span.good, bad=span.bad, question=printable(asked), fix=request.fix)
        with TerminalProgress() as progress, _rounds(project, request, span, asked, progress) as rounds:
            observer = Observer(
                project, rounds, _test(project, request), patches, "findings" in question.hidden_by
            )
            judge = Judge(request, question, observer, _ends(observer, span), progress)
            hunt = Hunt(
                judge=judge,
                sources=project.sources,
                pins=load_config(find_config(request.build.start)).pins,
                progress=progress,
                jobs=rounds.jobs,
                first_parent=request.first_parent,
            )
            _search(bisection, hunt, span, request, folder)
        bisection.steps = list(judge.steps.values())
        bisection.add_gaps(judge.gaps)
    return bisection, folder


def _range(project: Project, request: Request) -> Range:
    if WORKTREE in (request.good, request.bad):
        raise TriageError(
            f"bisect searches commits; to see what your edits do: triage compare HEAD {WORKTREE}"
        )
    repository = project.repository
    good, bad = repository.resolve(request.good), repository.resolve(request.bad)
    if good == bad:
        raise TriageError(f"{request.good} and {request.bad} are the same commit")
    if repository.merge_base(request.good, request.bad) != bad:
        return Range(repository, good, bad)
    if request.fix:  # for a fix, the good commit is the newer one
        return Range(repository, bad, good)
    raise TriageError(
        f"{request.bad} is older than {request.good}; swap them, or look for the fix with --fix"
    )


def _test(project: Project, request: Request) -> Test | None:
    timeout = request.test_timeout or project.settings.timeout
    return None if request.test is None else Test(request.test, request.expect, request.repeat, timeout)


@contextmanager
def _rounds(
    project: Project, request: Request, span: Range, asked: str, progress: Progress
) -> Iterator[Rounds]:
    journal = Journal(project.cache.searches / digest(span.good, span.bad, asked, project.repository.root))
    if project.settings.recompile:
        journal.forget()
    elif not journal.is_empty():
        progress.step("resuming an interrupted search with its test results; --rebuild starts it afresh")
    store = Store(project.cache.builds)
    new_builder = partial(project.builder, progress, store)
    if request.scheduler is None:
        with Rounds(request.jobs or 1, new_builder, journal, Site()) as rounds:
            yield rounds
        return
    from triage_bisect.cluster import connect  # Dask is an extra, and slow to import

    with (
        connect(request.scheduler, project.settings, inspect, progress, store.new_folder()) as cluster,
        Rounds(request.jobs or len(cluster.workers()), new_builder, journal, cluster) as rounds,
    ):
        yield rounds


def _ends(observer: Observer, span: Range) -> Ends:
    good, bad = observer.observe({Point(commit): span.label(commit) for commit in (span.good, span.bad)})
    if not (isinstance(good, Observation) and isinstance(bad, Observation)):
        raise TriageError(f"GOOD: {good}" if isinstance(good, str) else f"BAD: {bad}")
    return Ends(good, bad)


def _search(bisection: Bisection, hunt: Hunt, span: Range, request: Request, folder: Path) -> None:
    clear(folder)
    fork = span.repository.fork(span.good, span.bad) or span.good
    if hunt.judge.question.follows_kernels:
        trace(hunt.judge, structs.replace(span, good=fork), request.report.selection, hunt.jobs)
    if obstacle := _obstacle(hunt.judge, span, fork, request, folder):
        bisection.add_gaps([Gap(obstacle, "kernels")])
    elif not request.each:
        conclude(bisection, hunt.culprit(span), hunt.judge, request, folder)
    else:
        bisection.changes = list(hunt.changes(structs.replace(span, good=fork)))
        bisection.candidates = [commit for change in bisection.changes for commit in change.candidates]
        bisection.subjects = {commit: span.repository.subject(commit) for commit in bisection.candidates}
        bisection.add_gaps(list(_untested_commits(hunt.judge, span, fork)))


def _untested_commits(judge: Judge, span: Range, fork: str) -> Iterator[Gap]:
    """--each builds no commit between two that have the same kernels."""
    commits = span.repository.git("rev-list", f"{fork}..{span.bad}").split()
    if untested := [commit for commit in commits if Point(commit) not in judge.steps]:
        yield Gap(
            f"{len(untested):,} of {len(commits):,} commits were not tested, so a change that a later commit "
            "reverts may be missing from this list",
            "detail",
        )


def _obstacle(judge: Judge, span: Range, fork: str, request: Request, folder: Path) -> str | None:
    """Why these ends cannot be searched between."""
    verdicts = judge.verdicts(span, [span.good, span.bad])
    good, bad = (judge.steps[Point(commit)] for commit in (span.good, span.bad))
    for name, step, seen in (("GOOD", good, judge.ends.good), ("BAD", bad, judge.ends.bad)):
        if step.verdict == "skip":
            side = Side(label=name)
            keep_logs(seen.built, side, folder, "old" if name == "GOOD" else "new")
            return f"{name} ({step.commit[:12]}) cannot be judged: {step.reason}\nIts build log: {side.log}"
    ends = judge.ends
    if shared := judge.blocking(list(working_tree_gaps(ends.good.built, ends.bad.built))):
        return shared[0].message
    if good.verdict == bad.verdict:
        return f"the question does not tell the ends apart. GOOD: {good.reason}. BAD: {bad.reason}"
    if verdicts == ["bad", "good"]:
        advice = "leave out --fix" if request.fix else "look for the fix with --fix"
        return f"the ends are the other way round; {advice}. GOOD: {good.reason}. BAD: {bad.reason}"
    if fork != span.good and (at_fork := judge.verdicts(span, [fork])[0]) != "good":
        if at_fork == "bad" and judge.question.relative:
            if judge.question.answer(ends.bad, judge.observation(span, fork), ends).holds:
                return None
        elif at_fork == "skip" and not judge.question.relative:
            return None
        reason = judge.steps[Point(fork)].reason
        return f"GOOD is no ancestor of BAD, and their merge base {fork[:12]} is not good: {reason}"
    return None
