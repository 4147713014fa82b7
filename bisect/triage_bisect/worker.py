"""What runs on a cluster's worker."""

import io
import os
import re
from contextlib import closing, suppress
from importlib.metadata import PackageNotFoundError, version

from msgspec import Struct

from triage_bisect.builder import Builder
from triage_bisect.cache import Cache
from triage_bisect.harvest import Inspect
from triage_bisect.order import Order
from triage_bisect.parcel import Pack, received
from triage_bisect.programs import find
from triage_bisect.results import write_result
from triage_bisect.settings import Settings
from triage_bisect.source import Source
from triage_bisect.stamps import content_stamp
from triage_bisect.testing import Test
from triage_bisect.toolchain import build_environment, named_files, portable_identity
from triage_bisect.trial import Trial, carry_out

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
    label: str
    source: Source  # its repositories are the client's
    differences: list[Pack]
    settings: Settings
    test: Test | None
    inspect: Inspect


class Reply(Struct, frozen=True):
    worker: str
    archive: bytes  # as `write_result` wrote it
    headers: dict[str, str]  # a hash of each file outside the repository that a compiler read


def identity(settings: Settings) -> dict[str, str]:
    """Equal on machines that would compile the same kernels from the same source."""
    environment = build_environment(settings)
    found = {"gpu-triage": version("gpu-triage"), "machine": os.uname().machine}
    found |= {name: environment[name] for name in FLAG_VARIABLES if environment.get(name)}
    found |= {"the HIP compiler's " + name: stamp for name, stamp in portable_identity(settings).items()}
    called = (name for recipe in settings.recipes.values() for name in recipe.arguments)
    programs = [
        *named_files(settings, environment),
        *(str(p) for n in called for p in find(n, environment)[:1]),
    ]
    found |= {name: content_stamp(p) for p in programs if COMPILER.fullmatch(name := os.path.basename(p))}
    if settings.observes or RUNS_PYTHON.search(f"{settings.build} {settings.run}"):
        for package in PYTHON_COMPILERS:
            with suppress(PackageNotFoundError):
                found[package] = version(package)
    return found


def work(task: Task, bases: list[Pack]) -> Reply:
    """Carry out one trial on this worker."""
    cache = Cache.from_environment()
    source = received(task.source, bases, task.differences, cache.mirrors)
    trial = Trial(Order.of(task.label, source, task.settings), task.test)
    archive = io.BytesIO()
    with Builder(cache, task.inspect) as builder, closing(builder.store):
        result = carry_out(builder, trial)
        write_result(result, archive)
    headers = {path: content_stamp(path) for path in result.build.local.read_outside if _is_header(path)}
    return Reply(f"{os.uname().nodename}:{os.getpid()}", archive.getvalue(), headers)


def _is_header(path: str) -> bool:
    """Programs are left out, since `identity` has compared them already."""
    return os.path.isfile(path) and not os.access(path, os.X_OK) and ".so" not in os.path.basename(path)
