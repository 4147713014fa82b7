"""`triage build`: writes a build as a zip, and reads one back."""

from pathlib import Path

import msgspec
from msgspec import Struct, structs

from triage.containers import walk
from triage.containers.archives import ZIP
from triage.containers.blob import Blob, File
from triage.containers.member import Member
from triage.jobs.artifacts import inspect
from triage.jobs.built import Built
from triage.jobs.config import load_ignores
from triage.jobs.contents import Contents
from triage.jobs.ir import IrIndex
from triage.jobs.progress import TerminalProgress
from triage.jobs.project import BuildOptions, Project, driver_errors
from triage.model.document import Gap, Side, printable
from triage.model.errors import Unreadable
from triage.model.kernel import Snapshot
from triage_bisect.archive import write_archive
from triage_bisect.builder import Builder
from triage_bisect.manifest import FORMAT_VERSION, MANIFEST_FILE, Manifest
from triage_bisect.source import Edit, Source

FILE_LIST = "sources.json"  # tells a file that was renamed from one whose warnings were fixed
NO_IR = "it was saved with --no-ir"


class _Version(Struct):
    format: int


def files_of(source: Source) -> frozenset[str]:
    files: set[str] = set()
    for prefix, part in source.walk():
        deleted = {edit.path for edit in part.edits if edit == Edit(path=edit.path)}
        tracked = {entry.path for entry in part.repository.entries(part.commit)}
        paths = (tracked | {edit.path for edit in part.edits}) - deleted
        files.update(prefix + printable(path) for path in paths)
    return frozenset(files)


def save_build(revision: str, path: Path, options: BuildOptions, with_ir: bool) -> Snapshot:
    """A failed build is saved too, for its log; the snapshot's gaps tell."""
    with driver_errors():
        project = Project.open(options)
        order = project.order(revision, project.source(revision))
        with TerminalProgress() as progress, Builder(project.cache, inspect, progress) as builder:
            built = Built(project, builder, order)
            snapshot = built.snapshot()
            failures = built.add_ir(snapshot, snapshot.kernels, attach=False) if with_ir else [NO_IR]
            manifest = structs.replace(built.manifest, replay_failures=failures)
            listing = {FILE_LIST: msgspec.json.encode(sorted(files_of(order.source)))}
            write_archive(path, manifest, built.files(with_ir) | listing, order.environment)
    snapshot.gaps += [Gap(f"no IR: {failure}", "detail") for failure in failures if with_ir]
    return snapshot


def read_saved(path: Path) -> Snapshot:
    try:
        files = _files(path)
        contents = Contents(_manifest(files), files)
        snapshot = contents.snapshot(load_ignores())
        snapshot.failed = bool(contents.manifest.failure)
        snapshot.files = _file_list(files)
        index = IrIndex(contents)
        snapshot.kernels = index.attached(snapshot.kernels, index.needed(snapshot.kernels))
    except Unreadable as error:
        label = printable(str(path))
        return Snapshot(gaps=[walk.gap(label, error)], side=Side(label=label))
    snapshot.gaps += [Gap(f"no IR: {failure}", "detail") for failure in contents.manifest.replay_failures]
    return snapshot


def _files(path: Path) -> dict[str, Blob]:
    files = {}
    for member in walk.files(path) if path.is_dir() else ZIP.members(Member("", File(path))):
        if isinstance(member, Gap):
            raise Unreadable(member.message)
        files[member.origin.removeprefix("!")] = member.blob
    return files


def _file_list(files: dict[str, Blob]) -> frozenset[str]:
    try:
        return msgspec.json.decode(
            files[FILE_LIST].read() if FILE_LIST in files else b"[]", type=frozenset[str]
        )
    except ValueError as error:
        raise Unreadable("the saved build's list of source files is damaged") from error


def _manifest(files: dict[str, Blob]) -> Manifest:
    if MANIFEST_FILE not in files:
        raise Unreadable("the saved build has lost its manifest")
    text = files[MANIFEST_FILE].read()
    try:
        version = msgspec.json.decode(text, type=_Version).format
        if version > FORMAT_VERSION:
            raise Unreadable(f"a newer triage saved this build (format {version}); upgrade to read it")
        return msgspec.json.decode(text, type=Manifest)
    except (ValueError, RecursionError) as error:
        raise Unreadable(f"the saved build's manifest is damaged: {error}") from error
