"""Compiles the device side of one source again, with other flags, files, IR or passes."""

import json
import os
import shlex
import shutil
import tempfile
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from msgspec import Struct

from triage_bisect.build.builder import Builder
from triage_bisect.build.device_jobs import Job, list_device_jobs, moved, prepare
from triage_bisect.build.replay import FRONT_END_ACTIONS, Replay
from triage_bisect.build.spec import BuildSpec
from triage_bisect.cache.store import Build
from triage_bisect.launcher.arguments import TARGET_OPTIONS, Arguments
from triage_bisect.system.process import execute

Option = tuple[str, ...]  # an option with its value, if that is a word of its own

HIPCC_FLAGS = "HIPCC_COMPILE_FLAGS_APPEND"
# A compressed bundle would hide the workspace's path, and it is the same code.
NOT_REPLAYED = (*TARGET_OPTIONS, "--offload-compress")
# The front end has linked these into its IR already.
LIBRARY_OPTIONS = ("-mlink-builtin-bitcode", "-mlink-bitcode-file")
REMARKS = "remarks"


class Variation(Struct, frozen=True, kw_only=True):
    """How one compile differs from the build's."""

    options: tuple[Option, ...] | None = None  # in place of the build's
    files: tuple[tuple[str, bytes], ...] = ()  # other contents for files of the checkout, by their paths
    ir: bytes | None = None  # text or bitcode, which is compiled in place of the source
    skip_optimiser: bool = False
    emit: Literal["code", "bitcode", "text"] = "code"  # the last two give IR, and run no back end
    llvm_options: tuple[str, ...] = ()  # for clang's own run of LLVM
    link_options: tuple[str, ...] = ()  # for the run of LLVM in the linker, if there is one
    remarks: str | None = None  # record the remarks of the passes that match this, and emit line tables


class Compiled(Struct, frozen=True):
    """What one compile gave."""

    output: bytes | None  # None if it failed or was cut short
    log: Path  # all that the jobs printed. It lasts until the workspace is used for a build.
    remarks: bytes = b""  # as YAML
    was_cut_short: bool = False


class DeviceCompiler:
    """One source of a finished build, for one target. Several threads may compile at once."""

    def __init__(self, builder: Builder, spec: BuildSpec, build: Build, index: int, target: str) -> None:
        self.unit = build.manifest.units[index]
        self._builder, self._spec, self._build = builder, spec, build
        self._index, self._target = index, target
        self._lock = threading.Lock()
        self._listed: dict[tuple[Option, ...], list[Job]] = {}
        # triage knows only clang's own job if the build called the compiler by its absolute path.
        self._is_job = "-cc1" in self.unit.command
        # The options of the build's command. There are none to vary if only the job is known.
        self.options: tuple[Option, ...] = (
            () if self._is_job else options_of(_replayed(spec, build, index)[1:])
        )

    @property
    def optimises_at_link_time(self) -> bool:
        """Whether clang emits bitcode, which the linker optimises again and turns into machine code."""
        jobs = self._jobs(self._replay(), self.options)
        return bool(jobs) and "-emit-llvm-bc" in jobs[0]

    def compile(self, variation: Variation, deadline: float | None, stop: threading.Event) -> Compiled:
        """Compile once. The compile is cut short at the deadline, or when `stop` is set."""
        replay = self._replay()
        folder = Path(tempfile.mkdtemp(dir=replay.workspace.scratch))
        listed = self._jobs(replay, self.options if variation.options is None else variation.options)
        log = folder.with_suffix(".log")
        if not listed:
            log.write_text("error: the compiler does not accept these options\n")
            return Compiled(None, log)
        front, *rest = moved(listed, _stand_in(replay), folder)
        jobs = [_clang_job(front, variation, folder, replay)]
        if variation.emit == "code":
            jobs += [[*job, *_linker_options(job, variation, folder)] for job in rest]
        command, products = prepare(jobs, folder)
        with log.open("wb") as stream:
            outcome = execute(
                command,
                folder=replay.folder(self._index),
                environment=replay.environment(self._index) | {"TMPDIR": str(folder)},
                log=stream,
                deadline=deadline,
                lock=replay.workspace.lock,
                stop=stop,
            )
        succeeded = outcome.succeeded and products[-1].is_file()
        output = replay.as_built(products[-1].read_bytes()) if succeeded else None
        remarks = b"".join(path.read_bytes() for path in sorted(folder.glob(f"{REMARKS}*")))
        shutil.rmtree(folder)
        return Compiled(output, log, replay.as_built(remarks), outcome.timed_out)

    def _replay(self) -> Replay:
        with self._lock:  # this restores the workspace if a build has used it since the last compile
            return Replay(self._builder, self._spec, self._build)

    def _jobs(self, replay: Replay, options: tuple[Option, ...]) -> list[Job]:
        """Return the jobs up to the code object, with their files in a stand-in folder."""
        if options not in self._listed:
            folder = _stand_in(replay)
            if self._is_job:
                jobs = _with_linker(list(map(replay.here, self.unit.command)), self._target, folder)
            else:
                words = [self.unit.command[0], *(word for option in options for word in option)]
                words += [f"--offload-arch={self._target}", "-w", self.unit.source]
                environment = replay.environment(self._index) | {HIPCC_FLAGS: ""}
                jobs = list_device_jobs(
                    [*map(replay.here, words)], replay.folder(self._index), environment, folder
                )
            self._listed[options] = jobs
        return self._listed[options]


def _replayed(spec: BuildSpec, build: Build, index: int) -> list[str]:
    """Return a unit's program and options, with those that hipcc adds and without its targets."""
    command = Arguments(build.manifest.units[index].command)
    words = [*command.flags(*NOT_REPLAYED), *["--cuda-device-only"] * command.has("--genco")]
    if os.path.basename(command.program).startswith("hipcc"):
        own = build.details.environments[index]
        words += shlex.split(own.get(HIPCC_FLAGS, spec.environment.get(HIPCC_FLAGS, "")))
    return words


def device_jobs_of(spec: BuildSpec, build: Build, index: int, target: str) -> list[Job]:
    """Return a unit's device jobs to read their options. That needs no workspace, and they cannot be run."""
    unit = build.manifest.units[index]
    if "-cc1" in unit.command:
        return [unit.command]
    with tempfile.TemporaryDirectory() as folder:
        (source := Path(folder, os.path.basename(unit.source))).touch()
        command = [*_replayed(spec, build, index), f"--offload-arch={target}", "-w", str(source)]
        environment = spec.environment | build.details.environments[index] | {HIPCC_FLAGS: ""}
        return list_device_jobs(command, Path(folder), environment, Path(folder))


def options_of(words: Sequence[str]) -> tuple[Option, ...]:
    """Group the words of a command line into options."""
    return tuple(map(tuple, Arguments(["", *words]).groups))


def _stand_in(replay: Replay) -> Path:
    return replay.workspace.scratch / "device-jobs"


def _with_linker(job: Job, target: str, folder: Path) -> list[Job]:
    """Return a job of clang that was logged alone, and the link that clang runs after it."""
    job[job.index("-o") + 1] = f"{folder}/out.o"
    level = next((word[2:] for word in reversed(job) if word in ("-O0", "-O1", "-O2", "-O3")), "2")
    link = [str(Path(job[0]).with_name("ld.lld")), "-shared", f"{folder}/out.o", "-o", f"{folder}/out"]
    link += [f"-plugin-opt=mcpu={target.partition(':')[0]}", f"-plugin-opt=O{level}"]
    link.append(
        f"--lto-CGO{level}" if "--offload-new-driver" in job else "-plugin-opt=-amdgpu-internalize-symbols"
    )
    return [job, link]


def _clang_job(job: Job, variation: Variation, folder: Path, replay: Replay) -> Job:
    """Return clang's job as a variation changes it. The job ends with `-x LANGUAGE SOURCE`."""
    options, source = job[:-3], job[-3:]
    if variation.ir is not None:
        (folder / "input").write_bytes(variation.ir)
        source = ["-x", "ir", str(folder / "input")]
        options = [
            word
            for previous, word in zip(["", *options], options, strict=False)
            if previous not in LIBRARY_OPTIONS and word not in (*LIBRARY_OPTIONS, "-discard-value-names")
        ]
    if variation.emit != "code":
        options = [word for word in options if word not in FRONT_END_ACTIONS]
        options.append("-emit-llvm" if variation.emit == "text" else "-emit-llvm-bc")
    if variation.skip_optimiser:
        options.append("-disable-llvm-passes")
    if variation.files:
        options += ["-ivfsoverlay", _overlay(variation.files, folder, replay.workspace.source)]
    if variation.remarks is not None:
        if not any(word.startswith("-debug-info-kind=") for word in options):
            options += ["-debug-info-kind=line-tables-only", "-dwarf-version=5"]
        options += ["-opt-record-file", f"{folder}/{REMARKS}", "-opt-record-passes", variation.remarks]
    return [*options, *(word for each in variation.llvm_options for word in ("-mllvm", each)), *source]


def _overlay(files: tuple[tuple[str, bytes], ...], folder: Path, checkout: Path) -> str:
    """Describe other contents of files to clang, so that parallel compiles can share one checkout."""
    roots = []
    for number, (path, content) in enumerate(files):
        (copy := folder / f"file{number}").write_bytes(content)
        roots.append({"type": "file", "name": str(checkout / path), "external-contents": str(copy)})
    overlay = {"version": 0, "use-external-names": False, "roots": roots}
    (folder / "overlay").write_text(json.dumps(overlay, ensure_ascii=False), "utf-8")
    return str(folder / "overlay")


def _linker_options(job: Job, variation: Variation, folder: Path) -> list[str]:
    options = [f"-mllvm={each}" for each in variation.link_options]
    # In several partitions, passes would run in no fixed order.
    options += ["--lto-partitions=1"] if options else []
    if variation.remarks is not None:
        options += [
            f"-plugin-opt=opt-remarks-filename={folder}/{REMARKS}-link",
            f"-plugin-opt=opt-remarks-passes={variation.remarks}",
        ]
    program = os.path.basename(job[0])
    if "linker-wrapper" in program:
        return [f"--device-linker={each}" for each in options]
    return options if "lld" in program else []
