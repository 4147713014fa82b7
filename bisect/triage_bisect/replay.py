"""Runs a build's compile commands again, for their optimised IR or for the warnings that they hid."""

import io
import os
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from triage_bisect.arguments import TARGET_OPTIONS, Arguments
from triage_bisect.builder import Builder
from triage_bisect.errors import DriverError
from triage_bisect.manifest import Unit, ir_name
from triage_bisect.order import Order
from triage_bisect.process import execute
from triage_bisect.stamps import content_stamp
from triage_bisect.store import Build

# In a job that clang logged, these say what it emits.
FRONT_END_ACTIONS = ("-emit-obj", "-emit-llvm-bc", "-emit-llvm-uselists", "-emit-llvm")
Item = TypeVar("Item")
Result = TypeVar("Result")


def add_ir(builder: Builder, order: Order, build: Build, wanted: Iterable[tuple[int, str]]) -> list[str]:
    """Adds the IR of these units and targets to the build's folder. Returns why any is still missing."""
    lacking = [
        (index, target)
        for index, target in sorted(set(wanted))
        if not (build.folder / ir_name(index, target)).exists()
    ]
    if not lacking:
        return []
    replay = Replay(builder, order, build)
    sources = len({index for index, _ in lacking})
    builder.progress.step(f"{order.label}: getting the IR of {sources} source{'s' * (sources != 1)}")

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


def audit(
    builder: Builder,
    order: Order,
    build: Build,
    units: Sequence[int],
    rewrite: Callable[[Unit, list[str]], list[str]],
) -> tuple[bytes, list[str]]:
    """Run these units' commands as `rewrite` changes them. Return their output, and why any failed."""
    if not units:
        return b"", []
    replay = Replay(builder, order, build)
    builder.progress.step(f"{order.label}: checking for dropped results")

    def check(index: int) -> tuple[bytes, str | None]:
        unit = build.manifest.units[index]
        return replay.run(
            index, rewrite(unit, [*Arguments(unit.command).flags(*FRONT_END_ACTIONS), unit.source])
        )

    results = replay.each(check, units)
    return b"".join(output for output, _ in results), [failure for _, failure in results if failure]


def ir_arguments(unit: Unit, target: str) -> list[str]:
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
    def __init__(self, builder: Builder, order: Order, build: Build) -> None:
        self.workspace = builder.restored_workspace(order, build)
        self._order = order
        self._build = build
        self._stop = threading.Event()

    def name(self, index: int) -> str:
        return self._here(self._build.manifest.units[index].path).removeprefix(f"{self.workspace.source}/")

    def each(self, work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            try:
                return list(pool.map(work, items))
            finally:
                self._stop.set()  # after Ctrl-C, so that the compilers still running end too

    def run(self, index: int, command: list[str]) -> tuple[bytes, str | None]:
        """The command's output, and what went wrong."""
        unit = self._build.manifest.units[index]
        if content_stamp(self._here(unit.path)) != unit.stamp and not self._holds_the_root(unit):
            return b"", f"{self.name(index)}: the build changed or removed it after compiling it"
        own = {name: self._here(value) for name, value in self._build.local.environments[index].items()}
        timeout = self._order.settings.timeout
        log = io.BytesIO()
        try:
            outcome = execute(
                list(map(self._here, command)),
                folder=Path(self._here(unit.folder)),
                environment=self._order.environment | own,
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
        """With the path of the workspace that the build ran in. Their lengths are equal."""
        return text.replace(bytes(self.workspace.root), self._build.manifest.root.encode())

    def _here(self, text: str) -> str:
        return text.replace(self._build.manifest.root, str(self.workspace.root))

    def _holds_the_root(self, unit: Unit) -> bool:
        """A generated source, such as a unity build's, can differ by the workspace's path alone."""
        path = Path(self._here(unit.path))
        moved = self._build.manifest.root != str(self.workspace.root)
        return moved and path.is_file() and bytes(self.workspace.root) in path.read_bytes()
