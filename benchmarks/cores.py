"""The jobs that use every core, beside the same on one. Here it is the wall time that counts."""

import os
import shutil
import zipfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import TRIAGE, Result, best_in_turns, cost_of
from benchmarks.patching import flip_low_bits, installed, kernel_starts


def _on_all_and_one(job: str, command: list[str | Path], status: int, scratch: Path) -> Result:
    outputs = scratch / "all.json", scratch / "one.json"
    one_core = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
    costs = best_in_turns(
        2,
        lambda: cost_of(command, status, outputs[0]),
        lambda: cost_of([*one_core, *command], status, outputs[1]),
    )
    assert outputs[0].read_bytes() == outputs[1].read_bytes()
    return Result(job, costs[0], "the same on one core", costs[1], None)


def run(scratch: Path) -> Iterator[Result]:
    """Measure a large diff and a listing on all cores and on one."""
    library, patched = installed("librocrand"), scratch / "patched.so"
    shutil.copyfile(library, patched)
    flip_low_bits(patched, starts := kernel_starts(library))
    diff: list[str | Path] = [TRIAGE, "diff", library, patched, "--diffs", "all", "--format", "json"]
    yield _on_all_and_one(
        f"`diff --diffs all`, {len(starts)} kernels of librocrand patched", diff, 1, scratch
    )

    wheel = scratch / "two.whl"
    with zipfile.ZipFile(wheel, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name in ("a.so", "b.so"):
            archive.write(installed("librocsparse"), name)
    listing: list[str | Path] = [TRIAGE, "kernels", wheel, "--format", "json"]
    yield _on_all_and_one("`kernels` on a wheel of two librocsparse", listing, 0, scratch)
