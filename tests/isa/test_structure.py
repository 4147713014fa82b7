"""Loops and live registers, checked against what LLVM itself says of the code."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.gpu_code import BARE, compile_hip
from triage.isa.program import Program
from triage.jobs.paths import read_side
from triage.model.kernel import Kernel, Part

NESTED = """
extern "C" __global__ __attribute__((amdgpu_flat_work_group_size(1, 256))) void k(float* p, int n, int m) {
  float r[40];
  for (int j = 0; j < 40; j++) r[j] = p[TID + 256 * j];
  _Pragma("unroll 1") for (int a = TID; a < n; a += 3) {
    _Pragma("unroll 1") for (int b = 0; b < m; b++) {
      _Pragma("unroll 1") for (int c = a; c < b; c++) { r[0] += p[c]; if (r[0] > 9) break; }
      for (int j = 1; j < 40; j++) r[j] = r[j] * r[j - 1] + 1;
    }
    _Pragma("unroll 1") while (p[a] > r[1]) r[1] *= 2;
  }
  for (int j = 0; j < 40; j++) p[TID + 256 * j] = r[j];
}
"""
# ".LBB0_3:   ; =>This Inner Loop Header: Depth=2", or on a later line of that comment
HEADER = re.compile(r"Loop Header: Depth=(\d)")


def program_of(path):
    (kernel,) = read_side(path).kernels
    stage = kernel.stages[-1]
    return kernel, Program(kernel, stage.name, stage.parts())


def program_from(*lines):
    return Program(Kernel("k", "k", "gfx90a", "k.s"), "asm", [Part("body", "", "\n".join(lines))])


@pytest.mark.parametrize("target", ["gfx906", "gfx90a", "gfx950", "gfx1030", "gfx1100", "gfx1201"])
@pytest.mark.parametrize("branches", [(), ("-mllvm", "-amdgpu-s-branch-bits=5")], ids=["short", "long"])
def test_loops_and_live_registers_agree_with_llvm(tmp_path, target, branches):
    assembly = compile_hip(tmp_path / "k.s", NESTED, *BARE, *branches, "-S", "-w", targets=[target])
    depths = sorted(map(int, HEADER.findall(assembly.read_text())))
    assert max(depths) == 3
    for path in (assembly, compile_hip(tmp_path / "k.co", NESTED, *BARE, *branches, targets=[target])):
        kernel, program = program_of(path)
        assert sorted(loop.depth for loop in program.loops) == depths
        live = program.functions[0].live_vgprs()
        # The 40 values are live through all the loops, and no more can be live than were allocated.
        assert min(count for count, each in zip(live, program.instructions, strict=True) if each.depth) >= 40
        assert kernel.resources.vgpr - 12 <= max(live) <= kernel.resources.vgpr
        assert (live[0], live[-1]) == (1, 0)  # only the thread's id, and then nothing


@pytest.mark.parametrize(
    ("line", "live_before"),
    [
        ("v_add_f32_e32 v9, v1, v2", 2),
        ("v_fmac_f32_e32 v9, v1, v2", 3),
        ("v_dual_mul_f32 v9, v1, v2 :: v_dual_fmac_f32 v8, v1, v3", 4),
        ("global_load_dwordx4 v[6:9], v[0:1], off", 2),
        ("global_load_short_d16_hi v9, v[0:1], off", 3),
        ("global_atomic_add v9, v[0:1], v2, off glc", 3),
        ("global_atomic_add v[0:1], v2, off", 4),
        ("ds_write_b64 v0, v[2:3]", 4),
        ("v_cmpx_gt_i32_e32 v1, v2", 3),
    ],
)
def test_what_an_instruction_reads_and_writes(line, live_before):
    program = program_from("s_nop 0", line, "global_store_dword v9, v9, s[0:1]", "s_endpgm")
    assert program.functions[0].live_vgprs()[0] == live_before


@given(
    st.lists(
        st.tuples(st.sampled_from(["s_branch", "s_cbranch_scc0"]), st.integers(0, 7)), min_size=8, max_size=8
    )
)
def test_an_instruction_is_in_a_loop_exactly_if_it_can_reach_itself(jumps):
    lines = [text for n, (jump, to) in enumerate(jumps) for text in (f".L{n}:", "v_nop", f"{jump} .L{to}")]
    program = program_from(*lines)
    for start in range(8):
        reached, waiting = set(), [start]
        while waiting:
            jump, to = jumps[block := waiting.pop()]
            following = {to} | ({block + 1} - {8} if jump != "s_branch" else set())
            waiting += following - reached
            reached |= following
        assert (program.instructions[2 * start].depth > 0) == (start in reached)
