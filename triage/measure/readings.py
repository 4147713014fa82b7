"""Finds the number that a benchmark gave, in what it printed and in the files that it wrote."""

import json
import re
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from statistics import median
from typing import Any, BinaryIO

from msgspec import Struct

from triage.kernels.naming.mangling import demangle
from triage.model.effect import KernelTime
from triage.model.errors import TriageError
from triage.profiles.matching import DESCRIPTOR_SUFFIX
from triage.profiles.reading import read_profile
from triage.text.counting import some
from triage.text.decoding import decode
from triage.text.escapes import strip_ansi

MOST_BYTES = 64 << 20  # of a run's output, from its end
NANOSECONDS = {"ns": 1, "us": 1e3, "µs": 1e3, "μs": 1e3, "ms": 1e6, "s": 1e9}
# "12.5", "1,024", "3e-4", "12.5ms"; but nothing in "gfx90a", "fp16", "1.2.3" or "run-7"
NUMBER = re.compile(
    r"(?<![\w.])(?<!\w-)-?(?>(?:(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d+)?)(?!\.\d)"
    r"|(?<![\w.])-?(?i:nan|inf)\b"
)
# " ms" after a number
TIME_UNIT = re.compile(rf" ?({'|'.join(NANOSECONDS)})\b(?!/[sS]\b)")
# The "{" that opens a JSON document: '{' on a line of its own, or '{"results": [' at the start of one
JSON_START = re.compile(r'^\{(?=\s*")', re.MULTILINE)
HYPERFINE = "hyperfine's median"
RESULT_SUFFIXES = (".json", ".csv", ".db", ".gz")


class NoNumber(Exception):
    """A run gave no number. The message says what is missing."""


class Reading(Struct, frozen=True):
    """The numbers of one run."""

    source: str  # where they come from, in words
    values: dict[str, float]  # by benchmark; a single number has the empty name
    unit: str = ""  # a key of NANOSECONDS, if they are known to be times
    is_time: bool = False  # the format says so, whatever the user says


class Metric(Struct, frozen=True):
    """Says which number of a run to take."""

    pattern: str | None = None  # of --metric
    kernel: re.Pattern[str] | None = None  # of --kernel

    def __call__(self, log: BinaryIO, files: Sequence[Path]) -> Reading | NoNumber:
        """Read a run's output and the files that it wrote."""
        log.seek(max(0, log.seek(0, 2) - MOST_BYTES))
        text = strip_ansi(decode(log.read())).replace("\r\n", "\n")
        files = [file for file in files if file.suffix in RESULT_SUFFIXES and file.is_file()]
        try:
            if self.pattern is not None and re.compile(self.pattern).groups:
                return self._printed(text)
            return self._benchmarks(text, files) or self._profile(text, files) or self._printed(text)
        except NoNumber as error:
            return error

    def _printed(self, text: str) -> Reading:
        """Return the last number in the text, or in the last match of --metric."""
        start, end, source = 0, len(text), "the last number printed"
        if self.pattern is not None:
            if not (matches := list(re.finditer(self.pattern, text, re.MULTILINE))):
                raise NoNumber("it printed nothing that matches --metric")
            start, end = matches[-1].span(min(1, matches[-1].re.groups))
            source = "the number of --metric"
        if not (numbers := list(NUMBER.finditer(text[start:end]))):
            raise NoNumber("it printed no number" + (" where --metric matches" if self.pattern else ""))
        unit = TIME_UNIT.match(text, start + numbers[-1].end())
        return Reading(source, {"": float(numbers[-1][0].replace(",", ""))}, unit[1] if unit else "")

    def _benchmarks(self, text: str, files: Sequence[Path]) -> Reading | None:
        small = (file for file in files if file.suffix == ".json" and file.stat().st_size <= MOST_BYTES)
        texts = [text, *(decode(file.read_bytes()) for file in small)]
        found = [
            reading for each in texts for reading in map(_benchmark_results, _documents(each)) if reading
        ]
        if not found and '"real_time":' in text and '"benchmarks":' in text:
            raise NoNumber(
                "other output cuts into Google Benchmark's JSON; use --benchmark_out=$TRIAGE_OUT/b.json"
            )
        if not found:
            return None
        # hyperfine writes its document again after each command, and a script may run several programs.
        last = found[-1]
        times = {
            name: value * NANOSECONDS[reading.unit] / NANOSECONDS[last.unit]
            for reading in found
            for name, value in reading.values.items()
        }
        names = [name for name in times if re.search(self.pattern or "", name)]
        if not names:
            raise NoNumber(f"--metric matches none of the benchmarks {some(list(times), 5)}")
        names = [name for name in names if self.kernel and self.kernel.search(name)] or names
        if (
            len(times) == 1 and last.source == HYPERFINE
        ):  # its name is a command line, with this machine's paths
            return Reading(HYPERFINE, {"": times[names[0]]}, last.unit, is_time=True)
        return Reading(last.source, {name: times[name] for name in names}, last.unit, is_time=True)

    def _profile(self, text: str, files: Sequence[Path]) -> Reading | None:
        times = _kernel_times(text, files) if self.pattern is None else {}
        if not times:
            return None
        if self.kernel is None:
            total = sum(time.total_ns for time in times.values())
            return Reading("the profile's time in all kernels", {"": total}, "ns", is_time=True)
        names = {name: DESCRIPTOR_SUFFIX.sub("", name) for name in times}
        chosen = [
            times[name]
            for name, plain in names.items()
            if any(map(self.kernel.search, (plain, demangle(plain))))
        ]
        if not chosen:
            raise NoNumber(f"--kernel matches none of the profile's kernels: {some(list(times), 3)[:300]}")
        # Many benchmarks launch a kernel for a fixed time, so a slower one is only launched less often.
        together = KernelTime(sum(time.calls for time in chosen), sum(time.total_ns for time in chosen))
        return Reading(
            "the profile's time for a launch of --kernel", {"": together.mean_ns}, "ns", is_time=True
        )


def _documents(text: str) -> Iterator[Any]:
    """Yield the JSON objects in a text, among whatever else was printed."""
    decoder, end = json.JSONDecoder(), 0
    for start in JSON_START.finditer(text):
        if start.start() >= end:
            with suppress(ValueError, RecursionError):
                document, end = decoder.raw_decode(text, start.start())
                yield document


def _benchmark_results(document: dict[str, Any]) -> Reading | None:
    """Read a document of Google Benchmark or of hyperfine."""
    try:
        if isinstance(benchmarks := document.get("benchmarks"), list) and (
            "context" in document or any("real_time" in each for each in benchmarks)
        ):
            return _google_benchmark(benchmarks)
        if isinstance(results := document.get("results"), list) and any(
            isinstance(each, dict) and "command" in each for each in results
        ):
            return Reading(HYPERFINE, dict(map(_hyperfine_median, results)), "s")
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise NoNumber(
            f"its JSON is not laid out as expected ({error!r}); pick a number with --metric"
        ) from error
    return None


def _google_benchmark(benchmarks: list[dict[str, Any]]) -> Reading:
    """Take each benchmark's median. A benchmark that failed or was skipped has the time 0."""
    times, unit = defaultdict(list), None
    for entry in benchmarks:
        if entry.get("aggregate_name", "median") == "median" and entry.get("real_time"):
            own = entry.get("time_unit", "ns")
            unit = unit or own
            name = str(entry.get("run_name") or entry["name"])
            times[name].append(float(entry["real_time"]) * NANOSECONDS[own] / NANOSECONDS[unit])
    if unit is None:
        raise NoNumber("Google Benchmark gave no times: its benchmarks failed, or none ran")
    return Reading("Google Benchmark's real time", {name: median(each) for name, each in times.items()}, unit)


def _hyperfine_median(result: dict[str, Any]) -> tuple[str, float]:
    """Version 2 keeps under `summary` what version 1 has at the top."""
    summary = result["summary"]["time_wall_clock"] if "summary" in result else result
    return str(result["command"]), float(summary.get("median") or summary["mean"])


def _kernel_times(text: str, files: Sequence[Path]) -> dict[str, KernelTime]:
    """Return the kernel times of a profile that was printed or written, or nothing if there is none."""
    # rocprofv3 writes tables of API calls with the same columns as kernel_stats.csv.
    files = [file for file in files if "kernel" in file.name] or files
    times: dict[str, KernelTime] = {}
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", errors="replace") as printed:
        printed.write(text)
        printed.flush()
        for file in (Path(printed.name), *files):
            with suppress(TriageError):  # it is no profile
                times = read_profile(file).times | times
    return times
