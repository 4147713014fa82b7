"""What a search found, as the report tells it."""

from pathlib import Path

from msgspec import structs

from triage.compare.snapshots import Options
from triage.jobs.bisect.hunt import Found
from triage.jobs.bisect.judge import Judge
from triage.jobs.bisect.kernel_questions import followed
from triage.jobs.bisect.observation import Observation
from triage.jobs.bisect.request import Request
from triage.jobs.compare import compare_built
from triage.jobs.kept_logs import TEST_LOG, keep_log
from triage.model.bisection import Bisection, Submodule
from triage.model.comparison import Comparison
from triage.redaction.documents import redacted
from triage.redaction.process import redactor
from triage.report.output_folder import INSIDE, clear_search
from triage.report.save import save
from triage_bisect.git import printable


def clear(folder: Path) -> None:
    """Removes an earlier run's diffs, logs and inner report, which would pass for this search's."""
    clear_search(folder)


def conclude(bisection: Bisection, found: Found, judge: Judge, request: Request, folder: Path) -> None:
    repository = found.span.repository
    if not (found.culprit and found.parent):
        bisection.candidates = found.candidates
        bisection.subjects = {commit: repository.subject(commit) for commit in found.candidates}
        return
    bisection.culprit, bisection.subject = found.culprit, repository.subject(found.culprit)
    bisection.comparison, options = _against_parent(found, judge, request, folder)
    bisection.reproduce = list(map(printable, _reproduction(found.parent, found.culprit, request, options)))
    if found.inside:
        bisection.submodule = _submodule(found.inside, judge, request, folder / INSIDE)


def _submodule(found: Found, judge: Judge, request: Request, folder: Path) -> Submodule:
    submodule = Submodule(path=printable(found.span.path or ""), culprit=found.culprit)
    if not found.culprit:
        submodule.candidates = found.candidates
        return submodule
    submodule.subject = found.span.repository.subject(found.culprit)
    if comparison := _against_parent(found, judge, request, folder)[0]:
        comparison.output = submodule.output = printable(str(folder))
        save(redacted(redactor(), comparison), folder)
    if found.inside:
        submodule.submodule = _submodule(found.inside, judge, request, folder / INSIDE)
    return submodule


def _against_parent(
    found: Found, judge: Judge, request: Request, folder: Path
) -> tuple[Comparison | None, Options]:
    assert found.parent and found.culprit
    old, new = judge.observe(found.span, [found.parent, found.culprit])
    if not (isinstance(old, Observation) and isinstance(new, Observation)):
        return None, request.report
    selection = request.report.selection
    if not any(selection.keeps(kernel) for side in (old, new) for kernel in side.snapshot.kernels):
        selection = followed(selection, judge.ends, old, new)
    options = structs.replace(request.report, selection=selection, folder=folder)
    folder.mkdir(parents=True, exist_ok=True)
    comparison = compare_built(old.built, new.built, options, not request.no_ir)
    for seen, name in ((old, "old"), (new, "new")):
        if output := "".join(f"{run.tail}\n[the test {run.outcome}]\n" for run in seen.runs):
            keep_log(folder, name, TEST_LOG, output.encode())
    return comparison, options


def _reproduction(parent: str, culprit: str, request: Request, options: Options) -> list[str]:
    """`compare` can neither patch nor test, so those take a bisection of the one commit."""
    selection = options.selection
    narrowed = [] if selection.kernel is None else ["--kernel", selection.kernel]
    narrowed += [word for target in selection.targets for word in ("--target", target)]
    arguments = [parent[:12], culprit[:12], *narrowed, *request.build_arguments]
    if request.test is not None or request.patches:
        return ["triage", "bisect", *arguments, "--first-parent", *request.question_arguments]
    return ["triage", "compare", *arguments]
