"""Pairing instances of one template after all of them gained an argument and a parameter."""

import itertools
import json
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import TRIAGE, Cost, Result, best_of, cost_of


def _module(count: int, new: bool) -> str:
    functions = ['target triple = "amdgcn-amd-amdhsa"']
    shapes = itertools.product(range(1, 101), (16, 32, 64, 128, 256), (16, 32, 64, 128, 256), "fdij")
    for number, (depth, rows, columns, kind) in enumerate(itertools.islice(shapes, count)):
        # void gemm<float, true, 16, 32, 1>(float*, int)
        arguments = f"{kind}{'Lb1E' * new}Li{rows}ELi{columns}ELi{depth}E"
        functions.append(
            f"define amdgpu_kernel void @_Z4gemmI{arguments}EvPT_{'i' * new}(ptr %p{', i32 %n' * new}) {{\n"
            f"  store i32 {number}, ptr %p\n  ret void\n}}"
        )
    return "\n".join(functions) + "\n"


def _cost(scratch: Path, count: int) -> Cost:
    old, new, report = scratch / "old.ll", scratch / "new.ll", scratch / "report.json"
    old.write_text(_module(count, new=False))
    new.write_text(_module(count, new=True))
    cost = best_of(lambda: cost_of([TRIAGE, "diff", old, new, "--format", "json"], 1, report))
    rows = json.loads(report.read_bytes())["kernels"]
    assert len(rows) == count
    assert all(row["name"].replace(" true,", "").replace(", int)", ")") == row["old_name"] for row in rows)
    return cost


def run(scratch: Path) -> Iterator[Result]:
    """Measure how the time to pair kernels grows from 1,000 to 10,000."""
    yield Result(
        "pairing 10,000 changed signatures", _cost(scratch, 10_000), "1,000", _cost(scratch, 1_000), 15
    )
