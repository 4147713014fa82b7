import pytest

from tests.command import run, tool
from tests.gpu_code import diff
from tests.kernels.lowlevel import compared, compiled, edited
from triage.compare import instructions

OLD = [
    "global_load_dword v1, v0, s[0:1]",
    "global_load_dword v2, v0, s[2:3]",
    "s_waitcnt vmcnt(0)",
    "v_sub_f32_e32 v3, v1, v2",
    "global_store_dword v0, v3, s[0:1]",
    "global_load_dword v1, v0, s[4:5]",
    "global_store_dword v0, v1, s[2:3]",
]


def swapped(a, b):
    new = list(OLD)
    new[a], new[b] = new[b], new[a]
    return new


@pytest.mark.parametrize(
    ("new", "label"),
    [
        ([line.replace("v3", "v7").replace("v2", "v9") for line in OLD], "register allocation"),
        (swapped(0, 1), "scheduling"),
        ([line.replace("v1, v2", "v2, v1") for line in OLD], None),
        ([line.replace("v_sub", "v_add") for line in OLD], None),
        ([line.replace("vmcnt(0)", "vmcnt(1)") for line in OLD], None),
        ([line.replace("v0, v3", "v0, v2") for line in OLD], None),
        (swapped(4, 5), None),
    ],
    ids=[
        "registers",
        "order",
        "a - b and b - a",
        "opcode",
        "wait",
        "other value stored",
        "load crosses store",
    ],
)
def test_only_a_change_that_keeps_the_data_flow_is_labelled(new, label):
    assert instructions.only(OLD, new) == label


LOOP = """v_mov_b32 v1, 0; v_mov_b32 v2, 0; .L0:; v_add_f32 v3, v1, v0; v_mul_f32 v4, v3, v0
v_mov_b32 v1, v3; s_cbranch_execnz .L0; global_store_dword v0, v4, s[0:1]"""
MASKED = """v_mov_b32 v1, 0; s_and_saveexec_b64 s[2:3], vcc; v_mov_b32 v1, 1; s_or_b64 exec, exec, s[2:3]
global_store_dword v0, v1, s[0:1]"""
SELECT = "s_cmp_eq_u32 s0, 1; s_cselect_b32 s2, 1, 2; s_cmp_eq_u32 s1, 1; s_cselect_b32 s3, 3, 4"
CALL = """v_mov_b32 v0, 5; v_mov_b32 v1, 7; s_swappc_b64 s[30:31], s[4:5]; s_endpgm
---- callee f; v_sub_f32 v0, v0, v1; s_setpc_b64 s[30:31]"""
PAIR = "v_dual_mov_b32 v1, 0 :: v_dual_add_f32 v2, v1, v0; global_store_b32 v1, v2, s[0:1]"
COPY = "v_add_f32 v1, v0, v0; global_store_dword v0, v1, s[0:1]"
STAGED = "global_load_dword v1, v0, s[0:1]; ds_write_b32 v0, v2"


def statements(text):
    return text.replace("\n", "; ").replace("; ", "\n").replace("----", "; ----").split("\n")


@pytest.mark.parametrize(
    ("code", "edits", "label"),
    [
        (LOOP, {"v1, v3": "v1, v4"}, None),
        (LOOP, {"v1": "v9"}, "register allocation"),
        (MASKED, {"v1, 0": "v1, 2"}, None),
        (MASKED, {"v1": "v9"}, "register allocation"),
        (SELECT, {"s0, 1": "sX", "s1, 1": "s0, 1", "sX": "s1, 1"}, None),
        (CALL, {"v0, 5": "v1, 5", "v1, 7": "v0, 7"}, None),
        (CALL, {"v_sub_f32 v0": "v_sub_f32 v2"}, None),
        (PAIR, {PAIR[:49]: "v_add_f32_e32 v2, v1, v0; v_mov_b32_e32 v1, 0"}, "register allocation"),
        (PAIR, {PAIR[:49]: "v_mov_b32_e32 v1, 0; v_add_f32_e32 v2, v1, v0"}, None),
        (COPY, {"v1, v0, v0": "v5, v0, v0; v_accvgpr_write_b32 a0, v5", "v1": "a0"}, "register allocation"),
        (STAGED, {STAGED: "; ".join(STAGED.split("; ")[::-1])}, "scheduling"),
    ],
)
def test_values_are_followed_through_loops_masks_calls_and_copies(code, edits, label):
    assert instructions.only(statements(code), statements(edited(code, *edits.items()))) == label


@pytest.mark.parametrize("processor", ["gfx942", "gfx1201"])
@pytest.mark.parametrize("option", ["-enable-post-misched=0", "-sgpr-regalloc=basic"])
def test_another_scheduler_or_allocator_is_labelled(processor, option):
    ir = compiled("llvm22").decode().replace("gfx950", processor).replace('"target-features"', '"unused"')
    old, new = (run(tool("llc-22"), *flags, input=ir) for flags in ([], [option]))
    labels = [row.only for row in compared(old, new, diffs=None).kernels]
    assert len(labels) > 3 and None not in labels


def test_the_mix():
    code = [
        *OLD,
        "v_mfma_f32_4x4x1f32 a[0:3], v0, v1, a[0:3]",
        "buffer_store_dword v1, off, s[0:3], 0 offset:4",
        ".L1:",
    ]
    assert instructions.mix(code) == {"memory": 5, "waits": 1, "vector": 1, "mfma": 1, "scratch": 1}


MODULE = """
define amdgpu_kernel void @k(ptr addrspace(1) %p) {
  %i = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr float, ptr addrspace(1) %p, i32 %i
  %a = load float, ptr addrspace(1) %at
  %b = call float asm "v_sqrt_f32 $0, $1", "={REGISTER},v"(float %a)
  store float %b, ptr addrspace(1) %at
  ret void
}"""


def test_real_code_with_other_registers_is_labelled_and_still_changed(tmp_path):
    for register in ("v5", "v20"):
        flags = ("-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx90a", "-filetype=obj")
        run(tool("llc-22"), *flags, "-o", tmp_path / register, input=MODULE.replace("REGISTER", register))
    (row,) = diff(tmp_path / "v5", tmp_path / "v20").kernels
    assert (row.status, row.only, row.mix["memory"]) == ("changed", "register allocation", (3, 3))
