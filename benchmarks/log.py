"""Large build logs in which one line in a thousand is a diagnostic."""

import json
import random
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from benchmarks.measure import REPEATS, TRIAGE, Result, best_in_turns, cost_of, scaling

BLOCKS = 300
ORDINARY = (
    "[{n}/90000] Building CXX object library/src/CMakeFiles/rocblas.dir/blas3/gemm_{n}.cpp.o\n",
    "/opt/rocm/bin/hipcc -DNDEBUG -I/src/library/include -O3 -Wall -fPIC --offload-arch=gfx90a -c k{n}.cpp\n",
    "-- Installing: /opt/rocm/include/rocblas/internal/header_{n}.h\n",
    "[ RUN      ] gemm/quick.f32_r_NN_{n}\n",
    "[       OK ] gemm/quick.f32_r_NN_{n} (12 ms)\n",
)
HARMLESS = (
    "[{n}/90000] Building CXX object lib/Support/CMakeFiles/LLVMSupport.dir/ErrorHandling{n}.cpp.o\n",
    "clang++ -DHAS_ERROR_LIMIT=1 -D_CRT_SECURE_NO_WARNINGS -Werror -Wno-error=deprecated -c k{n}.cpp\n",
    "[       OK ] Plan{n}.ReturnsError (0 ms)\n",
)
TRANSLATED = "-- 正在安装 à /opt/bibliothèque/ядро_{n}.h\n"
DIAGNOSTIC = (
    "/src/library/k{n}.cpp:{n}:9: warning: unused variable 'tile_{n}' [-Wunused-variable]\n"
    "  {n} |     int tile_{n};\n      |         ^~~~\n"
)
WITH_NOTES = (
    "In file included from /src/library/k{n}.cpp:3:\n"
    + DIAGNOSTIC.replace(".cpp", ".hpp")
    + "/src/library/k{n}.cpp:40:5: note: in instantiation of 'tile<float, {n}>' requested here\n"
    "   40 |     tile<float, {n}>(x);\n      |     ^\n"
    "/src/library/tile.hpp:7:3: note: expanded from macro 'TILE'\n    7 |   tile<T, N>(x)\n      |   ^\n"
    "1 warning generated when compiling for gfx90a.\n"
)


class Log(NamedTuple):
    """A kind of log: its ordinary lines, its diagnostic, and whether diagnostics repeat."""

    ordinary: Sequence[str] = ORDINARY
    diagnostic: str = DIAGNOSTIC
    line: str = "{}\n"  # how each line is decorated
    repeats: bool = True


# These show how the ratio depends on the log. The target for time is set on the plain one.
VARIANTS = {
    "with CRLF": Log(line="{}\r\n"),
    "with CI timestamps": Log(line="2026-03-09T08:14:00.5073129Z {}\n"),
    "with harmless words (`-Werror`, `ErrorHandling.cpp`)": Log((*ORDINARY, *HARMLESS)),
    "with non-ASCII text": Log((*ORDINARY, TRANSLATED)),
    "with no diagnostic repeated": Log(repeats=False),
    "with notes and snippets": Log(diagnostic=WITH_NOTES),
    "of short progress lines": Log(["[{n}/90000] Building CXX object k{n}.o\n"]),
    "of ninja on a terminal": Log(["\r" + ORDINARY[0].replace("\n", "\x1b[K")], "\n" + DIAGNOSTIC),
    "with colour on every line": Log(line="\x1b[32m{}\x1b[0m\n"),
}


def _write(path: Path, size: int, log: Log) -> int:
    """Write a log of about `size` bytes, and return the number of its distinct diagnostics."""

    def decorated(text: str) -> str:
        *lines, rest = text.split("\n")
        return "".join(map(log.line.format, lines)) + rest

    chance = random.Random(0)
    blocks = [
        decorated("".join(chance.choice(log.ordinary).format(n=chance.randrange(90_000)) for _ in range(997)))
        for _ in range(BLOCKS)
    ]
    count = 0
    with path.open("w", encoding="utf-8") as file:
        while file.tell() < size:
            number = count % BLOCKS if log.repeats else count
            file.write(blocks[count % BLOCKS] + decorated(log.diagnostic.format(n=100 + number)))
            count += 1
    return min(count, BLOCKS) if log.repeats else count


def run(scratch: Path) -> Iterator[Result]:
    """Measure `log` beside grep, and on ten times the input."""
    path, report = scratch / "build.log", scratch / "report.json"
    command = [TRIAGE, "log", str(path), "--format", "json"]

    def beside_grep(job: str, log: Log) -> Result:
        distinct = _write(path, 200_000_000, log)
        grep = ["grep", "-cE", "warning|error", str(path)]
        ours, peer = best_in_turns(REPEATS, lambda: cost_of(command, 1, report), lambda: cost_of(grep))
        assert len(json.loads(report.read_bytes())["findings"]) == distinct
        return Result(job, ours, "`grep -cE 'warning\\|error'`", peer, 3, 150)

    yield (plain := beside_grep("`log` on 200 MB", Log()))
    for name, log in VARIANTS.items():
        yield beside_grep(f"200 MB {name}", log)._replace(at_most=None)
    _write(path, 2_000_000_000, Log())
    yield scaling("`log` on 2 GB", cost_of(command, 1), plain.ours)
    for job, piece in (
        ("a 100 MB line", "a line with no end, "),
        ("100 MB of `error:` in a line", "error: {} "),
    ):
        costs = []
        for size in (100_000_000, 10_000_000):
            line = "".join(map(piece.format, range(10**7, 10**7 + size // len(piece.format(10**7)))))
            path.write_text(line + "\n" + DIAGNOSTIC.format(n=1))
            costs.append(cost_of(command, 1))
        yield scaling(f"`log` with {job}", *costs)
