"""Reads a build's manifest and files, from this run or from a zip, into a snapshot."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from msgspec import Struct

from triage.containers.blob import Blob, as_file
from triage.containers.member import Member
from triage.containers.targets import processor_of
from triage.findings.ignore import Ignore, apply_ignores
from triage.findings.nodiscard_audit import CompileCommand, silenced_nodiscard
from triage.findings.results.collector import Collector
from triage.findings.scanner.scan import scan_into
from triage.jobs.builds import captures
from triage.jobs.builds.artifacts import without_kept_copies, without_linked_copies
from triage.jobs.programs import programs
from triage.kernels.reader import Context
from triage.kernels.snapshot import read_members
from triage.model.document import Gap, Side
from triage.model.finding import Finding, Findings
from triage.model.kernel import Snapshot
from triage.passes.reading import with_pass_logs
from triage_bisect.api.builds import ARTIFACTS, AUDIT_LOG, BUILD_LOG, RUN_LOG, Manifest, Unit

CHECKOUT = "src"
# What gcc says of HIP: "'__global__' does not name a type", "unrecognized option '--offload-arch='"
HIP_UNDER_GCC = re.compile(
    r"__global__|__device__|__HIP_PLATFORM_|\b(?:block|thread)Idx\b|--offload-arch|--hip-|language hip"
    r"|hip_runtime"
)


def origin_of(artifact: str) -> str:
    """Return how an artifact is named in reports: as in the repository, or starting with build/ or out/."""
    return artifact.removeprefix(f"{CHECKOUT}/")


def compile_command(unit: Unit, manifest: Manifest) -> CompileCommand:
    """Return a unit's command with its compiler's version. Some saved builds have only one for all units."""
    return CompileCommand(unit.effective_command, unit.compiler or manifest.compiler)


class Contents(Struct):
    """The manifest of a build, and its files by their names in a saved build."""

    manifest: Manifest
    files: Mapping[str, Blob]
    with_silenced_warnings: bool = False  # take every warning from the audit, and not only dropped results
    with_inlined_frames: bool = False  # as in `Context`

    @property
    def context(self) -> Context:
        """What readers need in order to take the workspace's path out of the code."""
        root = self.manifest.root
        roots = (f"{root}/{CHECKOUT}", "$SOURCE"), (root, "$WORKSPACE")
        return Context(programs, roots, with_inlined_frames=self.with_inlined_frames)

    def snapshot(self, ignores: Sequence[Ignore]) -> Snapshot:
        """Read the build's kernels and findings."""
        snapshot = with_pass_logs(partial(read_members, self._artifacts()), self.context)
        captures.add_scopes(snapshot, self.manifest)
        snapshot.kernels = without_kept_copies(without_linked_copies(snapshot.kernels), self.manifest.recipes)
        snapshot.gaps += captures.gaps(snapshot, self.manifest, self._artifacts())
        logs = self._findings()
        errors = [finding for finding in logs.findings if finding.severity == "error"]
        snapshot.gaps += [*self._failures(errors), *self._omissions(snapshot), *logs.gaps, *self._unchecked()]
        snapshot.findings, snapshot.ignored = apply_ignores(
            [*logs.findings, *self._silent_failure(errors)], ignores
        )
        snapshot.compilers.update(self.manifest.other_compilers)
        snapshot.side, snapshot.failed = self._side(snapshot.compilers), bool(self.manifest.failure)
        return snapshot

    def _artifacts(self) -> Iterator[Member | Gap]:
        for name in self.manifest.artifacts:
            blob = self.files.get(f"{ARTIFACTS}/{name}")
            yield (
                Member(origin_of(name), blob)
                if blob
                else Gap(f"{name}: the saved build has lost it", "kernels")
            )

    def _side(self, others: set[str]) -> Side:
        """Describe the build, without the host's compiler if `others`, such as Triton, made the kernels."""
        manifest = self.manifest
        targets = sorted({target for unit in manifest.units for target in unit.targets})
        return Side(
            label=manifest.label,
            commit=manifest.commit,
            subject=manifest.subject,
            compiler=manifest.compiler if targets or not others else None,
            build_type=manifest.build_type,
            optimization=sorted({unit.optimization for unit in manifest.units if unit.optimization}),
            targets=targets,
            environment=manifest.environment,
            flags=manifest.flags,
            build_commands=manifest.commands,
            failed=bool(manifest.failure),
        )

    def _scan(self, *names: str) -> Findings:
        collector = Collector([f"{self.manifest.root}/{CHECKOUT}", self.manifest.root])
        for name in names:
            if name in self.files:
                scan_into(collector, as_file(self.files[name]), name)
        document = collector.document()
        for finding in document.findings:
            if finding.file and (path := self.manifest.spellings.get(os.path.normpath(finding.file))):
                finding.file = origin_of(path)
        return document

    def _findings(self) -> Findings:
        logs = self._scan(BUILD_LOG, RUN_LOG)
        if BUILD_LOG not in self.files:
            logs.gaps.append(Gap("the saved build has lost its log", "findings"))
        if AUDIT_LOG in self.files:
            shown = {(f.file, f.line, f.column, f.category) for f in logs.findings}
            for f in self._scan(AUDIT_LOG).findings:
                wanted = f.category == "nodiscard" or (
                    self.with_silenced_warnings and f.severity == "warning"
                )
                if wanted and (f.file, f.line, f.column, f.category) not in shown:
                    logs.findings.append(f)
        return logs

    def _failures(self, errors: list[Finding]) -> Iterator[Gap]:
        manifest = self.manifest
        if manifest.failure:
            cause = _first(errors) or self._last_words()
            advice = self._wrong_compiler(errors)
            yield Gap(f"the build failed: {manifest.label} {manifest.failure}{cause}{advice}", "kernels")
        elif manifest.run_failure and not manifest.failed_tests:
            # A run that writes dumps may have died before it wrote them all.
            hides_kernels = manifest.run_made_artifacts or manifest.run_timed_out
            yield Gap(f"the --run command {manifest.run_failure}", "kernels" if hides_kernels else "findings")

    def _wrong_compiler(self, errors: list[Finding]) -> str:
        """Say how to choose a HIP compiler, if HIP code was given to gcc."""
        compilers = {unit.command[0] for unit in self.manifest.units if "clang" not in (unit.compiler or "")}
        if not compilers or not any(HIP_UNDER_GCC.search(f"{e.file} {e.message}") for e in errors):
            return ""
        name = os.path.basename(min(compilers))
        if self.manifest.used_cmake:
            option = "--cmake-arg=-DCMAKE_CXX_COMPILER=hipcc"
            return f". CMake chose {name}, which cannot compile HIP; choose a HIP compiler with {option}"
        return f". The build ran {name}, which cannot compile HIP; if it honours $CXX, try --env CXX=hipcc"

    def _last_words(self) -> str:
        log = self.files.get(BUILD_LOG)
        lines = log.read(max(0, log.size - 1000)).decode(errors="replace").strip().splitlines() if log else []
        line = lines[-1].replace(f"{self.manifest.root}/", "")[:200] if lines else ""
        return f" (its log ends: {line})" if line and line.isprintable() else ""

    def _silent_failure(self, errors: list[Finding]) -> Iterator[Finding]:
        explained = self.manifest.failed_tests or any(error.log == RUN_LOG for error in errors)
        if self.manifest.run_failure and not explained:
            message = f"the --run command {self.manifest.run_failure}"
            yield Finding(
                category="runtime", severity="error", message=message, log=RUN_LOG, fingerprint="run"
            )

    def _omissions(self, snapshot: Snapshot) -> Iterator[Gap]:
        for pattern in self.manifest.unmatched:
            yield Gap(f"--artifacts {pattern} matches no file", "kernels")
        for path in self.manifest.missing_submodules:
            yield Gap(
                f"built without submodule {path}, which is not set up and could not be fetched", "detail"
            )
        built = {processor_of(kernel.target) for kernel in snapshot.kernels if kernel.target}
        for target in self.manifest.arch:
            if built and processor_of(target) not in built:
                yield Gap(f"no kernel was built for {target}: the project chooses its own targets", "detail")

    def _unchecked(self) -> list[Gap]:
        if AUDIT_LOG not in self.files:
            return silenced_nodiscard(compile_command(unit, self.manifest) for unit in self.manifest.units)
        failures = self.manifest.audit_failures if self.manifest.units else ["no compile command was seen"]
        return [Gap(f"nodiscard was not audited: {failure}", "findings") for failure in failures]


def _first(errors: list[Finding]) -> str:
    if not errors:
        return ""
    place = ":".join(str(part) for part in (errors[0].file, errors[0].line) if part)
    return f" ({place}{': ' * bool(place)}{errors[0].message[:200]})"
