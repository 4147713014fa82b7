"""Reads the kernels of a source file by compiling it, for `triage kernels` and `triage watch`."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from triage.containers.blob import Bytes
from triage.containers.member import Member
from triage.jobs.programs import programs
from triage.jobs.project.project import driver_errors
from triage.jobs.project.sides import checked_target
from triage.kernels.reader import Context
from triage.kernels.snapshot import read_members
from triage.model.document import Gap, Side
from triage.model.errors import TriageError
from triage.model.kernel import Snapshot
from triage.text.counting import count
from triage.text.decoding import decode, printable
from triage.text.escapes import strip_ansi
from triage_bisect.api.builds import SingleSource, SourceResult


@contextmanager
def opened(path: Path, flags: Sequence[str], arch: Sequence[str]) -> Iterator[SingleSource]:
    """Find how a source is compiled, and yield what compiles it."""
    if not path.is_file():
        raise TriageError(f"{path} is no source file")
    with driver_errors(), SingleSource(path, flags, list(map(checked_target, arch))) as source:
        yield source


def snapshot_of(path: Path, source: SingleSource, result: SourceResult) -> Snapshot:
    """Return the kernels that a compile gave. If it failed, a gap holds what the compiler said."""
    name = printable(str(path))
    snapshot = read_members([Member(name, Bytes(code)) for code in result.code or ()], Context(programs))
    snapshot.side = Side(label=name, build_commands=[printable(shlex.join(source.command))])
    if result.code is None:
        snapshot.failed = True
        said = strip_ansi(decode(result.diagnostics)).rstrip()
        snapshot.gaps.append(Gap(f"{name} did not compile. {origin_of_flags(source)}\n{said}", "kernels"))
    if source.other_commands:
        others = count(source.other_commands, "other command")
        message = f"{name} was compiled as for {printable(source.output)}; the build has {others} for it"
        snapshot.gaps.append(Gap(message, "detail"))
    if any(kernel.stages[-1].name == "llvm" for kernel in snapshot.kernels):
        advice = "with -fgpu-rdc, add `-- -fno-gpu-rdc` to see it alone"
        snapshot.gaps.append(Gap(f"{name} gives bitcode, which has no resources yet; {advice}", "kernels"))
    return snapshot


def origin_of_flags(source: SingleSource) -> str:
    """Say in a sentence where a source's flags came from."""
    if source.database:
        return f"Its flags are from {printable(str(source.database))}."
    return "No compile_commands.json lists it, so it has only the flags after --."


def read_source(path: Path, flags: Sequence[str], arch: Sequence[str]) -> Snapshot:
    """Compile a source once, and return its kernels."""
    with opened(path, flags, arch) as source:
        return snapshot_of(path, source, source.compile())
