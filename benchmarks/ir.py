"""Two large LLVM IR files: one kernel edited, and all metadata renumbered."""

import json
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import TRIAGE, Result, best, growth, once, program

SEED = """
#define TID __builtin_amdgcn_workitem_id_x()
extern "C" __attribute__((global)) void kernel_NUMBER(float* out, const float* in, const int* index, int n) {
    float sum = 0;
    for (int i = TID; i < n; i += 256) {
#pragma unroll
        for (int tap = 0; tap < 24; ++tap) sum += in[index[i + tap]] * (1.25f + tap);
        if (sum > 1000.5f) out[i] = sum;
    }
}
"""
FUNCTION = re.compile(r"^define .*?^}\n", re.MULTILINE | re.DOTALL)
# "!12 = distinct !{!12, !13}"
NODE = re.compile(r"^!(\d+) = .*\n", re.MULTILINE)
REFERENCE = re.compile(r"!(\d+)")


def module(size: int) -> str:
    """Copies of a kernel that clang compiled, each with loop metadata of its own."""
    flags = "-x hip --offload-arch=gfx90a --cuda-device-only -nogpulib -nogpuinc -O2 -S -emit-llvm -o - -"
    text = subprocess.check_output([program("clang++"), *flags.split()], input=SEED, text=True)
    (function,) = FUNCTION.findall(text)
    loops = set(re.findall(r"!llvm\.loop !(\d+)", function))
    nodes = "".join(match[0] for match in NODE.finditer(text) if match[1] in loops)

    def copy(template: str, number: int) -> str:
        own = REFERENCE.sub(lambda m: f"!{int(m[1]) + 100 * number}" if m[1] in loops else m[0], template)
        return own.replace("NUMBER", str(number)).replace("1.000500e+03", f"{number}.5")

    numbers = range(1, size // len(function) + 1)
    functions = "\n".join(copy(function, number) for number in numbers)
    return text.replace(function, functions) + "".join(copy(nodes, number) for number in numbers)


def _sides(scratch: Path, size: int) -> list[Path]:
    old = module(size)
    new = REFERENCE.sub(lambda match: f"!{int(match[1]) + 7}", old).replace(" 77.5", " 78.25")
    for name, text in (("old.ll", old), ("new.ll", new)):
        (scratch / name).write_text(text)
    return [scratch / "old.ll", scratch / "new.ll"]


def run(scratch: Path) -> Iterator[Result]:
    sides, report = _sides(scratch, 35_000_000), scratch / "report.json"
    diff = [TRIAGE, "diff", *map(str, sides), "--format", "json"]
    ours = best(lambda: once(diff, 1, report))
    assert [row["name"] for row in json.loads(report.read_bytes())["kernels"]] == ["kernel_77"]
    peer = best(lambda: once([program("llvm-diff"), *sides], 1))
    yield Result("`diff` of two 35 MB IR files", ours, "`llvm-diff`", peer, 1 / 3)
    _sides(scratch, 350_000_000)
    yield growth("the same at 350 MB", once(diff, 1), ours)

    def with_long_line(length: int, last: str) -> Path:
        table = f'@table = addrspace(4) constant [{length + 1} x i8] c"{"x" * length}{last}"\n'
        user = (
            "define amdgpu_kernel void @k(ptr %p) {\n  store ptr addrspace(4) @table, ptr %p\n  ret void\n}\n"
        )
        (scratch / f"{last}.ll").write_text(f'target triple = "amdgcn-amd-amdhsa"\n{table}{user}')
        return scratch / f"{last}.ll"

    small, large = (
        once([TRIAGE, "diff", with_long_line(length, "a"), with_long_line(length, "b")], 1)
        for length in (10_000_000, 100_000_000)
    )
    yield growth("`diff` of IR with a 100 MB line", large, small)
