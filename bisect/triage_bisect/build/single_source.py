"""Compiles one source where it lies, with no build, for `triage kernels` and `triage watch`."""

import io
import json
import os
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Self

from msgspec import Struct

from triage_bisect.build.device_jobs import Job, list_device_jobs, moved, prepare
from triage_bisect.launcher.arguments import INCLUDE_OPTIONS, TARGET_OPTIONS, Arguments, listed_command
from triage_bisect.launcher.headers import GCC_LOG_VARIABLE, logging_to, read_log, read_rules
from triage_bisect.model.settings import Settings
from triage_bisect.system.errors import DriverError
from triage_bisect.system.process import execute
from triage_bisect.system.stamps import is_under, stamp
from triage_bisect.toolchain.hip import build_environment, require_hip_compiler

# Where a project keeps its compile commands, from a folder above the source or from the current one.
DATABASES = ("compile_commands.json", "*build*/compile_commands.json", "build/*/compile_commands.json")


class SourceResult(Struct, frozen=True):
    """What compiling a source gave."""

    code: list[bytes] | None  # the files that hold its GPU code; None if it did not compile
    diagnostics: bytes
    inputs: set[str]  # the files that were read as far as the compile came, and those that could shadow them


class SingleSource:
    """One source with its compile command. Use it in a `with` block, which holds its temporary files."""

    def __init__(self, source: Path, flags: Sequence[str], arch: Sequence[str]) -> None:
        """`flags` follow those of compile_commands.json, and `arch` replaces its targets."""
        self.source = source.absolute()
        self.database: Path | None = None  # the file that the command came from
        self._flags, self._arch = flags, arch
        self._environment = build_environment(Settings(arch=tuple(arch)))
        self._temporary = tempfile.TemporaryDirectory(prefix="triage-")
        self._stand_in = Path(self._temporary.name, "jobs")
        self._choose_command()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._temporary.cleanup()

    def _choose_command(self) -> None:
        """Find the command, and ask the compiler for its jobs, which then serve every compile."""
        listed = next(
            filter(None, (_commands_for(self.source, each) for each in _databases(self.source))), []
        )
        self.database, self._folder, command = listed[0] if listed else self._default_command()
        self.output = Arguments(command).output(self.source.name)
        self.other_commands = len({tuple(Arguments(each).flags()) for _, _, each in listed} or {()}) - 1
        self._database_stamp = stamp(str(self.database))
        is_nvcc = os.path.basename(command[0]).startswith("nvcc")
        options = ("-arch", "--generate-code", "-gencode=") if is_nvcc else TARGET_OPTIONS
        words = Arguments(command).flags(*(options if self._arch else ()))
        words = Arguments([*words, *self._flags]).flags()  # without any option that writes a file
        words += [f"-arch={each}" if is_nvcc else f"--offload-arch={each}" for each in self._arch]
        # hipcc finds its own default, and clang would take gfx906.
        if self.database is None and not Arguments(words).targets:
            words += [f"--offload-arch={each}" for each in self._environment["HCC_AMDGPU_TARGET"].split(",")]
        self.command = [*words, os.path.relpath(self.source) if self.database is None else str(self.source)]
        logging = self._environment | logging_to(self._stand_in / "headers")
        self._jobs: list[Job] = list_device_jobs(self.command, self._folder, logging, self._stand_in)

    def _default_command(self) -> tuple[None, Path, list[str]]:
        compiler = self._environment.get("HIPCXX") or require_hip_compiler(self._environment)
        return None, Path.cwd(), [str(compiler), "-x", "hip", "-O3"]

    def compile(self) -> SourceResult:
        """Compile the device side. If there are no jobs, as for nvcc or bad flags, run the whole command."""
        if stamp(str(self.database)) != self._database_stamp:
            self._choose_command()
        with tempfile.TemporaryDirectory(dir=self._temporary.name) as name:
            folder, log = Path(name), io.BytesIO()
            jobs = moved(self._jobs, self._stand_in, folder) or [
                [*self.command, "-c", "-o", f"{folder}/out.o"]
            ]
            command, products = prepare(jobs, folder)
            own = {**logging_to(folder / "headers"), GCC_LOG_VARIABLE: f"{folder}/rules", "TMPDIR": name}
            outcome = execute(command, folder=self._folder, environment=self._environment | own, log=log)
            headers = read_log(folder / "headers") | read_rules(folder / "rules")
            inputs = {os.path.normpath(self._folder / path) for path in headers}
            inputs.update(self._shadows(inputs))
            inputs.update(str(path) for path in (self.source, self.database) if path)
            code = [path.read_bytes() for path in products if path.is_file()] if outcome.succeeded else None
            return SourceResult(code, log.getvalue(), inputs)

    def _shadows(self, headers: set[str]) -> list[str]:
        """Return the paths at which a new file could take the place of one of the project's headers."""
        named = Arguments(self.command).values(*INCLUDE_OPTIONS)
        folders = {str(self.source.parent), *(os.path.normpath(self._folder / each) for each in named)}
        names = {
            os.path.relpath(path, folder) for path in headers for folder in folders if is_under(path, folder)
        }
        return [f"{folder}/{name}" for folder in folders for name in names]


def _databases(source: Path) -> Iterator[Path]:
    """Yield each compile_commands.json that may be a source's, the nearest first."""
    for start in (*source.parents, Path.cwd()):
        for database in (path for pattern in DATABASES for path in sorted(start.glob(pattern))):
            # Its commands will be run, and anyone can put a file into a shared folder such as /tmp.
            if database.is_file() and database.stat().st_uid in (os.getuid(), source.stat().st_uid):
                yield database


def _commands_for(source: Path, database: Path) -> list[tuple[Path, Path, list[str]]]:
    """Return each command that a database has for a source, after the database and the command's folder."""
    text, found = database.read_bytes(), []
    if source.name.isascii() and source.name.encode() not in text:
        return []  # it is another project's, and may be damaged for all that it matters here
    try:
        for entry in json.loads(text):
            folder = database.parent / entry["directory"]
            if (
                Path(entry["file"]).name == source.name
                and (folder / entry["file"]).resolve() == source.resolve()
            ):
                found.append((database, folder, listed_command(entry, str(folder))))
    except (ValueError, LookupError, TypeError) as error:
        raise DriverError(f"{database} is no list of compile commands: {error}") from error
    return found
