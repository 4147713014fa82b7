"""Runs a bisection with --measure."""

from collections.abc import Sequence

from triage.jobs.benchmark import Benchmark
from triage.jobs.bisect.conclusion import Conclusion
from triage.jobs.bisect.job import Job
from triage.jobs.bisect.observation import Observation, Observer
from triage.jobs.bisect.slowdown_search import Found, HistorySearch
from triage.jobs.builds.edits import working_tree_gaps
from triage.measure.estimate import Estimate
from triage.measure.sampler import Unmeasurable
from triage.measure.slowdowns import shortfall
from triage.model.bisection import Bisection
from triage.model.document import Gap
from triage.model.measurement import Measurement, Slowdown
from triage.report.wording import measurements
from triage.text.decoding import printable
from triage_bisect.api.revisions import PinnedCommit


def bisect_slowdown(job: Job, bisection: Bisection, observer: Observer) -> None:
    """Search for the commits that changed the number of --measure, and fill the bisection in."""
    # Whatever GOOD has and BAD lacks is no commit's fault, so the search starts where they forked.
    span, request = job.span.from_merge_base(), job.request
    if span.good != bisection.good:
        bisection.notes.append(
            f"GOOD is no ancestor of BAD, so their merge base {span.good[:12]} stands in for it."
        )
    good, bad = span.point(span.good), span.point(span.bad)
    search = HistorySearch(job, observer)
    benchmark = search.benchmark
    try:
        whole = search.compare_ends(span)
    except Unmeasurable as error:
        name, commit = ("GOOD", span.good) if error.commit == good else ("BAD", span.bad)
        search.note_end(span, commit, "skip", str(error))
        bisection.steps = search.steps()
        [seen], reason = observer.observe(span.labels([commit])), str(error)
        if isinstance(seen, Observation) and seen.failure:
            reason = f"{seen.failure}\n{job.keep_log_of_end(name, seen)}"
        bisection.add_gaps([Gap(f"{name} ({commit[:12]}) cannot be measured: {reason}", "kernels")])
        return
    bisection.measurement = benchmark.measurement(good, bad, whole)
    if not whole.is_worse:
        for commit in (span.good, span.bad):
            is_worse = whole.is_better and commit == span.good
            search.note_end(span, commit, "bad" if is_worse else "good")
        bisection.steps = search.steps()
        bisection.add_gaps([Gap(_why_no_search(bisection.measurement, request.fix), "kernels")])
        return
    job.progress.step(f"GOOD to BAD: {measurements.summary(bisection.measurement)}")
    ends = span.observe_ends(observer)
    for gap in working_tree_gaps(ends.good.built, ends.bad.built):
        job.note_gap(gap.message)
    found = search.search(span, whole, ends.bad.built)
    if (with_later_rounds := benchmark.sampler.change(good, bad)).is_worse or not found:
        whole = with_later_rounds
    bisection.measurement, bisection.steps = benchmark.measurement(good, bad, whole), search.steps()
    if not found:
        bisection.add_gaps([Gap(_why_no_search(bisection.measurement, request.fix), "kernels")])
        return
    bisection.slowdowns = _slowdowns(found, whole, 1, benchmark)
    Conclusion(job, observer, ends).write(bisection, max(found, key=lambda each: each.size).result)
    bisection.notes += [*search.notes, *_notes(bisection, found, whole)]


def _why_no_search(measurement: Measurement, fix: bool) -> str:
    if measurement.effect == "none":
        return (
            "GOOD and BAD do not differ by more than the noise, so there is nothing to bisect. "
            + measurements.sensitivity(measurement)
        )
    advice = "leave out --fix" if fix else "look for the improvement with --fix"
    if not measurement.unit and not measurement.higher_is_better:
        advice += ", or pass --higher-is-better if the number is a rate"
    return f"the ends are the other way round, since the newer one is {measurement.effect}; {advice}"


def _slowdowns(
    found: Sequence[Found], whole: Estimate, share: float, benchmark: Benchmark[PinnedCommit]
) -> list[Slowdown]:
    """Return the steps with their shares. Unless something is clearly missing, they add up to `share`."""
    total = sum(each.size for each in found) + max(0, shortfall(whole, [each.change for each in found]))
    slowdowns = []
    for each in found:
        result, own_share = each.result, share * each.size / total
        change, interval = benchmark.change_of(each.change)
        slowdown = Slowdown(
            commit=result.culprit,
            subject=result.span.repository.subject(result.culprit) if result.culprit else "",
            path=result.span.path and printable(result.span.path),
            candidates=[] if result.culprit else result.candidates,
            change=change,
            interval=interval,
            share=own_share,
            confirmed=bool(result.confirmed),
        )
        slowdown.inside = _slowdowns(each.inside, each.change, own_share, benchmark) if each.inside else []
        slowdowns.append(slowdown)
    return slowdowns


def _notes(bisection: Bisection, found: Sequence[Found], whole: Estimate) -> list[str]:
    notes = []
    if bisection.doubt == "noise":
        notes.append(
            "The ends differ, but fresh runs pinned the largest part of that on no single commit. It may "
            "be spread over many commits, or need more runs (--max-runs) or a quieter machine."
        )
    if (missing := 1 - sum(each.share for each in bisection.slowdowns)) > 0.01:
        notes.append(f"About {missing:.0%} of the change was not traced to any commit.")
    if max(each.change.low for each in found) > whole.high:
        notes.append("Other commits undid a part of this, since GOOD and BAD differ by less.")
    return notes
