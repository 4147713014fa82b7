"""Gets builds: from the cache where it can, else by building."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Literal, Self

from triage_bisect import lending
from triage_bisect.attempt import GENERATED, Attempt
from triage_bisect.cache import Cache
from triage_bisect.checkout import check_out
from triage_bisect.errors import DriverError
from triage_bisect.folders import entries, links_above, remove
from triage_bisect.harvest import Inspect
from triage_bisect.locks import locked
from triage_bisect.order import Order
from triage_bisect.progress import Progress
from triage_bisect.source import Source
from triage_bisect.stamps import digest
from triage_bisect.store import Build
from triage_bisect.workspace import Workspace


class Builder:
    """Does one build at a time, in one workspace. For several at once, use a builder in each thread."""

    def __init__(self, cache: Cache, inspect: Inspect, progress: Progress | None = None) -> None:
        self.cache = cache
        self.progress = progress or Progress()
        self._inspect = inspect
        self._holds: tuple[str, Literal["build", "sources"]] | None = None  # by key
        self._source: Source | None = None  # of that build; with `paths`, several share a key

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._release()
        self.cache.trim()

    def _release(self) -> None:
        if workspace := self.__dict__.pop("_workspace", None):
            self._holds = None
            workspace.release()

    @cached_property
    def _workspace(self) -> Workspace:
        self.cache.trim()  # what a killed run left may be what fills the disk
        return Workspace.claim(self.cache.folder)

    def cached(self, order: Order, *, failures: bool = False, doubts: bool = False) -> Build | None:
        """A finished build. With `failures`, also one that the compiler rejected.

        With `doubts`, any that no accident struck.
        """
        build = self.cache.store.find(order.key)
        if build is None or build.local.accident:
            return None
        if (build.manifest.run_failure or build.local.doubtful) and not doubts:
            return None
        if any(order.wrapper_fingerprint(script) != was for script, was in build.local.wrappers.items()):
            return None
        trusted = not build.manifest.failure or doubts or (failures and build.manifest.repeatable)
        return build if trusted else None

    def build(self, order: Order, *, failures: bool = False, rebuild: bool = False) -> Build:
        """A failed build is returned like any other; see its manifest."""
        if not rebuild and (build := self.cached(order, failures=failures)):
            return build
        waiting = f"{order.label}: waiting for another run that is building it"
        with locked(self.cache.key_lock(order.key), lambda: self.progress.step(waiting)):
            return (None if rebuild else self.cached(order, failures=failures)) or self._build(order)

    def built_workspace(self, order: Order) -> Workspace:
        """The checkout and build folder as the build leaves them. It may build again."""
        if self._holds != (order.key, "build") and (failure := self._build(order).manifest.failure):
            raise DriverError(f"building {order.label} again {failure}")
        return self._workspace

    def has_built(self, order: Order) -> bool:
        """Whether the workspace is as a build of this very source left it."""
        return self._holds == (order.key, "build") and self._source == order.source

    @contextmanager
    def lent_workspace(self, order: Order) -> Iterator[Workspace]:
        """To a test, once `has_built`. If the test is interrupted, `take_back` finds the workspace."""
        self._holds = None  # a test may change any file
        lending.lend(self._workspace, _loan_name(order))
        yield self._workspace
        lending.end_loan(self._workspace)

    def take_back(self, order: Order) -> None:
        """Moves to the workspace in which an interrupted run built this order, if there is one."""
        if workspace := lending.take_back(self.cache.folder, _loan_name(order)):
            self._release()
            self._workspace = workspace
            self._holds, self._source = (order.key, "build"), order.source

    def restored_workspace(self, order: Order, build: Build) -> Workspace:
        """At least the checkout and the files that the build generated: enough to compile a source again."""
        if self._holds and self._holds[0] == order.key:
            return self._workspace
        if not build.local.restorable:
            return self.built_workspace(order)
        self._holds = None
        self._workspace.reset()
        check_out(order.source, self._workspace.source)
        _restore_generated(build, self._workspace)
        self._holds = (order.key, "sources")
        return self._workspace

    def _build(self, order: Order) -> Build:
        self.progress.step(f"{order.label}: building {order.source.commit[:12]}")
        self._holds = None
        workspace = self._workspace
        with self.cache.store.staging() as staged:
            attempt = Attempt(order, workspace, self.cache, staged, self.progress)
            attempt.run(self._inspect)
            build = self.cache.store.add(order.key, staged, attempt.manifest, attempt.local)
        self._holds = None if build.manifest.failure else (order.key, "build")
        self._source = order.source
        return build


def _loan_name(order: Order) -> str:
    return digest(order.key, order.source.identity())


def _restore_generated(build: Build, workspace: Workspace) -> None:
    """The build may have run in another workspace, whose path its files can hold."""
    old, new = build.manifest.root, str(workspace.root)
    kept = build.folder / GENERATED
    for path, _ in entries(kept):
        file = _vacated(workspace.root / Path(path).relative_to(kept), workspace)
        file.write_bytes(Path(path).read_bytes().replace(old.encode(), new.encode()))
    for name, target in build.local.links.items():
        _vacated(workspace.root / name, workspace).symlink_to(target.replace(old, new))
    for unit in build.manifest.units:
        if unit.folder.startswith(old):
            Path(unit.folder.replace(old, new)).mkdir(parents=True, exist_ok=True)


def _vacated(path: Path, workspace: Workspace) -> Path:
    for link in links_above(path, workspace.root)[:1]:  # the build put a folder in its place
        link.unlink()
    remove(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    return path
