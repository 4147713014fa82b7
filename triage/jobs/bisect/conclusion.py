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
from triage.jobs.kept_logs import TEST_LOG
from triage.model.bisection import Bisection, Submodule
from triage.model.comparison import Comparison
from triage.report.save import FILES, save
from triage_bisect.folders import remove
from triage_bisect.git import printable

INSIDE = "inside"


def clear(folder: Path) -> None:
    """Removes an earlier search's inner report, which would pass for this one's."""
    inside = folder / INSIDE
    if inside.is_symlink() or all((inside / name).is_file() for name in FILES.values()):
        remove(inside)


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
        save(comparison, folder)
    if found.inside:
        clear(folder)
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
            (folder / "logs" / name / TEST_LOG).write_text(output, encoding="utf-8")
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
