from tests.support.command import run, tool
from tests.support.gpu_code import diff
from triage.isa.program import Program, mix_of
from triage.model.kernel import Kernel, Part, Resources

OLD = [
    "global_load_dword v1, v0, s[0:1]",
    "global_load_dword v2, v0, s[2:3]",
    "s_waitcnt vmcnt(0)",
    "v_sub_f32_e32 v3, v1, v2",
    "global_store_dword v0, v3, s[0:1]",
    "global_load_dword v1, v0, s[4:5]",
    "global_store_dword v0, v1, s[2:3]",
]


def test_the_mix():
    code = [
        *OLD,
        "v_mfma_f32_4x4x1f32 a[0:3], v0, v1, a[0:3]",
        "buffer_store_dword v1, off, s[0:3], 0 offset:4",
        ".L1:",
    ]
    kernel = Kernel("k", "k", "gfx90a", "k.s", Resources(scratch=8))
    program = Program(kernel, "asm", [Part("body", "", "\n".join(code))])
    assert mix_of(program.instructions) == {"memory": 5, "waits": 1, "vector": 1, "mfma": 1, "scratch": 1}


MODULE = """
define amdgpu_kernel void @k(ptr addrspace(1) %p) {
  %i = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr float, ptr addrspace(1) %p, i32 %i
  %a = load float, ptr addrspace(1) %at
  %b = call float asm "v_sqrt_f32 $0, $1", "={REGISTER},v"(float %a)
  store float %b, ptr addrspace(1) %at
  ret void
}"""


def test_real_code_with_other_registers_is_changed_and_gets_no_label(tmp_path):
    for register in ("v5", "v20"):
        flags = ("-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx90a", "-filetype=obj")
        run(tool("llc-22"), *flags, "-o", tmp_path / register, input=MODULE.replace("REGISTER", register))
    (row,) = diff(tmp_path / "v5", tmp_path / "v20").kernels
    assert (row.status, row.only, row.mix["memory"]) == ("changed", None, (3, 3))
