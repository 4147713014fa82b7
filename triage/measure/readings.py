"""Finds the number that a benchmark gave, in what it printed and in the files that it wrote."""

import csv
import json
import re
import tempfile
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from statistics import median
from typing import Any, BinaryIO

from msgspec import Struct, structs

from triage.kernels.naming.mangling import demangle
from triage.measure.units import NANOSECONDS, UNIT
from triage.model.effect import KernelTime
from triage.model.errors import TriageError
from triage.profiles.matching import DESCRIPTOR_SUFFIX
from triage.profiles.reading import read_profile
from triage.text.counting import some
from triage.text.decoding import decode
from triage.text.escapes import strip_ansi

MOST_BYTES = 64 << 20  # of a run's output, from its end
MOST_NUMBERS = 200  # of those printed, from the end
LONGEST_LINE = 200  # of those that a report quotes
# "12.5", "1,024", "3e-4", "12.5ms"; but nothing in "gfx90a", "fp16", "1.2.3" or "run-7". In "gemm,512,123.4",
# the commas part fields and not thousands.
NUMBER = re.compile(
    r"(?<![\w.])(?<!\w-)-?"
    r"(?>(?:(?:(?<!,)\d{1,3}(?:,\d{3})+(?!,?\d)|\d+)(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d+)?)(?!\.\d)"
    r"|(?<![\w.])-?(?i:nan|inf)\b"
)
# The "{" that opens a JSON document: '{' on a line of its own, or '{"results": [' at the start of one
JSON_START = re.compile(r'^\{(?=\s*")', re.MULTILINE)
# Benchmark           Time             CPU   Iterations
GOOGLE_HEADING = re.compile(r"^Benchmark +Time +CPU +Iterations", re.MULTILINE)
# BM_gemm/64_median        1234 ns         1230 ns       567000
GOOGLE_ROW = re.compile(r"^(\S.{0,1000}?)(?<! ) +([\d.]+) ([num]?s) +[\d.]+ [num]?s +\d+", re.MULTILINE)
GOOGLE_CSV_HEADING = "name,iterations,real_time,cpu_time,time_unit"
# The "_median" of "BM_gemm/64_median"
GOOGLE_AGGREGATE = re.compile(r"_(mean|median|stddev|cv|BigO|RMS)$")
# Benchmark 1: ./bench
#   Time (mean ± sigma):      11.2 ms ±   0.1 ms
HYPERFINE_ROW = re.compile(r"^Benchmark #?\d+: (.*)\n +Time \(.*?\): +([\d.]+) ([µm]?s)\b", re.MULTILINE)
HYPERFINE_MEDIAN, HYPERFINE_MEAN = "hyperfine's median", "hyperfine's mean"
RESULT_SUFFIXES = (".json", ".csv", ".db", ".gz")


class NoNumber(Exception):
    """A run gave no number. The message says what is missing."""


class Reading(Struct, frozen=True):
    """The numbers of one run."""

    source: str  # where they come from, in words
    values: dict[str, float]  # by benchmark; a single number has the empty name
    unit: str = ""  # if they are known to be times or rates
    is_time: bool = False  # and the user did not pick it out by a pattern, so lower must be better
    # For the last number printed: its line, the words that say what it is, and the numbers before it.
    line: str = ""
    label: str = ""
    earlier: "list[Reading]" = []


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
        if self.pattern is None:
            if not (numbers := deque(NUMBER.finditer(text), MOST_NUMBERS)):
                raise NoNumber("it printed no number")
            *earlier, last = map(_labelled, numbers)
            return structs.replace(last, earlier=earlier)
        if not (matches := list(re.finditer(self.pattern, text, re.MULTILINE))):
            raise NoNumber("it printed nothing that matches --metric")
        start, end = matches[-1].span(min(1, matches[-1].re.groups))
        if not (numbers := deque(NUMBER.finditer(text[start:end]), 1)):
            raise NoNumber("it printed no number where --metric matches")
        unit = UNIT.match(text, start + numbers[0].end())
        return Reading("the number of --metric", _value(numbers[0]), unit[1] if unit else "")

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
        # The last number of a table counts runs or iterations, so it would mislead.
        tables = () if found else _tables(text)
        found += [table for table in tables if any(re.search(self.pattern or "", n) for n in table.values)]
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
        # hyperfine's name for a benchmark is a command line, with this machine's paths.
        if len(times) == 1 and last.source in (HYPERFINE_MEDIAN, HYPERFINE_MEAN):
            return Reading(last.source, {"": times[names[0]]}, last.unit, is_time=True)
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


def _value(number: re.Match[str]) -> dict[str, float]:
    return {"": float(number[0].replace(",", ""))}


def _labelled(number: re.Match[str]) -> Reading:
    """Read a printed number. Its label is the text before it on its line, or else the text after it."""
    text, (start, end) = number.string, number.span()
    unit = UNIT.match(text, end)
    before = text[max(0, start - LONGEST_LINE) : start].rpartition("\n")[2]
    after = text[end : end + LONGEST_LINE].partition("\n")[0]
    line, label = before + number[0] + after, before.strip() or after.removeprefix(unit[0] if unit else "")
    return Reading(
        "the last number printed",
        _value(number),
        unit[1] if unit else "",
        is_time=bool(unit and unit[1] in NANOSECONDS),
        line=line.strip() if label and len(line) < LONGEST_LINE else "",  # a part could cut a secret in two
        label=label,
    )


def _tables(text: str) -> Iterator[Reading]:
    """Yield the times in what Google Benchmark and hyperfine print when they are not asked for JSON."""
    rows = GOOGLE_ROW.findall(text) if GOOGLE_HEADING.search(text) else []
    with suppress(csv.Error):
        fields = csv.reader(text.partition(GOOGLE_CSV_HEADING)[2].splitlines())
        rows += [(row[0], row[2], row[4]) for row in fields if len(row) > 4 and row[4] in NANOSECONDS]
    if entries := [
        {
            "name": GOOGLE_AGGREGATE.sub("", name),
            "aggregate_name": aggregate[1] if (aggregate := GOOGLE_AGGREGATE.search(name)) else "median",
            "real_time": float(time),
            "time_unit": unit,
        }
        for name, time, unit in rows
        if NUMBER.fullmatch(time)
    ]:
        yield _google_benchmark(entries)
    for name, time, unit in HYPERFINE_ROW.findall(text):
        yield Reading(HYPERFINE_MEAN, {name: float(time)}, unit)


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
            return Reading(HYPERFINE_MEDIAN, dict(map(_hyperfine_median, results)), "s")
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
