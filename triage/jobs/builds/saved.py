"""`triage build`: writes a build as a zip, and reads one back."""

import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import Struct, structs

from triage.containers import walk
from triage.containers.blob import Blob, Bytes, File
from triage.containers.formats.archives import ZIP
from triage.containers.member import Member
from triage.jobs.builds.contents import Contents
from triage.jobs.builds.edits import coverage_of
from triage.jobs.builds.ir import IrIndex, gaps_in_ir
from triage.jobs.builds.recognition import is_build
from triage.jobs.builds.revision import BuiltRevision, new_builder
from triage.jobs.progress import TerminalProgress
from triage.jobs.project.config import load_ignores
from triage.jobs.project.project import BuildOptions, Project, driver_errors
from triage.model.coverage import Coverage
from triage.model.document import Gap, Side, unreadable_gap
from triage.model.errors import Unreadable
from triage.model.finding import Findings
from triage.model.kernel import Snapshot
from triage.redaction import artifacts
from triage.redaction.documents import redacted
from triage.redaction.process import redactor
from triage.text.decoding import printable
from triage.writing.record import refusal
from triage.writing.whole_files import replacing
from triage_bisect.api.builds import AUDIT_LOG, BUILD_LOG, FORMAT_VERSION, MANIFEST_FILE, RUN_LOG, Manifest

FILE_LIST = "sources.json"  # tells a file that was renamed from one whose warnings were fixed
COVERAGE = "coverage.json"  # tells an edit that the build never read from one that changed nothing
FINDINGS = "findings.json"  # only where the redacted logs would not give the same findings
NO_IR = "it was saved with --no-ir"
Stored = TypeVar("Stored")


class _Version(Struct):
    format: int


class _SavedContents(Contents):
    def _findings(self) -> Findings:
        return _decoded(self.files, FINDINGS, Findings) or super()._findings()


def check_replaceable(path: Path) -> None:
    """Raise TriageError if the path holds anything but a build as triage saved it."""
    if path.is_symlink():
        raise refusal(path, "it is a link")
    if not path.is_file() or not path.stat().st_size:
        return
    try:
        with zipfile.ZipFile(path) as archive:
            is_ours = is_build(path) and archive.namelist()[-1] == FILE_LIST  # nothing was added after it
    except zipfile.BadZipFile:
        is_ours = False
    if not is_ours:
        raise refusal(path)


def _redacted_manifest(manifest: Manifest) -> Manifest:
    """Paths, targets and symbols stay as they are, since they tie the parts of a saved build together."""
    units = [
        structs.replace(
            shown, folder=unit.folder, source=unit.source, output=unit.output, symbols=unit.symbols
        )
        for unit in manifest.units
        for shown in [redacted(redactor(), structs.replace(unit, symbols=None))]
    ]
    kept = ("root", "artifacts", "arch", "spellings", "scopes", "recipes", "missing_submodules")
    shown = redacted(redactor(), structs.replace(manifest, units=[]))
    return structs.replace(shown, units=units, **{name: getattr(manifest, name) for name in kept})


def _redacted_logs(manifest: Manifest, files: Mapping[str, Path | bytes]) -> dict[str, bytes]:
    """The logs without secrets. If that alters their findings, the original ones are stored too."""
    present = {name: files[name] for name in (BUILD_LOG, RUN_LOG, AUDIT_LOG) if name in files}
    logs = {name: log if isinstance(log, bytes) else log.read_bytes() for name, log in present.items()}
    shown = {name: redactor().log(log) for name, log in logs.items()}
    if shown != logs:
        before, after = (
            _SavedContents(manifest, {name: Bytes(log) for name, log in each.items()})._findings()
            for each in (logs, shown)
        )
        if before != after:
            shown[FINDINGS] = msgspec.json.encode(redacted(redactor(), before))
    return shown


def _write(path: Path, manifest: Manifest, files: Mapping[str, Path | bytes], snapshot: Snapshot) -> None:
    names = "\n".join([manifest.commit, manifest.root, *(kernel.symbol for kernel in snapshot.kernels)])
    secrets = [value for value in redactor().unmistakable_values() if value not in names]
    logs = _redacted_logs(manifest, files)
    check_replaceable(path)  # again, since the build may have taken hours
    with (
        replacing(path) as output,
        zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive,
    ):
        # The manifest comes first, so that a saved build is known by its first bytes.
        shown = msgspec.json.encode(_redacted_manifest(manifest))
        archive.writestr(MANIFEST_FILE, artifacts.masked(shown, secrets))
        for name, file in [*logs.items(), *(item for item in files.items() if item[0] not in logs)]:
            shown_name = artifacts.masked(name.encode(), secrets).decode()
            if isinstance(file, bytes):
                archive.writestr(shown_name, file if name in logs else artifacts.masked(file, secrets))
            elif secrets and artifacts.holds_any(file, secrets):
                archive.writestr(shown_name, artifacts.masked(file.read_bytes(), secrets))
            else:
                archive.write(file, shown_name)


def save_build(revision: str, path: Path, options: BuildOptions, with_ir: bool) -> Snapshot:
    """Build a revision and write it as a zip. A failed build is saved too, for its log."""
    with driver_errors():
        project = Project.open(options)
        spec = project.spec(revision, project.source(revision))
        with TerminalProgress() as progress, new_builder(project, progress) as builder:
            built = BuiltRevision.build_now(project, builder, spec)
            built.audit_nodiscard()
            snapshot = built.snapshot()
            failures = built.make_ir(snapshot.kernels) if with_ir else [NO_IR]
            manifest = structs.replace(built.manifest, replay_failures=failures)
            listing = {
                COVERAGE: msgspec.json.encode(coverage_of(built)),
                FILE_LIST: msgspec.json.encode(sorted(built.build.details.files)),
            }
            _write(path, manifest, built.files(with_ir) | listing, snapshot)
    snapshot.gaps += gaps_in_ir(failures if with_ir else ())
    return snapshot


def read_saved(path: Path) -> Snapshot:
    """Read a build that `triage build` saved. Damage becomes a gap."""
    try:
        files = _files(path)
        contents = _SavedContents(_manifest(files), files)
        snapshot = contents.snapshot(load_ignores())
        snapshot.files = _decoded(files, FILE_LIST, frozenset[str]) or frozenset()
        snapshot.coverage = _decoded(files, COVERAGE, Coverage)
        snapshot.kernels = list(map(IrIndex(contents).with_ir, snapshot.kernels))
    except Unreadable as error:
        label = printable(str(path))
        return Snapshot(gaps=[unreadable_gap(label, error)], side=Side(label=label))
    snapshot.gaps += gaps_in_ir(contents.manifest.replay_failures)
    return snapshot


def _files(path: Path) -> dict[str, Blob]:
    files = {}
    for member in walk.files(path) if path.is_dir() else ZIP.members(Member("", File(path))):
        if isinstance(member, Gap):
            raise Unreadable(member.message)
        files[member.origin.removeprefix("!")] = member.blob
    return files


def _decoded(files: Mapping[str, Blob], name: str, type: type[Stored]) -> Stored | None:
    """Return the content of a JSON member, or None if this saved build has no such member."""
    try:
        return msgspec.json.decode(files[name].read(), type=type) if name in files else None
    except ValueError as error:
        raise Unreadable(f"the saved build's {name} is damaged") from error


def _manifest(files: dict[str, Blob]) -> Manifest:
    if MANIFEST_FILE not in files:
        raise Unreadable("the saved build has lost its manifest")
    text = files[MANIFEST_FILE].read()
    try:
        version = msgspec.json.decode(text, type=_Version).format
        if version > FORMAT_VERSION:
            raise Unreadable(f"a newer triage saved this build (format {version}); upgrade to read it")
        manifest = msgspec.json.decode(text, type=Manifest)
    except (ValueError, RecursionError) as error:
        raise Unreadable(f"the saved build's manifest is damaged: {error}") from error
    # The first release stored this fact only in words.
    manifest.run_timed_out |= (manifest.run_failure or "").startswith("timed out")
    return manifest
