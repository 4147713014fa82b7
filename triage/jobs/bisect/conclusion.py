"""Writes what a search found into its report."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct, structs

from triage.compare.snapshots import Options
from triage.jobs.bisect.job import Job
from triage.jobs.bisect.observation import Observation, Observer
from triage.jobs.bisect.questions.kernels import with_renamed_kernels
from triage.jobs.bisect.questions.question import Endpoints
from triage.jobs.bisect.request import Request
from triage.jobs.bisect.search import SearchResult
from triage.jobs.builds.kept_logs import TEST_LOG, keep_log
from triage.jobs.compare import compare_built
from triage.jobs.next_command import worst_kernel
from triage.model.bisection import Bisection, Submodule
from triage.model.comparison import Comparison
from triage.redaction.documents import redacted
from triage.redaction.process import redactor
from triage.report.output_folder import INSIDE
from triage.report.save import save
from triage.report.wording import comparisons
from triage.text.decoding import printable
from triage_bisect.api.search import TestRun

RUNS_LOGGED = 10


class Conclusion(Struct, frozen=True):
    """Compares a culprit with its parent."""

    job: Job
    observer: Observer
    ends: Endpoints

    def write(self, bisection: Bisection, found: SearchResult) -> None:
        """Fill a bisection in with the culprit and its comparison with its parent, or with the candidates."""
        repository, folder = found.span.repository, self.job.folder
        bisection.confirmed = found.confirmed
        if not (found.culprit and found.parent):
            bisection.candidates, bisection.doubt = found.candidates, found.doubt
            bisection.subjects = {commit: repository.subject(commit) for commit in found.candidates}
            return
        bisection.culprit, bisection.subject = found.culprit, repository.subject(found.culprit)
        bisection.comparison, options = self._against_parent(found, folder)
        bisection.changes_kernels = _changes_kernels(bisection.comparison)
        if bisection.changes_kernels is False and found.confirmed:
            which = f"no kernel that {options.selection} selects" if options.selection else "no kernel"
            bisection.notes.append(f"This commit changes {which}, so look at its host code or its data.")
        commits = [found.parent[:12], found.culprit[:12]]
        bisection.reproduce = list(map(printable, _reproduction(commits, self.job.request, options)))
        why = self._why_arguments(bisection.comparison, options)
        next_command = ["why", *commits, *why] if why else ["attach", str(folder)]
        bisection.next_command = list(map(printable, ["triage", *next_command]))
        if found.inside:
            bisection.submodule = self._submodule(found.inside, folder / INSIDE)
        self._add_patch(bisection, found)

    def _why_arguments(self, against_parent: Comparison | None, options: Options) -> list[str]:
        """Return the arguments that put the same question to `triage why`, if that can tell more."""
        request = self.job.request
        if against_parent is None or request.why or request.patches or request.finding is not None:
            return []
        if request.test is not None:
            # `why` takes each run at its word, and explains only a failure.
            if request.fix or any(len(seen.outcomes) > 1 for seen in (self.ends.good, self.ends.bad)):
                return []
            timeout = ["--test-timeout", f"{request.test_timeout:g}"] if request.test_timeout else []
            question = ["--test", request.test, *timeout]
        elif (question := worst_kernel(against_parent)) and request.when_for_why:
            question = [*_selecting(options), "--when", request.when_for_why]
        return question and [*question, *request.build_arguments]

    def _add_patch(self, bisection: Bisection, found: SearchResult) -> None:
        """Add the innermost culprit's patch. The files that the changed kernels read come first."""
        while found.inside and found.inside.culprit:
            found = found.inside
        if not (sides := self._parent_and_culprit(found)):
            return
        difference = sides[1].built.edits_since(sides[0].built)
        relevant = [edit.path for edit in bisection.comparison.source_changes] if bisection.comparison else []
        paths = [path for path in relevant if path in difference.paths]
        paths += sorted(difference.paths.difference(relevant))
        bisection.patch, bisection.more_patch_files = difference.first_edits(paths)

    def _submodule(self, found: SearchResult, folder: Path) -> Submodule:
        submodule = Submodule(path=printable(found.span.path or ""), culprit=found.culprit)
        if not found.culprit:
            submodule.candidates = found.candidates
            return submodule
        submodule.subject = found.span.repository.subject(found.culprit)
        if comparison := self._against_parent(found, folder)[0]:
            comparison.output = submodule.output = printable(str(folder))
            save(redacted(redactor(), comparison), folder)
        if found.inside:
            submodule.submodule = self._submodule(found.inside, folder / INSIDE)
        return submodule

    def _parent_and_culprit(self, found: SearchResult) -> tuple[Observation, Observation] | None:
        assert found.parent and found.culprit
        old, new = self.observer.observe(found.span.labels([found.parent, found.culprit]))
        return None if isinstance(old, str) or isinstance(new, str) else (old, new)

    def _against_parent(self, found: SearchResult, folder: Path) -> tuple[Comparison | None, Options]:
        if not (sides := self._parent_and_culprit(found)):
            return None, self.job.request.report
        old, new = sides
        selection = self.job.request.report.selection
        if not any(selection.keeps(kernel) for side in (old, new) for kernel in side.snapshot.kernels):
            selection = with_renamed_kernels(selection, self.ends, old, new)
        options = structs.replace(self.job.request.report, selection=selection)
        folder.mkdir(parents=True, exist_ok=True)
        comparison = compare_built(old.built, new.built, options, not self.job.request.no_ir, folder)
        for seen, name in ((old, "old"), (new, "new")):
            if output := _test_log(seen.runs):
                keep_log(folder, name, TEST_LOG, output.encode())
        return comparison, options


def _changes_kernels(comparison: Comparison | None) -> bool | None:
    if comparison is None:
        return None
    if comparison.outside_kernels or comparisons.kernel_total(comparison) > comparison.summary.unchanged:
        return True
    return False if comparison.complete and comparison.summary.unchanged else None


def _test_log(runs: Sequence[TestRun]) -> str:
    """Return the output of a few runs that differ, the failures first."""
    texts = (
        f"{run.tail}\n[the test {run.description}]\n" for run in sorted(runs, key=lambda run: not run.failed)
    )
    return "".join(list(dict.fromkeys(texts))[:RUNS_LOGGED])


def _selecting(options: Options) -> list[str]:
    selection = options.selection
    kernel = [] if selection.kernel is None else ["--kernel", selection.kernel]
    return [*kernel, *(word for target in selection.targets for word in ("--target", target))]


def _reproduction(commits: list[str], request: Request, options: Options) -> list[str]:
    """Return the command that shows the culprit's effect. Only `bisect` can apply patches and run tests."""
    arguments = [*commits, *_selecting(options), *request.build_arguments, *request.measure_arguments]
    if request.test is not None or request.patches:
        return ["triage", "bisect", *arguments, "--first-parent", *request.question_arguments]
    return ["triage", "compare", *arguments]
