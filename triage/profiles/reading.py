"""Reads a profile in any of the supported formats, which is told from its content."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path

import msgspec
from msgspec import Struct

from triage.containers.compressions import compression_of
from triage.model.effect import KernelTime
from triage.model.errors import TriageError, Unreadable
from triage.profiles.tables import Measurement, read_table
from triage.text.decoding import as_utf8, decode, printable

SQLITE_MAGIC = b"SQLite format 3\0"
LARGEST_FILE = 4 << 30
FORMATS = (
    "rocprofv3's kernel_stats.csv, kernel_trace.csv or rocpd database, rocprof's stats.csv, "
    "PyTorch's trace JSON, or the cuda_gpu_kern_sum report of `nsys stats`"
)


class Profile(Struct, frozen=True):
    """The time that each kernel took, by its name as the profiler spells it."""

    path: str
    times: dict[str, KernelTime]

    @property
    def total_ns(self) -> float:
        """The time of all the kernels together."""
        return sum(time.total_ns for time in self.times.values())


class _Event(Struct, gc=False):
    cat: str = ""
    name: str = ""
    dur: float = 0  # microseconds


class _Trace(Struct, rename="camel"):
    trace_events: list[_Event]


def read_profile(path: Path) -> Profile:
    """Read a profile, or raise TriageError with the reason why it is none."""
    shown = printable(str(path))
    try:
        profile = Profile(shown, _totals(_measurements(path)))
    except OSError as error:
        raise TriageError(f"cannot read the profile {shown}: {error.strerror}") from error
    except (Unreadable, ValueError, RecursionError, sqlite3.Error) as error:
        raise TriageError(f"cannot read the profile {shown}: {error}. triage reads {FORMATS}") from error
    if not profile.total_ns:
        raise TriageError(f"the profile {shown} holds no kernel times. triage reads {FORMATS}")
    return profile


def _measurements(path: Path) -> Iterable[Measurement]:
    with path.open("rb") as file:
        if file.peek(len(SQLITE_MAGIC)).startswith(SQLITE_MAGIC):
            return _read_rocpd(path)
        compression = compression_of(file.peek(16))
        chunks = iter(lambda: file.read(1 << 20), b"")
        data = bytearray()
        for piece in compression.decompress(chunks) if compression else chunks:
            data += piece
            if len(data) > LARGEST_FILE:
                raise Unreadable("it is larger than 4 GiB")
    text = as_utf8(bytes(data))
    return _read_trace(text) if text[:100].lstrip().startswith(b"{") else read_table(decode(text))


def _read_rocpd(path: Path) -> list[Measurement]:
    """Read the view `kernels` of rocprofv3's database, which has a row for each launch."""
    with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as database:
        rows = database.execute("SELECT name, COUNT(*), TOTAL(duration) FROM kernels GROUP BY name")
        return [Measurement(str(name), calls, total) for name, calls, total in rows]


def _read_trace(data: bytes) -> Iterator[Measurement]:
    """Read a trace in Chrome's format. PyTorch's category was "Kernel" before it became "kernel"."""
    for event in msgspec.json.decode(data, type=_Trace).trace_events:
        if event.cat.lower() == "kernel":
            yield Measurement(event.name, 1, 1000 * event.dur)


def _totals(measurements: Iterable[Measurement]) -> dict[str, KernelTime]:
    times: dict[str, KernelTime] = {}
    for name, calls, total_ns in measurements:
        if not 0 <= total_ns < float("inf"):
            raise ValueError(f"the time of {name[:100]} is {total_ns}")
        before = times.get(name, KernelTime(0, 0))
        times[name] = KernelTime(before.calls + calls, before.total_ns + total_ns)
    return times
