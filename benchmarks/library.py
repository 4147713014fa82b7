"""Listing and comparing Debian's librocsparse0."""

import json
import shutil
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import REPEATS, TRIAGE, Cost, Result, best_in_turns, cost_of, program, scaling
from benchmarks.patching import flip_low_bits, installed, kernel_starts


def _llvm_listing(library: Path, scratch: Path) -> Cost:
    folder = scratch / "unbundled"
    folder.mkdir()
    (folder / "lib.so").symlink_to(library)
    script = (
        f"{program('llvm-objdump')} --offloading lib.so && {program('llvm-readelf')} --notes lib.so.*gfx*"
    )
    cost = cost_of(["sh", "-c", script], cwd=folder)
    shutil.rmtree(folder)
    return cost


def _ten_of(file: Path, folder: Path) -> Path:
    """Fill a folder with ten hard links to the file, since ten copies would not fit in the page cache."""
    folder.mkdir()
    for number in range(10):
        (folder / f"{number}.so").hardlink_to(file)
    return folder


def run(scratch: Path) -> Iterator[Result]:
    """Measure `kernels` beside LLVM's tools, and `diff` beside cmp."""
    library, report = installed("librocsparse"), scratch / "report.json"
    starts = kernel_starts(library)

    def listing(path: Path, count: int) -> Cost:
        cost = cost_of([TRIAGE, "kernels", path, "--format", "json"], output=report)
        assert report.read_bytes().count(b'"symbol":') == count
        return cost

    def diff(old: Path, new: Path, changed: int | None) -> Cost:
        """`changed` rows, each with its diff; or None for all."""
        cost = cost_of([TRIAGE, "diff", old, new, "--format", "json"], 1, report)
        document = json.loads(report.read_bytes())
        diffs = [bool(row["stages"][0]["diff"]) for row in document["kernels"]]
        if changed is None:
            # A kernel that gets a diff is judged, and a neutral one then ranks after those that were not.
            assert not document["summary"]["unchanged"] and any(diffs)
            assert diffs == [row["code_was_judged"] for row in document["kernels"]]
            assert "only the worst" in document["gaps"][0]["message"]
        else:
            assert diffs == [True] * changed
        return cost

    listed, peer = best_in_turns(
        REPEATS, lambda: listing(library, len(starts)), lambda: _llvm_listing(library, scratch)
    )
    job = f"`kernels` on librocsparse ({library.stat().st_size / 1e9:.1f} GB, {len(starts):,} kernels)"
    yield Result(job, listed, "`llvm-objdump --offloading`, `llvm-readelf --notes`", peer, 1 / 8, 250)
    intact, few, every = (
        Path(shutil.copyfile(library, scratch / name)) for name in ("intact", "few", "every")
    )
    ten = _ten_of(intact, scratch / "ten")
    yield scaling("the same on ten of it", listing(ten, 10 * len(starts)), listed)

    flip_low_bits(few, starts[len(starts) // 6 :: len(starts) // 3][:3])
    flip_low_bits(every, starts)
    of_few, peer, of_every = best_in_turns(
        REPEATS,
        lambda: diff(library, few, 3),
        lambda: cost_of(["cmp", "-l", library, few], 1),
        lambda: diff(library, every, None),
    )
    yield Result("`diff`, three kernels patched", of_few, "`cmp -l`", peer, 3, 300)
    yield scaling("the same on ten of each", diff(ten, _ten_of(few, scratch / "ten patched"), 3), of_few)
    yield Result("`diff`, every kernel patched", of_every, "three kernels patched", of_few, 3)
