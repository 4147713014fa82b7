"""Runs a build's compile commands again, for their optimised IR or for the warnings that they hid."""

import io
import os
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from triage_bisect.build.builder import Builder
from triage_bisect.build.spec import BuildSpec
from triage_bisect.cache.store import Build
from triage_bisect.launcher.arguments import TARGET_OPTIONS, Arguments
from triage_bisect.model.manifest import Unit, ir_name
from triage_bisect.system.errors import DriverError
from triage_bisect.system.process import execute
from triage_bisect.system.stamps import content_stamp

# In a job that clang logged, these say what it emits.
FRONT_END_ACTIONS = ("-emit-obj", "-emit-llvm-bc", "-emit-llvm-uselists", "-emit-llvm")
Item = TypeVar("Item")
Result = TypeVar("Result")


def replay_for_ir(
    builder: Builder, spec: BuildSpec, build: Build, wanted: Iterable[tuple[int, str]]
) -> list[str]:
    """Add the IR of these units and targets to the build's folder. Return why any of it is missing."""
    lacking = [
        (index, target)
        for index, target in sorted(set(wanted))
        if not (build.folder / ir_name(index, target)).exists()
    ]
    if not lacking:
        return []
    replay = Replay(builder, spec, build)
    sources = len({index for index, _ in lacking})
    builder.progress.step(f"{spec.label}: getting the IR of {sources} source{'s' * (sources != 1)}")

    def add(item: tuple[int, str]) -> str | None:
        index, target = item
        output = replay.workspace.scratch / Path(ir_name(index, target)).name
        _, failure = replay.run(
            index, [*ir_arguments(build.manifest.units[index], target), "-o", str(output)]
        )
        if failure or not output.is_file():
            return failure or f"{replay.name(index)}: the compiler wrote no IR"
        kept = build.folder / ir_name(index, target)
        kept.parent.mkdir(exist_ok=True)
        kept.write_bytes(replay.as_built(output.read_bytes()))
        output.unlink()
        return None

    return list(filter(None, replay.each(add, lacking)))


def replay_for_warnings(
    builder: Builder,
    spec: BuildSpec,
    build: Build,
    units: Sequence[int],
    rewrite: Callable[[Unit, list[str]], list[str]],
) -> tuple[bytes, list[str]]:
    """Run these units' commands as `rewrite` changes them. Return their output, and why any failed."""
    if not units:
        return b"", []
    replay = Replay(builder, spec, build)
    builder.progress.step(f"{spec.label}: checking for dropped results")

    def check(index: int) -> tuple[bytes, str | None]:
        unit = build.manifest.units[index]
        return replay.run(
            index, rewrite(unit, [*Arguments(unit.command).flags(*FRONT_END_ACTIONS), unit.source])
        )

    results = replay.each(check, units)
    return b"".join(output for output, _ in results), [failure for _, failure in results if failure]


def ir_arguments(unit: Unit, target: str) -> list[str]:
    """Return a unit's command, changed so that it emits the optimised IR for one target."""
    arguments = Arguments(unit.command)
    if arguments.has("-cc1"):
        return [*arguments.flags(*FRONT_END_ACTIONS), unit.source, "-emit-llvm"]
    # A flag that only the host or the linker uses must not trip -Werror now.
    device = [
        f"--offload-arch={target}",
        "--cuda-device-only",
        "-S",
        "-emit-llvm",
        "-w",
        "-Qunused-arguments",
    ]
    return [
        *arguments.flags(*TARGET_OPTIONS, "--gpu-bundle-output", "--offload-compress"),
        unit.source,
        *device,
    ]


class Replay:
    """A workspace with the sources of a finished build, in which its compile commands can run again."""

    def __init__(self, builder: Builder, spec: BuildSpec, build: Build) -> None:
        self.workspace = builder.restored_workspace(spec, build)
        self._spec = spec
        self._build = build
        self._stop = threading.Event()

    def name(self, index: int) -> str:
        """Return the path of a unit's source from the top of the repository."""
        return self.here(self._build.manifest.units[index].path).removeprefix(f"{self.workspace.source}/")

    def each(self, work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """Call a function on each item, using all cores."""
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            try:
                return list(pool.map(work, items))
            finally:
                self._stop.set()  # after Ctrl-C, so that the compilers still running end too

    def run(self, index: int, command: list[str]) -> tuple[bytes, str | None]:
        """Run a command as the build ran this unit's. Return its output, and what went wrong if it failed."""
        unit = self._build.manifest.units[index]
        if content_stamp(self.here(unit.path)) != unit.stamp and not self._holds_the_root(unit):
            return b"", f"{self.name(index)}: the build changed or removed it after compiling it"
        timeout = self._spec.settings.timeout
        log = io.BytesIO()
        try:
            outcome = execute(
                list(map(self.here, command)),
                folder=self.folder(index),
                environment=self.environment(index),
                log=log,
                deadline=timeout and time.monotonic() + timeout,
                lock=self.workspace.lock,
                stop=self._stop,
            )
        except DriverError as error:
            return b"", f"{self.name(index)}: {error}"
        errors = (line for line in log.getvalue().decode(errors="replace").splitlines() if "error" in line)
        cause = next(errors, f"the compiler {outcome}").replace(f"{self.workspace.source}/", "")[:200]
        return self.as_built(log.getvalue()), None if outcome.succeeded else f"{self.name(index)}: {cause}"

    def as_built(self, text: bytes) -> bytes:
        """Replace this workspace's path in a text by that of the workspace that the build ran in."""
        return text.replace(bytes(self.workspace.root), self._build.manifest.root.encode())

    def folder(self, index: int) -> Path:
        """Return the folder in which a unit was compiled."""
        return Path(self.here(self._build.manifest.units[index].folder))

    def environment(self, index: int) -> dict[str, str]:
        """Return the environment in which a unit was compiled."""
        own = self._build.details.environments[index]
        return self._spec.environment | {name: self.here(value) for name, value in own.items()}

    def here(self, text: str) -> str:
        """Replace the path of the workspace that the build ran in by that of this one."""
        return text.replace(self._build.manifest.root, str(self.workspace.root))

    def _holds_the_root(self, unit: Unit) -> bool:
        """A generated source, such as a unity build's, can differ by the workspace's path alone."""
        path = Path(self.here(unit.path))
        moved = self._build.manifest.root != str(self.workspace.root)
        return moved and path.is_file() and bytes(self.workspace.root) in path.read_bytes()
