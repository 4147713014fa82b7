"""Listing and comparing Debian's librocsparse0."""

import json
import mmap
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import TRIAGE, Cost, Result, best, once, program
from triage.containers import elf, walk
from triage.containers.blob import Blob, File, Slice
from triage.containers.member import Member


def _library() -> Path:
    found = sorted(Path("/usr/lib").glob("*/librocsparse.so.*.*"))
    return found[0] if found else sys.exit("librocsparse is missing; `make bench` installs it")


def _position(blob: Blob) -> int:
    return blob.start if isinstance(blob, Slice) else 0


def _kernel_starts(library: Path) -> list[int]:
    """Where in the file each kernel's first instruction is."""
    starts = []
    for member in walk.leaves(Member(library.name, File(library))):
        assert isinstance(member, Member), member
        file = elf.Elf(member.blob)
        table = file.symbol_table()
        symbols = {symbol.name: symbol for symbol in file.symbols(table)} if table else {}
        for symbol in (symbols[name[:-3]] for name in symbols if name.endswith(".kd")):
            section = file.section(symbol.section)
            starts.append(_position(member.blob) + section.offset + symbol.value - section.address)
    return starts


def _flip(path: Path, offsets: list[int]) -> None:
    """The low bit of a first instruction is part of an operand."""
    with path.open("r+b") as file, mmap.mmap(file.fileno(), 0) as data:
        for offset in offsets:
            data[offset] ^= 1


def _llvm_listing(library: Path, scratch: Path) -> Cost:
    folder = scratch / "unbundled"
    folder.mkdir()
    (folder / "lib.so").symlink_to(library)
    script = (
        f"{program('llvm-objdump')} --offloading lib.so && {program('llvm-readelf')} --notes lib.so.*gfx*"
    )
    cost = once(["sh", "-c", script], cwd=folder)
    shutil.rmtree(folder)
    return cost


def run(scratch: Path) -> Iterator[Result]:
    library, copy, report = _library(), scratch / "patched.so", scratch / "report.json"
    starts = _kernel_starts(library)
    ours = best(lambda: once([TRIAGE, "kernels", library, "--format", "json"], output=report))
    assert len(json.loads(report.read_bytes())["kernels"]) == len(starts)
    peer = best(lambda: _llvm_listing(library, scratch))
    job = f"`kernels` on librocsparse ({library.stat().st_size / 1e9:.1f} GB, {len(starts):,} kernels)"
    yield Result(job, ours, "`llvm-objdump --offloading`, `llvm-readelf --notes`", peer, 1 / 8, 250)

    shutil.copyfile(library, copy)
    three = starts[len(starts) // 6 :: len(starts) // 3][:3]
    _flip(copy, three)
    diff = [TRIAGE, "diff", str(library), str(copy), "--format", "json"]
    few = best(lambda: once(diff, 1, report))
    assert [bool(row["stages"][0]["diff"]) for row in json.loads(report.read_bytes())["kernels"]] == [
        True
    ] * 3
    yield Result(
        "`diff`, three kernels patched",
        few,
        "`cmp -l`",
        best(lambda: once(["cmp", "-l", library, copy], 1)),
        3,
        300,
    )

    _flip(copy, sorted(set(starts) - set(three)))
    every = best(lambda: once(diff, 1, report))
    assert json.loads(report.read_bytes())["summary"]["unchanged"] == 0
    yield Result("`diff`, every kernel patched", every, "the row above", few, 3)
