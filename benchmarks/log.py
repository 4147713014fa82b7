"""A large build log in which one line in a thousand is a diagnostic."""

import json
import random
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import TRIAGE, Result, best, growth, once

DISTINCT = 300
ORDINARY = (
    "[{n}/90000] Building CXX object library/src/CMakeFiles/rocblas.dir/blas3/gemm_{n}.cpp.o\n",
    "/opt/rocm/bin/hipcc -DNDEBUG -I/src/library/include -O3 -Wall -fPIC --offload-arch=gfx90a -c k{n}.cpp\n",
    "-- Installing: /opt/rocm/include/rocblas/internal/header_{n}.h\n",
    "[ RUN      ] gemm/quick.f32_r_NN_{n}\n",
    "[       OK ] gemm/quick.f32_r_NN_{n} (12 ms)\n",
)
DIAGNOSTIC = (
    "/src/library/k{n}.cpp:{n}:9: warning: unused variable 'tile_{n}' [-Wunused-variable]\n"
    "  {n} |     int tile_{n};\n      |         ^~~~\n"
)


def _write(path: Path, size: int) -> None:
    chance = random.Random(0)
    blocks = [
        "".join(chance.choice(ORDINARY).format(n=chance.randrange(90_000)) for _ in range(997))
        + DIAGNOSTIC.format(n=100 + number)
        for number in range(DISTINCT)
    ]
    with path.open("w") as file:
        while file.tell() < size:
            file.writelines(blocks)


def run(scratch: Path) -> Iterator[Result]:
    log, report = scratch / "build.log", scratch / "report.json"
    command = [TRIAGE, "log", str(log), "--format", "json"]
    _write(log, 200_000_000)
    ours = best(lambda: once(command, 1, report))
    assert len(json.loads(report.read_bytes())["findings"]) == DISTINCT
    peer = best(lambda: once(["grep", "-cE", "warning|error", log]))
    yield Result("`log` on 200 MB", ours, "`grep -cE 'warning\\|error'`", peer, 3, 150)
    _write(log, 2_000_000_000)
    yield growth("the same at 2 GB", once(command, 1), ours)
    costs = []
    for size in (100_000_000, 10_000_000):
        log.write_text("a line with no end, " * (size // 20) + "\n" + DIAGNOSTIC.format(n=1))
        costs.append(once(command, 1))
    yield growth("`log` with a 100 MB line", *costs)
