"""Runs a bisection from start to end."""

from collections.abc import Callable, Iterator
from copy import deepcopy
from functools import partial
from pathlib import Path

from msgspec import structs

from triage.jobs.bisect import shortcut
from triage.jobs.bisect.conclusion import Conclusion
from triage.jobs.bisect.dependencies import Dependencies
from triage.jobs.bisect.explanation import explain_culprit
from triage.jobs.bisect.judge import Judge, Range, observe_ends
from triage.jobs.bisect.kernel_renames import trace
from triage.jobs.bisect.observation import Observer
from triage.jobs.bisect.questions.question import Question
from triage.jobs.bisect.request import Request, read_patch
from triage.jobs.bisect.search import Search
from triage.jobs.bisect.slowdown import bisect_slowdown
from triage.jobs.builds.artifacts import list_kernels
from triage.jobs.builds.edits import working_tree_gaps
from triage.jobs.builds.kept_logs import keep_logs
from triage.jobs.progress import TerminalProgress
from triage.jobs.project.config import find_config, load_config
from triage.jobs.project.project import WORKTREE, Project, driver_errors
from triage.model.bisection import Bisection
from triage.model.document import Gap, Side
from triage.model.errors import TriageError
from triage.report.output_folder import clear_search
from triage.text.counting import count
from triage.text.decoding import printable
from triage_bisect.api.builds import Progress
from triage_bisect.api.revisions import PinnedCommit
from triage_bisect.api.search import TestCommand, open_trial_pool


def bisect(request: Request) -> tuple[Bisection, Path]:
    """Search, and return the bisection with the folder for its reports: by default a new one in the cache."""
    question = request.question()
    with driver_errors():
        project = Project.open(request.build)
        patches = [read_patch(path) for path in request.patches]
        span = _range(project, request)
        folder = request.folder or project.cache.new_report_folder()
        folder.mkdir(parents=True, exist_ok=True)
        asked = _asked(request, question)
        bisection = Bisection(good=span.good, bad=span.bad, question=printable(asked), fix=request.fix)
        bisection.confirmed = False if question is None or request.test is not None else None
        with (
            TerminalProgress() as progress,
            open_trial_pool(
                (span.good, span.bad, asked, project.repository.root),
                project.cache,
                project.settings,
                list_kernels,
                progress,
                jobs=request.jobs,
                scheduler=request.scheduler,
                verbose=project.verbose,
            ) as pool,
        ):
            needs_findings = question is not None and "findings" in question.hidden_by
            observer = Observer(project, pool, _test(project, request), patches, needs_findings)
            dependencies = Dependencies(project.sources, load_config(find_config(request.build.start)).pins)
            if question is None:
                clear_search(folder)
                if pool.jobs > 1:
                    progress.step("--measure builds and runs one commit at a time, on one machine")
                bisect_slowdown(bisection, span, request, observer, dependencies, progress, folder)
            else:
                search = partial(_answer, span, request, dependencies, progress, folder)
                bisection = _by_the_shortest_way(bisection, observer, request, progress, search)
        bisection.add_gaps(dependencies.gaps)
        if request.why and bisection.comparison:
            bisection.explanation = explain_culprit(bisection.comparison, project, request, patches)
    return bisection, folder


def _by_the_shortest_way(
    blank: Bisection,
    observer: Observer,
    request: Request,
    progress: Progress,
    search: Callable[[Bisection, Observer], None],
) -> Bisection:
    """Search by the device code of a few sources if that will do, and by whole builds otherwise."""
    if shortcut.applies(request, observer.project):
        try:
            bisection, device = deepcopy(blank), shortcut.DeviceObserver(observer, request.report.selection)
            search(bisection, device)
        except shortcut.Doubt as doubt:
            progress.step(f"searching by whole builds, because {doubt}")
        else:
            sources = count(len(device.holders), "source")
            note = f"The kernels are in {sources}. The rest was not built; --whole-builds builds it."
            bisection.notes += [note] if device.holders else []
            return bisection
    search(blank, observer)
    return blank


def _answer(
    span: Range,
    request: Request,
    dependencies: Dependencies,
    progress: Progress,
    folder: Path,
    bisection: Bisection,
    observer: Observer,
) -> None:
    """Fill a bisection in with the answer to any question but that of --measure."""
    question = request.question()
    assert question
    clear_search(folder)
    ends = observe_ends(observer, span)
    question.prepare(ends, observer)
    searcher = Search(
        judge=(judge := Judge(request, question, observer, ends, progress)),
        dependencies=dependencies,
        progress=progress,
        jobs=observer.pool.jobs,
        first_parent=request.first_parent,
    )
    for_report = (
        shortcut.HolderObserver(observer) if isinstance(observer, shortcut.DeviceObserver) else observer
    )
    _search(bisection, searcher, span, Conclusion(for_report, ends, request), folder)
    bisection.steps = judge.all_steps()
    bisection.notes[:0] = question.notes() if bisection.culprit or bisection.candidates else []
    bisection.add_gaps(judge.gaps)


def _asked(request: Request, question: Question | None) -> str:
    if question is None:
        return f"`{request.measuring.measure}` gets {'better' if request.fix else 'worse'}"
    return f"each change to a kernel {request.report.selection}".strip() if request.each else str(question)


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


def _test(project: Project, request: Request) -> TestCommand | None:
    timeout = request.test_timeout or project.settings.timeout
    return (
        None if request.test is None else TestCommand(request.test, request.expect, request.repeat, timeout)
    )


def _search(
    bisection: Bisection, searcher: Search, span: Range, conclusion: Conclusion, folder: Path
) -> None:
    request = conclusion.request
    fork = span.repository.common_ancestor(span.good, span.bad) or span.good
    if searcher.judge.question.follows_kernels:
        trace(searcher.judge, structs.replace(span, good=fork), request.report.selection, searcher.jobs)
    if obstacle := _why_not_searchable(searcher.judge, span, fork, request, folder):
        bisection.add_gaps([Gap(obstacle, "kernels")])
    elif not request.each:
        conclusion.write(bisection, searcher.culprit(span), folder)
    else:
        bisection.changes = list(searcher.changes(structs.replace(span, good=fork)))
        bisection.candidates = [commit for change in bisection.changes for commit in change.candidates]
        bisection.subjects = {commit: span.repository.subject(commit) for commit in bisection.candidates}
        bisection.add_gaps(list(_untested_commits(searcher.judge, span, fork)))


def _untested_commits(judge: Judge, span: Range, fork: str) -> Iterator[Gap]:
    """--each builds no commit between two that have the same kernels."""
    commits = span.repository.git("rev-list", f"{fork}..{span.bad}").split()
    if untested := [commit for commit in commits if PinnedCommit(commit) not in judge.steps]:
        yield Gap(
            f"{len(untested):,} of {len(commits):,} commits were not tested, so a change that a later commit "
            "reverts may be missing from this list",
            "detail",
        )


def _why_not_searchable(judge: Judge, span: Range, fork: str, request: Request, folder: Path) -> str | None:
    """Return why there is nothing to search for between GOOD and BAD, or None if there is."""
    verdicts = judge.verdicts(span, [span.good, span.bad])
    good, bad = (judge.steps[PinnedCommit(commit)] for commit in (span.good, span.bad))
    for name, step, seen in (("GOOD", good, judge.ends.good), ("BAD", bad, judge.ends.bad)):
        if step.verdict == "skip":
            side = Side(label=name)
            keep_logs(seen.built, side, folder, "old" if name == "GOOD" else "new")
            return f"{name} ({step.commit[:12]}) cannot be judged: {step.reason}\nIts build log: {side.log}"
    ends = judge.ends
    if shared := judge.blocking(list(working_tree_gaps(ends.good.built, ends.bad.built))):
        return shared[0].message
    if obstacle := judge.question.obstacle():
        return obstacle
    if good.verdict == bad.verdict:
        return (
            f"GOOD and BAD give the same result, so there is nothing to bisect. GOOD: {good.reason}. "
            f"BAD: {bad.reason}"
            + ("\nIf the test is flaky, run it more often with --repeat." if request.test else "")
        )
    if verdicts == ["bad", "good"]:
        advice = "leave out --fix" if request.fix else "look for the fix with --fix"
        return f"the ends are the other way round; {advice}. GOOD: {good.reason}. BAD: {bad.reason}"
    if fork != span.good and (at_fork := judge.verdicts(span, [fork])[0]) != "good":
        if at_fork == "bad" and judge.question.relative:
            if judge.question.answer(ends.bad, judge.observation(span, fork), ends).holds:
                return None
        elif at_fork == "skip" and not judge.question.relative:
            return None
        reason = judge.steps[PinnedCommit(fork)].reason
        return f"GOOD is no ancestor of BAD, and their merge base {fork[:12]} is not good: {reason}"
    return None
