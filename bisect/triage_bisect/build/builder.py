"""Builds revisions one after another in one workspace, and says for each whether it was reused."""

import os
from collections import Counter
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from pathlib import Path
from typing import Self

from triage_bisect.build.artifacts import GENERATED, ListKernels
from triage_bisect.build.clean_build import run_clean_build
from triage_bisect.build.commands import BuildMemory
from triage_bisect.build.overrides import plan_overrides
from triage_bisect.build.spec import BuildSpec
from triage_bisect.cache.folder import Cache
from triage_bisect.cache.store import Build, Store
from triage_bisect.cache.workspace import Workspace
from triage_bisect.git.checkout import check_out
from triage_bisect.git.source import path_matches
from triage_bisect.system.errors import DriverError
from triage_bisect.system.folders import entries, links_above, remove
from triage_bisect.system.locks import locked
from triage_bisect.system.progress import Progress


class Builder:
    """Does one build at a time. For several at once, give each thread a builder of the same store."""

    def __init__(
        self,
        cache: Cache,
        list_kernels: ListKernels,
        progress: Progress | None = None,
        *,
        store: Store | None = None,
        verbose: bool = False,
    ) -> None:
        self.cache = cache
        self.progress = progress or Progress()
        self.store = store or Store(cache.builds)
        self._list_kernels = list_kernels
        self._verbose = verbose
        self._memory = BuildMemory()
        self._holds: Build | None = None  # the build whose sources are in the workspace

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

    def explain(self, spec: BuildSpec, text: str) -> None:
        """With -v, tell the user why this revision was or was not reused."""
        if self._verbose:
            self.progress.step(f"{spec.label}: {text}")

    def machine(self, alone: bool) -> AbstractContextManager[None]:
        """Hold this machine for a timed run, or share it with other builds and tests."""
        if "TRIAGE_SOURCE" in os.environ:  # another triage runs this one, and holds the machine for it
            return nullcontext()
        waiting = f"waiting for the {'work' if alone else 'timed runs'} of another triage on this machine"
        return locked(self.cache.machine_lock, not alone, lambda: self.progress.step(waiting))

    def reuse(self, spec: BuildSpec) -> Build | None:
        """Return a build that this run has already made from the same inputs, if there is one."""
        if spec.settings.shortcut:
            return None  # it is not known what such a build read, and making it again costs little
        if spec.key not in self.store.shared:
            unknown = "triage cannot know all that a build reads, so it keeps none from earlier runs"
            self.explain(spec, f"not reused: {unknown}")
            return None
        label, build = self.store.shared[spec.key]
        paths = spec.settings.paths
        if outside := [path for path in build.details.read if not path_matches(path, paths)]:
            self.explain(spec, f"not reused: the build of {label} read {outside[0]}, which is not in `paths`")
            return None
        same = "the same files in `paths`" if paths else "the same commit"
        self.explain(spec, f"reused: this run has built {label}, with {same} and the same settings")
        return build

    def build(self, spec: BuildSpec) -> Build:
        """Check the revision out and build it. A failed build is returned too; its manifest says so."""
        commit = spec.source.commit[:12]
        is_survey = spec.settings.shortcut and spec.settings.shortcut.outputs == ()
        self.progress.step(
            f"{spec.label}: {'configuring' if is_survey else 'building'}"
            + ("" if spec.label == commit else f" {commit}")
        )
        self._holds = None
        ccache = self.cache.ccache_environment(spec.settings.recompile) if spec.settings.ccache else None
        with self.machine(alone=False):
            build = run_clean_build(
                spec,
                self._workspace,
                self.store.new_folder(),
                memory=self._memory,
                ccache=ccache,
                list_kernels=self._list_kernels,
                progress=self.progress,
            )
        self.progress.done()
        for outcome, count in Counter(build.details.compile_cache).items():
            self.explain(spec, f"{count} of {len(build.details.compile_cache)} compiles {outcome}")
        self._holds = None if build.manifest.failure else build
        self.share(spec, build)
        return build

    def share(self, spec: BuildSpec, build: Build) -> None:
        """Let the rest of this run reuse a build, unless the machine and not the source made it fail."""
        if not build.details.transient_failure:
            self.store.shared[spec.key] = (spec.label, build)

    def lend_workspace(self) -> Workspace:
        """Return the workspace, with the latest build in it. The caller may change any file there."""
        self._holds = None
        return self._workspace

    def restored_workspace(self, spec: BuildSpec, build: Build) -> Workspace:
        """Return a workspace with the checkout and the generated files, so that a source can be compiled."""
        if self._holds is build:
            return self._workspace
        if not build.details.restorable:
            self.explain(spec, "not reused: it generated too much to keep, and its sources are needed again")
            if failure := self.build(spec).manifest.failure:
                raise DriverError(f"building {spec.label} again {failure}")
        else:
            self._holds = None
            self._workspace.reset()
            check_out(spec.source, self._workspace.source)
            _restore_generated(build, self._workspace)
            plan_overrides(spec.settings.overrides, self._workspace, spec.environment)  # for its files
        self._holds = build
        return self._workspace


def _restore_generated(build: Build, workspace: Workspace) -> None:
    """The build may have run in another workspace, whose path its files can hold."""
    old, new = build.manifest.root, str(workspace.root)
    kept = build.folder / GENERATED
    for path, _ in entries(kept):
        file = _cleared(workspace.root / Path(path).relative_to(kept), workspace)
        file.write_bytes(Path(path).read_bytes().replace(old.encode(), new.encode()))
    for name, target in build.details.links.items():
        _cleared(workspace.root / name, workspace).symlink_to(target.replace(old, new))
    for unit in build.manifest.units:
        if unit.folder.startswith(old):
            Path(unit.folder.replace(old, new)).mkdir(parents=True, exist_ok=True)


def _cleared(path: Path, workspace: Workspace) -> Path:
    for link in links_above(path, workspace.root)[:1]:  # the build put a folder in its place
        link.unlink()
    remove(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    return path
