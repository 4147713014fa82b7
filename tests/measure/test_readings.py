"""The number of a run, from plain output, Google Benchmark, hyperfine and profilers."""

import io
import json
import re
import subprocess

import pytest

from tests.support.command import run, tool
from triage.measure.meter import Meter
from triage.measure.readings import Metric, NoNumber

BENCHMARKS = """
#include <benchmark/benchmark.h>
static void fixed(benchmark::State& state) {
  for (auto _ : state) state.SetIterationTime(state.range(0) * 1e-3);
}
static void broken(benchmark::State& state) { state.SkipWithError("no device"); }
BENCHMARK(fixed)->Arg(2)->UseManualTime()->Unit(benchmark::kMillisecond)->Iterations(3);
BENCHMARK(fixed)->Arg(8)->UseManualTime()->Unit(benchmark::kMicrosecond)->Iterations(3);
BENCHMARK(broken);
BENCHMARK_MAIN();
"""
STATS = '"Name","Calls","TotalDurationNs"\n"_Z4gemmPf.kd",4,1000\n"copy(int*)",1,7000\n'


def reading(text, pattern=None, kernel=None, files=()):
    found = Metric(pattern, kernel and re.compile(kernel))(io.BytesIO(text.encode()), files)
    if isinstance(found, NoNumber):
        raise found
    return found


def number(*arguments, **options):
    return Meter().number(reading(*arguments, **options))


def output_of(*command):
    return subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True).stdout


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("size 4096: 12.5 ms\n", 12.5),
        ("12.5ms on gfx90a with fp16, ROCm 6.2.1, run-7", 12.5),
        ("took 1,234.5 us.", 1234.5),
        ("4096,12", 12),
        ("gemm,512,123.4", 123.4),
        ("time=3e-4", 0.0003),
        ("\x1b[32m.5\x1b[0m\r\n", 0.5),
        ("It took 7.", 7),
        ('{"size": 3, "ms": 4.25}', 4.25),
    ],
)
def test_the_last_number(text, expected):
    assert number(text) == expected


def test_the_first_group_of_the_last_match():
    assert number("time 9 ms, 1 error\ntime 7 ms, 2 errors\n", r"^time (\S+) ms, (\d)") == 7
    assert number("t7 then 8", r"t(\d)") == 7
    assert number("rate 5 GB/s, size 6", r"\S+ GB/s") == 5


@pytest.mark.parametrize(
    ("text", "pattern", "message"),
    [
        ("done", None, "no number"),
        ("5", "time (.*)", "nothing that matches"),
        ("time x", r"time (\d)?", "no number where"),
        ("size 4: 0.00 ms", None, "above zero"),
        ("size 4: -2", None, "above zero"),
        ("size 4: nan ms", None, "above zero"),
        ('{"context": {},\n"benchmarks": [\noops\n{"real_time": 3}]}', None, "--benchmark_out"),
        ('{"results": [{"command": "x", "other": 1}]}', None, "not laid out as expected"),
    ],
)
def test_what_is_no_number(text, pattern, message):
    with pytest.raises(NoNumber, match=message):
        number(text, pattern)


def test_a_change_of_unit_is_no_change():
    meter = Meter()
    assert [meter.number(reading(text)) for text in ("999 ms", "1.001 s")] == pytest.approx([999, 1001])
    with pytest.raises(NoNumber, match="without a unit"):
        meter.number(reading("3 warnings"))


def test_a_rate_is_converted_too():
    meter = Meter()
    texts = ("980 GFLOPS", "1.01 TFlops")
    assert [meter.number(reading(text)) for text in texts] == pytest.approx([980, 1010])
    with pytest.raises(NoNumber, match="in GB/s"):
        meter.number(reading("5 GB/s"))
    units = [reading(text).unit for text in ("5 TOPS", "5 ops", "5 ms/step", "5 tokens/sec", "5 sec")]
    assert units == ["TOPS", "", "ms", "tokens/sec", "sec"]


@pytest.mark.parametrize(
    ("first", "later"),
    [
        ("gemm: 5 ms", "gemm: 7 ms\ntotal: 300 ms"),
        ("gemm: 5", "gemm: 7, checksum 42"),
        ("size 64: 1\nsize 128: 5", "size 64: 1\nsize 128: 7\nsize 256: 30"),
        ("seed 11: 5", "seed 12: 7\nPASSED 3 checks"),
        ("5 ms kernel", "7 ms kernel\n2 s in all"),
        ("warm-up: 9\ngemm: 5", "warm-up: 9\nmatmul: 7"),
    ],
)
def test_printing_more_is_no_change(first, later):
    meter = Meter()
    assert [meter.number(reading(text)) for text in (first, later)] == [5, 7]
    assert first.splitlines()[-1] in meter.source


def test_google_benchmark(tmp_path):
    (tmp_path / "b.cpp").write_text(BENCHMARKS)
    run(tool("g++"), tmp_path / "b.cpp", "-lbenchmark", "-o", program := tmp_path / "b")
    as_json = (program, "--benchmark_format=json")
    for options in ((), ("--benchmark_repetitions=3", "--benchmark_report_aggregates_only=true")):
        text = "warming up 3 times\n" + output_of(*as_json, *options) + "done in 9 s\n"
        assert [number(text), number(text, "fixed/8"), number(text, kernel="fixed/2")] == pytest.approx(
            [4, 8, 2]
        )
    for options in ((), ("--benchmark_repetitions=3",), ("--benchmark_format=csv",)):
        table = output_of(program, *options)
        assert [number(table), number(table, "fixed/8")] == pytest.approx([4, 8])
    with pytest.raises(NoNumber, match="matches none of the benchmarks fixed/2"):
        number(text, "gemm")
    with pytest.raises(NoNumber, match="failed, or none ran"):
        number(output_of(*as_json, "--benchmark_filter=broken"))
    table = output_of(program, f"--benchmark_out={tmp_path}/b.json")
    assert number(table, files=[tmp_path / "b.json"]) == pytest.approx(4)

    fewer = reading(output_of(*as_json, "--benchmark_filter=fixed/2"))
    grown, shrunk = Meter(), Meter()
    assert grown.number(fewer) == pytest.approx(grown.number(reading(text)))
    shrunk.number(reading(text))
    with pytest.raises(NoNumber, match="no time for fixed/8"):
        shrunk.number(fewer)


def test_hyperfine(tmp_path):
    command = (tool("hyperfine"), "-N", "--runs=3", "true", "sleep 0.01", "--export-json")
    assert 0.01 <= number(output_of(*command, "/dev/stdout"), "sleep") < 5
    text = output_of(*command, file := tmp_path / "times.json")
    medians = {each["command"]: each["median"] for each in json.loads(file.read_text())["results"]}
    assert reading(text, files=[file]).values == pytest.approx(medians)
    assert 0.01 <= number(text, "sleep") / {"ms": 1000, "s": 1}[reading(text, "sleep").unit] < 5
    assert reading(text).values.keys() == medians.keys()
    alone = output_of(tool("hyperfine"), "-N", "--runs=2", "true", "--export-json", "/dev/stdout")
    assert list(reading(alone).values) == [""]


def test_a_profile_that_is_printed_or_written(tmp_path):
    assert [number(STATS, kernel=r"gemm\(float"), number(STATS)] == [250, 8000]
    files = [tmp_path / "1_hip_api_stats.csv", tmp_path / "1_kernel_stats.csv"]
    files[0].write_text(STATS.replace("_Z4gemmPf.kd", "hipblas_gemm"))
    files[1].write_text(STATS.replace("1000", "2000"))
    assert number("finished at 12:30", kernel="gemm", files=files) == 500
    with pytest.raises(NoNumber, match="matches none of the profile's kernels"):
        number(STATS, kernel="softmax")
