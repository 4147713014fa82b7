"""Guesses, without building them, which commits change device code."""

from collections.abc import Sequence
from pathlib import PurePosixPath

from triage.jobs.bisect.job import Range
from triage.jobs.builds.gpu_sources import gpu_code
from triage.jobs.builds.revision import BuiltRevision
from triage_bisect.api.revisions import SourceFiles


def device_commits(span: Range, line: Sequence[str], bad: BuiltRevision) -> set[str]:
    """Return the commits of a line that edit GPU code, or a file that a device compile of BAD read."""
    prefix = f"{span.path}/" if span.path else ""
    log = span.repository.edited_files("-m", "--first-parent", f"{line[0]}..{line[-1]}", "--")
    edited = {commit: {prefix + name for name in names} for commit, _, names in log}
    paths = set().union(*(edited.get(commit, ()) for commit in line))
    files, units = SourceFiles(bad.spec.source), bad.manifest.units
    device = {
        path for path, readers in bad.build.details.readers.items() if any(units[i].targets for i in readers)
    }
    device |= {path for path, _ in gpu_code(files, filter(files.has, sorted(paths - device)))}
    # git lists a submodule as one path, which is a folder above its files.
    device |= {str(folder) for path in device for folder in PurePosixPath(path).parents}
    return {commit for commit in line if not device.isdisjoint(edited.get(commit, ()))}
