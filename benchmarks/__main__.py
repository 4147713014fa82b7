"""Runs the named benchmarks, or all of them, and prints a table."""

import compileall
import importlib
import sys
import tempfile
from pathlib import Path

from benchmarks import measure

# Each module has `run(scratch: Path) -> Iterator[Result]`.
NAMES = (
    "startup",
    "library",
    "ir",
    "pairing",
    "log",
    "cores",
    "builds",
    "shortcuts",
    "large",
    "why",
    "buffers",
)


def main(names: list[str]) -> int:
    """Run the benchmarks, and return 1 if any target was missed."""
    if unknown := set(names) - set(NAMES):
        sys.exit(f"no benchmark {', '.join(unknown)}; there are {', '.join(NAMES)}")
    for package in ("triage", "bisect", "printers"):  # as in an install; a checkout can lack its bytecode
        compileall.compile_dir(Path(__file__).parent.parent / package, quiet=1)
    print(measure.HEADER)
    missed = 0
    for name in names or NAMES:
        with tempfile.TemporaryDirectory(prefix="triage-bench-") as scratch:
            for result in importlib.import_module(f"benchmarks.{name}").run(Path(scratch)):
                print(measure.row(result), flush=True)
                missed += not result.meets_targets
    return int(missed > 0)


sys.exit(main(sys.argv[1:]))
