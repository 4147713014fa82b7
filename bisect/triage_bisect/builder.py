"""Builds revisions one after another in one workspace, and says for each whether it was reused."""

from collections import Counter
from functools import cached_property
from pathlib import Path
from typing import Literal, Self

from triage_bisect.attempt import GENERATED, Attempt
from triage_bisect.cache import Cache
from triage_bisect.checkout import check_out
from triage_bisect.detection import Detections
from triage_bisect.errors import DriverError
from triage_bisect.folders import entries, links_above, remove
from triage_bisect.harvest import Inspect
from triage_bisect.order import Order
from triage_bisect.progress import Progress
from triage_bisect.source import matches
from triage_bisect.store import Build, Store
from triage_bisect.workspace import Workspace


class Builder:
    """Does one build at a time. For several at once, give each thread a builder of the same store."""

    def __init__(
        self,
        cache: Cache,
        inspect: Inspect,
        progress: Progress | None = None,
        *,
        store: Store | None = None,
        verbose: bool = False,
    ) -> None:
        self.cache = cache
        self.progress = progress or Progress()
        self.store = store or Store(cache.builds)
        self._inspect = inspect
        self._verbose = verbose
        self._detections = Detections()
        # The build that the workspace holds, and whether it holds all of it or only its sources.
        self._holds: tuple[Build, Literal["all", "sources"]] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if workspace := self.__dict__.pop("_workspace", None):
            self._holds = None
            workspace.release()
        self.cache.trim()

    @cached_property
    def _workspace(self) -> Workspace:
        self.cache.trim()  # what a killed run left may be what fills the disk
        return Workspace.claim(self.cache.folder)

    def explain(self, order: Order, text: str) -> None:
        """With -v, tell the user why this revision was or was not reused."""
        if self._verbose:
            self.progress.step(f"{order.label}: {text}")

    def reuse(self, order: Order) -> Build | None:
        """Return a build that this run has already made from the same inputs, if there is one."""
        if order.key not in self.store.shared:
            unknown = "triage cannot know all that a build reads, so it keeps none from earlier runs"
            self.explain(order, f"not reused: {unknown}")
            return None
        label, build = self.store.shared[order.key]
        paths = order.settings.paths
        if outside := [path for path in build.local.read if not matches(path, paths)]:
            self.explain(
                order, f"not reused: the build of {label} read {outside[0]}, which is not in `paths`"
            )
            return None
        same = "the same files in `paths`" if paths else "the same commit"
        self.explain(order, f"reused: this run has built {label}, with {same} and the same settings")
        return build

    def build(self, order: Order) -> Build:
        """Check the revision out and build it. A failed build is returned too; its manifest says so."""
        self.progress.step(f"{order.label}: building {order.source.commit[:12]}")
        self._holds = None
        folder = self.store.new_folder()
        attempt = Attempt(order, self._workspace, self.cache, self._detections, folder, self.progress)
        attempt.run(self._inspect)
        build = Build(folder, attempt.manifest, attempt.local)
        for outcome, count in Counter(build.local.compile_cache).items():
            self.explain(order, f"{count} of {len(build.local.compile_cache)} compiles {outcome}")
        self._holds = None if build.manifest.failure else (build, "all")
        self.share(order, build)
        return build

    def share(self, order: Order, build: Build) -> None:
        """Let the rest of this run reuse a build, unless the machine and not the source made it fail."""
        if not build.local.accident:
            self.store.shared[order.key] = (order.label, build)

    def workspace_for_test(self, build: Build) -> Workspace:
        """Return the workspace of the build that was just made. A test may change any file in it."""
        assert self._holds == (build, "all")
        self._holds = None
        return self._workspace

    def restored_workspace(self, order: Order, build: Build) -> Workspace:
        """Return a workspace with the checkout and the generated files, so that a source can be compiled."""
        if self._holds and self._holds[0] is build:
            return self._workspace
        if not build.local.restorable:
            self.explain(order, "not reused: it generated too much to keep, and its sources are needed again")
            if failure := self.build(order).manifest.failure:
                raise DriverError(f"building {order.label} again {failure}")
        else:
            self._holds = None
            self._workspace.reset()
            check_out(order.source, self._workspace.source)
            _restore_generated(build, self._workspace)
        self._holds = (build, "sources")
        return self._workspace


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
