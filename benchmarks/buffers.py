"""The debugger's commands on large buffers, beside dumping the memory and loading it in NumPy."""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import Cost, Result, best_of, cost_of, program

ROOT = Path(__file__).parent.parent
SIDE = 1 << 14
COUNT = SIDE * SIDE
NUMBERS_PER_SECOND = 50e6
# Fills 1 GiB with numbers of the type in argv[1] that are about normally distributed, and a second
# buffer with a copy in which one tile is wrong.
SOURCE = r"""
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
int main(int argc, char **argv) {
  size_t side = 1 << 14, count = side * side, width = strchr(argv[1], '6') ? 2 : 4;
  char *a = malloc(count * width), *b = malloc(count * width);
  for (size_t i = 0; i < 1 << 20; ++i) {
    float number = drand48() + drand48() + drand48() + drand48() - 2;
    _Float16 half = number;
    int32_t integer = number * 1000;
    char *kind = argv[1], *bits = *kind == 'i' ? (char *)&integer : (char *)&number + 4 - width;
    memcpy(a + i * width, strcmp(kind, "f16") ? bits : (char *)&half, width);
  }
  for (size_t i = 1; i < count >> 20; ++i) memcpy(a + (i * width << 20), a, width << 20);
  memset(a + (count - 1) * width, 0xFF, width);
  if (argc > 2) {
    memcpy(b, a, count * width);
    for (size_t row = 64; row < 128; ++row) memset(b + (row * side + 256) * width, 0x55, 64 * width);
  }
  __builtin_trap();
}
"""
DTYPES = {"f32": "float32", "f16": "float16", "bf16": "bfloat16", "i32": "int32"}
PEER = "`dump memory`, then NumPy"
NUMPY_IMPORTS = "import ml_dtypes, numpy as np; "
NUMPY_VIEW = "print(np.nanmin(a), np.nanmax(a), np.isnan(a).sum(), np.isinf(a).sum(), np.isnan(a).argmax())"
NUMPY_MISMATCH = "print(np.flatnonzero(~np.isclose(a, b, 0, 0, equal_nan=True)).size)"


def _debug(debugger: str, target: list[str], commands: list[str], output: Path) -> Cost:
    if debugger == "gdb":
        steps = [f"--eval-command={each}" for each in (f"source {ROOT}/gdbinit", "run", *commands)]
        return cost_of([program("gdb"), "-nx", "-batch", *steps, "--args", *target], output=output)
    steps = ["-o", f"command source {ROOT}/lldbinit", "-o", "run"]
    steps += [word for each in (*commands, "kill", "quit") for word in ("-k", each)]
    return cost_of([program("lldb"), "-x", "--batch", *steps, "--", *target], output=output)


def _net(debugger: str, target: list[str], commands: list[str], output: Path) -> Cost:
    """Return the cost of the commands, without that of starting the debugger and the program."""
    start = best_of(lambda: _debug(debugger, target, [], output), 2)
    whole = best_of(lambda: _debug(debugger, target, commands, output), 2)
    return Cost(whole.cpu - start.cpu, whole.wall - start.wall, whole.megabytes)


def _peer(target: list[str], names: str, script: str, scratch: Path) -> Cost:
    size = COUNT * (2 if "16" in target[1] else 4)
    dumps = [f"dump binary memory {scratch / name} {name} {name}+{size}" for name in names]
    dump = _net("gdb", target, dumps, scratch / "output")
    loads = "".join(f"{name} = np.fromfile('{scratch / name}', '{DTYPES[target[1]]}'); " for name in names)
    numpy = cost_of([sys.executable, "-c", NUMPY_IMPORTS + loads + script])
    return Cost(dump.cpu + numpy.cpu, dump.wall + numpy.wall, max(dump.megabytes, numpy.megabytes))


def run(scratch: Path) -> Iterator[Result]:
    """Measure `view` on each common type, and `mismatch`, on 268 million numbers in a live process."""
    executable, output = str(scratch / "fill"), scratch / "output"
    compiler = [program("gcc"), "-g", "-x", "c", "-", "-o", executable]
    subprocess.run(compiler, input=SOURCE, text=True, check=True)
    for type in DTYPES:
        peer = _peer([executable, type], "a", NUMPY_VIEW, scratch)
        for debugger in ("gdb", "lldb") if type in ("f32", "bf16") else ("gdb",):
            ours = _net(debugger, [executable, type], [f"triage view a {type} {SIDE}x{SIDE}"], output)
            assert ("NaN 0" if type == "i32" else f"NaN at [{SIDE - 1}, {SIDE - 1}]") in output.read_text()
            job = f"`view`, {type}, {debugger}: {COUNT / ours.cpu / 1e6:.0f} million a second"
            yield Result(job, ours, PEER, peer, COUNT / NUMBERS_PER_SECOND / peer.cpu)
    target = [executable, "f32", "twice"]
    ours = _net("gdb", target, [f"triage mismatch a b f32 {SIDE}x{SIDE}"], output)
    assert "1 tile of 64x64, at [64, 256]" in output.read_text()
    job = f"`mismatch`, f32, one bad tile, gdb: {COUNT / ours.cpu / 1e6:.0f} million a second"
    yield Result(job, ours, PEER, _peer(target, "ab", NUMPY_MISMATCH, scratch), None)
