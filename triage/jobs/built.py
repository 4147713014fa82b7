"""One side of a job: a finished build, with what the project's settings add to it."""

from collections.abc import Iterable
from pathlib import Path

from msgspec import structs

from triage.containers.blob import Bytes, File
from triage.findings.silenced import audit_arguments, hides_nodiscard
from triage.jobs.contents import Contents, compile_command
from triage.jobs.ir import IrIndex, lacks_ir
from triage.jobs.project import WORKTREE, Project
from triage.model.kernel import Kernel, Snapshot
from triage_bisect import replay
from triage_bisect.builder import Builder
from triage_bisect.errors import DriverError
from triage_bisect.git import printable
from triage_bisect.manifest import ARTIFACTS, AUDIT_LOG, BUILD_LOG, RUN_LOG, Unit, ir_name
from triage_bisect.order import Order
from triage_bisect.source import renames
from triage_bisect.store import Build

NO_COMMAND = "the build ran no HIP compile command that triage can trace it to"


class Built:
    """A build, with the commit that it stands for, its nodiscard audit and its IR."""

    def __init__(self, project: Project, builder: Builder, order: Order, build: Build | None = None) -> None:
        self.order = order
        self.build = build or builder.reuse(order) or builder.build(order)
        self._project = project
        self._builder = builder
        source = order.source
        subject = source.repository.subject(source.commit)
        # Commits that agree on `paths` share a build, so its manifest names none of them.
        self.manifest = structs.replace(
            self.build.manifest,
            label=order.label,
            commit=source.commit,
            subject=f"uncommitted changes to: {subject}" if order.label == WORKTREE else subject,
        )
        self._audit: bytes | None = None

    def audit_nodiscard(self, other: "Built | None" = None) -> None:
        """Look for the dropped results that the build's flags hide.

        --audit-nodiscard checks every source. Otherwise only a source whose flags hide them is checked, and
        only if the other side has no equal compile, since the two would show the same.
        """
        asked, manifest = self._project.audit_nodiscard, self.manifest
        if manifest.failure or self._audit is not None:
            return
        hiding = [
            i for i, unit in enumerate(manifest.units) if hides_nodiscard(compile_command(unit, manifest))
        ]
        shared = set(other.build.local.unit_inputs if other else ()) - {None}
        differing = [index for index in hiding if self.build.local.unit_inputs[index] not in shared]
        if not asked and (not hiding or (asked is False and differing)):
            return

        def rewrite(unit: Unit, command: list[str]) -> list[str]:
            return audit_arguments(command, compile_command(unit, manifest).compiler)

        units = range(len(manifest.units)) if asked else differing
        self._audit, manifest.audit_failures = replay.audit(
            self._builder, self.order, self.build, units, rewrite
        )

    def renames_since(self, old: "Built") -> dict[str, str]:
        """Return the path in this build of each file that has moved since an older one, by its old path."""
        return renames(old.order.source, self.order.source, {*old.build.local.files, *self.build.local.files})

    def files(self, with_ir: bool = False) -> dict[str, Path | bytes]:
        """By their names in a saved build."""
        folder = self.build.folder
        logs = (name for name in (BUILD_LOG, RUN_LOG) if (folder / name).exists())
        names = [*logs, *(f"{ARTIFACTS}/{name}" for name in self.manifest.artifacts)]
        files: dict[str, Path | bytes] = {name: folder / name for name in names}
        if self._audit is not None:
            files[AUDIT_LOG] = self._audit
        modules = (
            ir_name(index, target)
            for index, unit in enumerate(self.manifest.units)
            for target in unit.targets
        )
        return files | {name: folder / name for name in modules if with_ir and (folder / name).exists()}

    def contents(self, with_ir: bool = False) -> Contents:
        files = self.files(with_ir).items()
        return Contents(
            self.manifest, {name: File(f) if isinstance(f, Path) else Bytes(f) for name, f in files}
        )

    def snapshot(self) -> Snapshot:
        return self.contents().snapshot(self._project.ignores)

    def add_ir(self, snapshot: Snapshot, kernels: Iterable[Kernel], attach: bool = True) -> list[str]:
        """Replays only the sources of these kernels. Returns why any IR is missing."""
        wanting = list(filter(lacks_ir, kernels))
        index = IrIndex(self.contents())
        needed = index.needed(wanting)
        try:
            failures = replay.add_ir(self._builder, self.order, self.build, needed)
        except DriverError as error:
            failures = [printable(str(error))]
        if attach and needed:
            snapshot.kernels = IrIndex(self.contents(with_ir=True)).attached(snapshot.kernels, needed)
        unseen = sorted({kernel.origin.partition("!")[0] for kernel in wanting if not index.modules(kernel)})
        if unseen:
            others = f" and {len(unseen) - 1} more" if len(unseen) > 1 else ""
            failures.append(f"{unseen[0]}{others}: {NO_COMMAND}")
        return list(dict.fromkeys(failures))
