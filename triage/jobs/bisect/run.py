"""Runs a bisection from start to end."""

from collections.abc import Iterator
from copy import deepcopy
from pathlib import Path

from triage.jobs.bisect import shortcut
from triage.jobs.bisect.conclusion import Conclusion
from triage.jobs.bisect.explanation import explain_culprit
from triage.jobs.bisect.job import Job, Range
from triage.jobs.bisect.judge import Judge
from triage.jobs.bisect.kernel_renames import follow_renames
from triage.jobs.bisect.observation import Observer
from triage.jobs.bisect.questions.question import Question
from triage.jobs.bisect.request import Request, read_patch
from triage.jobs.bisect.search import Search
from triage.jobs.bisect.slowdown import bisect_slowdown
from triage.jobs.builds.artifacts import list_kernels
from triage.jobs.builds.edits import working_tree_gaps
from triage.jobs.progress import TerminalProgress
from triage.jobs.project.project import WORKTREE, Project, driver_errors
from triage.model.bisection import Bisection
from triage.model.document import Gap
from triage.model.errors import TriageError
from triage.report.output_folder import clear_search
from triage.text.counting import count
from triage.text.decoding import printable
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
            observer = Observer(project, pool, patches, _test(project, request), needs_findings)
            job = Job(request, project, span, progress, folder)
            if question is None:
                clear_search(folder)
                if pool.jobs > 1:
                    progress.step("--measure builds and runs one commit at a time, on one machine")
                bisect_slowdown(job, bisection, observer)
            elif shortcut.applies(request, project) and (quick := _by_shortcut(job, bisection, observer)):
                bisection = quick
            else:
                _answer(job, bisection, observer)
        bisection.add_gaps(job.gaps)
        if request.why and bisection.comparison:
            bisection.explanation = explain_culprit(bisection.comparison, project, request, patches)
    return bisection, folder


def _by_shortcut(job: Job, blank: Bisection, observer: Observer) -> Bisection | None:
    """Search by the device code of a few sources. Return None if it takes whole builds after all."""
    bisection, device = deepcopy(blank), shortcut.DeviceObserver(observer, job.request.report.selection)
    try:
        _answer(job, bisection, device)
    except shortcut.Doubt as doubt:
        job.progress.step(f"searching by whole builds, because {doubt}")
        return None
    if device.holders:
        sources = count(len(device.holders), "source")
        note = f"The kernels are in {sources}. The rest was not built; --whole-builds builds it."
        bisection.notes.append(note)
    return bisection


def _answer(job: Job, bisection: Bisection, observer: Observer) -> None:
    """Fill a bisection in with the answer to any question but that of --measure."""
    request, span, forked = job.request, job.span, job.span.from_merge_base()
    question = request.question()
    assert question
    clear_search(job.folder)
    ends = span.observe_ends(observer)
    question.prepare(ends, observer)
    judge = Judge(job, question, observer, ends)
    search = Search(job, judge, observer.pool.jobs)
    if question.follows_kernels:
        follow_renames(judge, forked, request.report.selection, search.jobs)
    if obstacle := _why_not_searchable(job, judge, forked.good):
        bisection.add_gaps([Gap(obstacle, "kernels")])
    elif not request.each:
        found = search.culprit(span)
        if isinstance(observer, shortcut.DeviceObserver):
            observer = shortcut.HolderObserver(observer)
        Conclusion(job, observer, ends).write(bisection, found)
    else:
        bisection.changes = list(search.changes(forked))
        bisection.candidates = [commit for change in bisection.changes for commit in change.candidates]
        bisection.subjects = {commit: span.repository.subject(commit) for commit in bisection.candidates}
        bisection.add_gaps(list(_untested_commits(judge, forked)))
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
    if request.test is None:
        return None
    return TestCommand(request.test, request.expect, request.repeat, timeout)


def _untested_commits(judge: Judge, span: Range) -> Iterator[Gap]:
    """--each builds no commit between two that have the same kernels."""
    commits = span.repository.git("rev-list", f"{span.good}..{span.bad}").split()
    if untested := [commit for commit in commits if PinnedCommit(commit) not in judge.steps]:
        yield Gap(
            f"{len(untested):,} of {len(commits):,} commits were not tested, so a change that a later commit "
            "reverts may be missing from this list",
            "detail",
        )


def _why_not_searchable(job: Job, judge: Judge, fork: str) -> str | None:
    """Return why there is nothing to search for between GOOD and BAD, or None if there is."""
    span, request, ends = job.span, job.request, judge.ends
    verdicts = judge.verdicts(span, [span.good, span.bad])
    good, bad = (judge.steps[PinnedCommit(commit)] for commit in (span.good, span.bad))
    for name, step, seen in (("GOOD", good, ends.good), ("BAD", bad, ends.bad)):
        if step.verdict == "skip":
            log = job.keep_log_of_end(name, seen)
            return f"{name} ({step.commit[:12]}) cannot be judged: {step.reason}\n{log}"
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
