"""One side of a job: a build in the cache, with what the project's settings add to it."""

from collections.abc import Iterable
from pathlib import Path

from msgspec import structs

from triage.containers.blob import Bytes, File
from triage.findings.silenced import audit_arguments
from triage.jobs.contents import Contents
from triage.jobs.ir import IrIndex, lacks_ir
from triage.jobs.project import WORKTREE, Project
from triage.model.kernel import Kernel, Snapshot
from triage_bisect import replay
from triage_bisect.builder import Builder
from triage_bisect.errors import DriverError
from triage_bisect.git import printable
from triage_bisect.manifest import ARTIFACTS, AUDIT_LOG, BUILD_LOG, RUN_LOG, ir_name
from triage_bisect.order import Order
from triage_bisect.store import Build

NO_COMMAND = "the build ran no HIP compile command that triage can trace it to"


class Built:
    """Keep it for as long as its snapshot is in use, which reads the build's files on demand."""

    def __init__(self, project: Project, builder: Builder, order: Order, build: Build | None = None) -> None:
        self.order = order
        self.build = build or builder.build(order, rebuild=project.rebuild)
        self._project = project
        self._builder = builder
        source = order.source
        subject = source.repository.subject(source.commit)
        # Commits with equal files share a build, so the cached manifest names none of them.
        self.manifest = structs.replace(
            self.build.manifest,
            label=order.label,
            commit=source.commit,
            subject=f"uncommitted changes to: {subject}" if order.label == WORKTREE else subject,
        )
        self._audit: bytes | None = None
        if project.audit_nodiscard and not self.manifest.failure:
            self._audit, self.manifest.audit_failures = replay.add_audit(
                builder, order, self.build, audit_arguments
            )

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
        return files | {name: path for name in modules if with_ir and (path := self.build.extra(name))}

    def contents(self, with_ir: bool = False) -> Contents:
        files = self.files(with_ir).items()
        return Contents(
            self.manifest, {name: File(f) if isinstance(f, Path) else Bytes(f) for name, f in files}
        )

    def snapshot(self) -> Snapshot:
        snapshot = self.contents().snapshot(self._project.ignores)
        assert snapshot.side
        snapshot.side.log = printable(str(self.build.folder / BUILD_LOG))
        return snapshot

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
