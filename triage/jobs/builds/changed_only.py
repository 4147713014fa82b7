"""`compare --changed-only`: builds of two sides that leave out the sources which are identical in both."""

from collections.abc import Callable
from typing import NamedTuple

from triage.compare.selection import Selection
from triage.jobs.builds.revision import BuiltRevision
from triage.model.comparison import Comparison
from triage_bisect.api.builds import BuildSpec, Settings, Shortcut, SurveyedSource


class Builds(NamedTuple):
    """The two sides, and what they leave out."""

    old: BuiltRevision
    new: BuiltRevision
    left_out: list[SurveyedSource] = []
    why_whole: str | None = None  # why they leave nothing out, if a shortcut was asked for and not taken


def obstacle(settings: Settings) -> str | None:
    """Return why the settings rule out a partial build, if they do."""
    if settings.build is not None:
        return "the compiles of a --build command cannot be known before it runs"
    if settings.run or settings.artifacts or settings.follows_python:
        return "--run, --artifacts, --recipe and --hook need the whole build"
    return None


def build_changed(build: Callable[[BuildSpec], BuiltRevision], old: BuildSpec, new: BuildSpec) -> Builds:
    """Build both sides without their identical sources, or whole where anything is in doubt."""

    def whole(reason: str | None) -> Builds:
        return Builds(build(old), build(new), why_whole=reason)

    if reason := obstacle(new.settings):
        return whole(reason)
    # The new side is surveyed first so that it is built last, and its checkout is still there for its IR.
    surveyed = build(new.varied(new.label, shortcut=Shortcut(outputs=())))
    if not (after := surveyed.build.details.survey):
        return whole(surveyed.build.details.why_whole)
    first = build(old.varied(old.label, shortcut=Shortcut(leave_out=after.digests)))
    if not (before := first.build.details.survey):
        return whole(first.build.details.why_whole)
    if before.linked != after.linked:
        return whole("the two sides link different libraries, which may hold kernels")
    shared = set(before.digests) & set(after.digests)
    if all(source.digest in shared for source in after.sources):
        second = surveyed
    else:
        second = build(new.varied(new.label, shortcut=Shortcut(leave_out=before.digests)))
    again = second.build.details.survey
    if not second.manifest.failure and (not again or set(again.digests) & set(before.digests) != shared):
        return whole("the project generates other files each time that it is built")
    left_out = [source for source in after.sources if source.digest in shared]
    first.is_partial = second.is_partial = any(source.targets for source in left_out)
    return Builds(first, second, left_out)


def doubt_about(comparison: Comparison, builds: Builds, selection: Selection) -> str | None:
    """Return why the sources that were left out could change what a comparison of the others says."""
    if not builds.left_out:
        return None
    summary, root = comparison.summary, builds.new.manifest.root
    if selection and not (comparison.kernels or summary.unchanged):
        return f"no source that differs has a kernel that matches {selection}"
    shared = {path for source in builds.left_out for path in source.files}
    for finding in comparison.findings:
        is_own = finding.file and not finding.file.startswith("/")
        may_be_shared = not is_own or {f"{root}/src/{finding.file}", f"{root}/{finding.file}"} & shared
        if finding.status in ("new", "fixed") and finding.severity == "warning" and may_be_shared:
            return f"a source that is identical may have the warning in {finding.file or 'the log'} too"
    return None
