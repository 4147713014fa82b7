"""Two large LLVM IR files: one kernel edited, and all metadata renumbered."""

import json
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks.measure import REPEATS, TRIAGE, Result, best_in_turns, cost_of, program, scaling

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
TINY = """
extern "C" __attribute__((global)) void kernel_NUMBER(float* out, const float* in) {
    int i = __builtin_amdgcn_workitem_id_x();
    out[i] = in[i] * 1000.5f;
}
"""
WITH_CALLEE = """
#define TID __builtin_amdgcn_workitem_id_x()
extern "C" __attribute__((device, noinline)) float callee_NUMBER(const float* in, const int* index, int i) {
    float sum = 1000.5f;
#pragma unroll
    for (int tap = 0; tap < 12; ++tap) sum += in[index[i + tap]] * (1.25f + tap);
    return sum;
}
extern "C" __attribute__((global)) void kernel_NUMBER(float* out, const float* in, const int* index, int n) {
    for (int i = TID; i < n; i += 256) out[i] = callee_NUMBER(in, index, i);
}
"""
FUNCTION = re.compile(r"^define .*?^}\n", re.MULTILINE | re.DOTALL)
# "!12 = distinct !{!12, !13}"
NODE = re.compile(r"^!(\d+) = .*\n", re.MULTILINE)
REFERENCE = re.compile(r"!(\d+)")
GROUP = re.compile(r"#(\d+)")


class Shape(NamedTuple):
    """A kind of module: the kernel that it repeats, its compiler flags, and whether attribute
    groups are renumbered.
    """

    source: str = SEED
    flags: str = ""
    renumbers_groups: bool = False


# These show how the ratio depends on the module. The target is set on the first shape.
VARIANTS = {
    "with attribute groups renumbered too": Shape(renumbers_groups=True),
    "with debug info": Shape(flags="-g"),
    "with a callee for each kernel, one edited": Shape(WITH_CALLEE),
    "of ten-line kernels": Shape(TINY),
}


def _own_nodes(text: str) -> dict[str, str]:
    """Return the metadata that each copy of a function needs for itself: distinct nodes, and all
    that lead to one.
    """
    nodes = {match[1]: match[0] for match in NODE.finditer(text) if "DICompileUnit" not in match[0]}
    own = {number for number, node in nodes.items() if "= distinct" in node}
    while more := {number for number, node in nodes.items() if own & {*REFERENCE.findall(node)}} - own:
        own |= more
    return {number: node for number, node in nodes.items() if number in own}


def module(size: int, shape: Shape) -> str:
    """Return about `size` bytes of IR: copies of a kernel that clang compiled, each with metadata
    of its own.
    """
    flags = "-x hip --offload-arch=gfx90a --cuda-device-only -nogpulib -nogpuinc -O2 -S -emit-llvm -o - -"
    command = [program("clang++"), *flags.split(), *shape.flags.split()]
    text = subprocess.check_output(command, input=shape.source, text=True)
    first, *others = FUNCTION.findall(text)
    own = _own_nodes(text)
    functions, nodes = "\n".join([first, *others]), "".join(own.values())
    for piece in (*others, *own.values()):
        text = text.replace(piece, "")

    def copy(template: str, number: int) -> str:
        template = REFERENCE.sub(lambda m: f"!{int(m[1]) + 100 * number}" if m[1] in own else m[0], template)
        return template.replace("NUMBER", str(number)).replace("1.000500e+03", f"{number}.5")

    numbers = range(1, size // len(copy(functions + nodes, 1000)) + 1)
    text = text.replace(first, "\n".join(copy(functions, number) for number in numbers))
    return text + "".join(copy(nodes, number) for number in numbers)


def _sides(scratch: Path, size: int, shape: Shape) -> list[Path]:
    old = module(size, shape)
    new = REFERENCE.sub(lambda match: f"!{int(match[1]) + 7}", old).replace(" 77.5", " 78.25")
    if shape.renumbers_groups:
        new = GROUP.sub(lambda match: f"#{int(match[1]) + 1}", new)
    for name, text in (("old.ll", old), ("new.ll", new)):
        (scratch / name).write_text(text)
    return [scratch / "old.ll", scratch / "new.ll"]


def run(scratch: Path) -> Iterator[Result]:
    """Measure `diff` of IR beside llvm-diff, and on ten times the input."""
    report = scratch / "report.json"
    diff = [TRIAGE, "diff", str(scratch / "old.ll"), str(scratch / "new.ll"), "--format", "json"]

    def beside_llvm_diff(job: str, shape: Shape) -> Result:
        sides = _sides(scratch, 35_000_000, shape)
        ours, peer = best_in_turns(
            REPEATS, lambda: cost_of(diff, 1, report), lambda: cost_of([program("llvm-diff"), *sides], 1)
        )
        assert [row["name"] for row in json.loads(report.read_bytes())["kernels"]] == ["kernel_77"]
        return Result(job, ours, "`llvm-diff`", peer, 1 / 3)

    yield (plain := beside_llvm_diff("`diff` of two 35 MB IR files", Shape()))
    for name, shape in VARIANTS.items():
        yield beside_llvm_diff(f"35 MB {name}", shape)._replace(at_most=None)
    _sides(scratch, 350_000_000, Shape())
    yield scaling("`diff` of two 350 MB IR files", cost_of(diff, 1), plain.ours)

    def with_long_line(length: int, last: str) -> Path:
        table = f'@table = addrspace(4) constant [{length + 1} x i8] c"{"x" * length}{last}"\n'
        user = (
            "define amdgpu_kernel void @k(ptr %p) {\n  store ptr addrspace(4) @table, ptr %p\n  ret void\n}\n"
        )
        (scratch / f"{last}.ll").write_text(f'target triple = "amdgcn-amd-amdhsa"\n{table}{user}')
        return scratch / f"{last}.ll"

    small, large = (
        cost_of([TRIAGE, "diff", with_long_line(length, "a"), with_long_line(length, "b")], 1)
        for length in (10_000_000, 100_000_000)
    )
    yield scaling("`diff` of IR with a 100 MB line", large, small)
