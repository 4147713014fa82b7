"""What runs on a cluster's worker."""

import io
import os
import re
import weakref
from contextlib import ExitStack, closing, suppress
from importlib.metadata import PackageNotFoundError, version

from msgspec import Struct

from triage_bisect.build.artifacts import ListKernels
from triage_bisect.build.builder import Builder
from triage_bisect.build.spec import BuildSpec
from triage_bisect.cache.folder import Cache
from triage_bisect.git.packs import Pack, received
from triage_bisect.git.source import Source
from triage_bisect.model.settings import Settings
from triage_bisect.search.bench import BenchRun, LocalBench, Reader, Unbuilt
from triage_bisect.search.results import write_result
from triage_bisect.search.trial import Trial, run_trial
from triage_bisect.search.user_test import TestCommand
from triage_bisect.system.stamps import content_stamp
from triage_bisect.toolchain.hip import build_environment
from triage_bisect.toolchain.identity import named_files, portable_identity
from triage_bisect.toolchain.programs import find_programs

# clang++-19, nvcc, iree-compile
COMPILER = re.compile(r"(hipcc|(amd)?clang(\+\+)?|llc|opt|nvcc|ptxas|iree-compile)(-[\d.]+)?")
# "python3 -m pytest tests"
RUNS_PYTHON = re.compile(r"\bpy(thon|test)")
PYTHON_COMPILERS = ("triton", "torch", "jax", "jaxlib", "iree-base-compiler")
FLAG_VARIABLES = (
    *("CC", "CXX", "HIPCXX", "CFLAGS", "CXXFLAGS", "HIPFLAGS", "CCC_OVERRIDE_OPTIONS", "XLA_FLAGS"),
    *("HIPCC_COMPILE_FLAGS_APPEND", "HIPCC_LINK_FLAGS_APPEND", "NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"),
)


class Task(Struct, frozen=True, kw_only=True):
    """What the client sends to a worker for one trial."""

    label: str
    source: Source  # its repositories are the client's
    differences: list[Pack]
    settings: Settings
    test: TestCommand | None
    list_kernels: ListKernels


class Reply(Struct, frozen=True):
    """What a worker sends back for one trial."""

    worker: str
    archive: bytes  # as `write_result` wrote it
    headers: dict[str, str]  # a hash of each file outside the repository that a compiler read


def identity(settings: Settings) -> dict[str, str]:
    """Return versions and hashes that are equal on machines that would compile the same kernels."""
    environment = build_environment(settings)
    found = {"gpu-triage": version("gpu-triage"), "machine": os.uname().machine}
    found |= {name: environment[name] for name in FLAG_VARIABLES if environment.get(name)}
    found |= {"the HIP compiler's " + name: stamp for name, stamp in portable_identity(settings).items()}
    called = (name for recipe in settings.recipes.values() for name in recipe.arguments)
    programs = [
        *named_files(settings, environment),
        *(str(p) for n in called for p in find_programs(n, environment)[:1]),
    ]
    found |= {name: content_stamp(p) for p in programs if COMPILER.fullmatch(name := os.path.basename(p))}
    if settings.follows_python or RUNS_PYTHON.search(f"{settings.build} {settings.run}"):
        for package in PYTHON_COMPILERS:
            with suppress(PackageNotFoundError):
                found[package] = version(package)
    return found


def work(task: Task, bases: list[Pack]) -> Reply:
    """Carry out one trial on this worker."""
    cache = Cache.from_environment()
    trial = _trial(task, bases, cache)
    archive = io.BytesIO()
    with Builder(cache, task.list_kernels) as builder, closing(builder.store):
        result = run_trial(builder, trial)
        write_result(result, archive)
    headers = {path: content_stamp(path) for path in result.build.details.read_outside if _is_header(path)}
    return Reply(f"{os.uname().nodename}:{os.getpid()}", archive.getvalue(), headers)


def _trial(task: Task, bases: list[Pack], cache: Cache) -> Trial:
    source = received(task.source, bases, task.differences, cache.mirrors)
    return Trial(BuildSpec.of(task.label, source, task.settings), task.test)


class WorkerBench:
    """A bench that stays on one worker between tasks. Its builds go when the client lets go of it."""

    def __init__(self, list_kernels: ListKernels) -> None:
        self._cache = Cache.from_environment()
        self._trials: dict[str, Trial] = {}
        exits = ExitStack()
        builder = Builder(self._cache, list_kernels)
        exits.callback(builder.store.close)
        self._bench = exits.enter_context(closing(LocalBench(exits.enter_context(builder))))
        weakref.finalize(self, exits.close)

    def run(
        self, tasks: list[tuple[str, Task]], bases: list[list[Pack]], read: Reader | None, rebuild: bool
    ) -> list[BenchRun] | Unbuilt:
        """Do as `Bench.run` does. Each task comes with the client's key for it."""
        for (key, task), packs in zip(tasks, bases, strict=True):
            if key not in self._trials:
                self._trials[key] = _trial(task, packs, self._cache)
        return self._bench.run([self._trials[key] for key, _ in tasks], read, rebuild)


def _is_header(path: str) -> bool:
    """Programs are left out, since `identity` has compared them already."""
    return os.path.isfile(path) and not os.access(path, os.X_OK) and ".so" not in os.path.basename(path)
