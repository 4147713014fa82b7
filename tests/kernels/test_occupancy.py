import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from triton.backends.amd import compiler as triton_amd

from tests.kernels.lowlevel import read
from tests.support.gpu_code import BARE, compile_hip
from triage.jobs.paths import read_side
from triage.kernels.occupancy import occupancy

CDNA = ["gfx908", "gfx90a", "gfx942", "gfx950", "gfx9-4-generic"]
GCN = ["gfx700", "gfx803", "gfx906", "gfx9-generic"]
RDNA = ["gfx1010", "gfx1030", "gfx1100", "gfx1102", "gfx1151", "gfx1154", "gfx1170", "gfx1171", "gfx1172"]
RDNA += ["gfx11-generic", "gfx11-7-generic", "gfx1201", "gfx12-generic", "gfx1310", "gfx13-generic"]
GFX125 = ["gfx1250", "gfx1250-strict", "gfx12-5-generic"]
MODES = [(target, "") for target in GCN + CDNA + RDNA + GFX125]
MODES += [
    (target, mode) for target in ("gfx1030", "gfx1100", "gfx1310") for mode in ("+wavefrontsize64", "+cumode")
]


def compile_with_newest_llvm(module, target, features):
    """Triton's wheel has a newer back end than any llc that can be installed."""
    triple = triton_amd.get_amd_codegen_target_triple(target)
    switches = ("enable_fp_fusion", "disable_optimization", "canonicalize_gep", "dump_ir", "enable_timing")
    options = dict.fromkeys(switches, False) | {"flags": [], "disabled_passes": ""}
    return triton_amd.compile_amdgpu(
        f'target triple = "{triple}"\n{module}', triple, target, features, **options
    )


def kernel(number, register="v0", lds=0, threads=256, attributes=""):
    array = f"@lds{number} = addrspace(3) global [{lds} x i8] undef" if lds else ""
    use = f"store volatile i8 1, ptr addrspace(3) @lds{number}" if lds else ""
    return f"""{array}
define amdgpu_kernel void @k{number}() "amdgpu-flat-work-group-size"="{threads},{threads}" {attributes} {{
  call void asm sideeffect "", "~{{{register}}}"()
  {use}
  ret void
}}"""


@pytest.mark.parametrize(("target", "features"), MODES)
def test_occupancy_agrees_with_llvm(target, features):
    shapes = [{"register": f"v{n}"} for n in (23, 24, 40, 63, 64, 71, 84, 95, 99, 127, 128, 167, 200, 255)]
    shapes += [{"register": f"s{n}"} for n in (40, 57, 58, 63, 64, 70, 78, 84, 92, 98)]
    shapes += [{"register": f"a{n}"} for n in (30, 100, 255) if target in CDNA]
    shapes += [
        {"lds": lds, "threads": threads}
        for lds in (0, 1024, 5000, 6500, 16384, 20000, 21504, 21760, 32768, 53760, 54272, 65536)
        for threads in (32, 64, 128, 192, 256, 512, 768, 1024)
    ]
    shapes += [{"attributes": '"amdgpu-waves-per-eu"="1,2"'}]
    module = "\n".join(kernel(number, **shape) for number, shape in enumerate(shapes))
    assembly = compile_with_newest_llvm(module, target, features)
    expected = [int(waves) for waves in re.findall(r"; Occupancy: (\d+)", assembly)]
    for code in (assembly, triton_amd.assemble_amdgcn(assembly, target, features)):
        kernels = read(code).kernels
        assert {k.target for k in kernels} == {target}
        found = [k.resources.occupancy for k in kernels]
        assert [(shape, a, b) for shape, a, b in zip(shapes, found, expected, strict=True) if a != b] == []


@pytest.mark.parametrize(
    ("vgpr", "sgpr", "lds", "threads", "expected"),
    [
        (8, 16, 0, 256, (10, "hardware")),
        (100, 16, 0, 256, (2, "vgpr")),
        (8, 96, 0, 256, (7, "sgpr")),
        (8, 16, 32768, 256, (2, "lds")),
        (8, 16, 0, 1024, (8, "workgroup")),
    ],
)
def test_the_limit_is_named(vgpr, sgpr, lds, threads, expected):
    assert occupancy("gfx908:xnack-", vgpr, sgpr, lds, threads, 64, False)[:2] == expected


def test_an_unknown_processor_has_no_occupancy():
    assert occupancy("gfx9999", 8, 16, 0, 256, 64, False).occupancy is None


@given(
    st.sampled_from(["gfx906", "gfx90a", "gfx950", "gfx1030", "gfx1201"]),
    st.fixed_dictionaries(
        {"vgpr": st.integers(1, 256), "sgpr": st.integers(1, 102), "lds": st.integers(0, 65536)}
    ),
    st.sampled_from([64, 192, 256, 1024]),
)
def test_the_headroom_is_exactly_what_the_next_occupancy_takes(target, used, threads):
    def waves(**changes):
        return occupancy(
            target, **used | changes, workgroup_size=threads, wave_size=64, cu_mode=False
        ).occupancy

    found = occupancy(target, **used, workgroup_size=threads, wave_size=64, cu_mode=False)
    room = found.headroom
    assert waves(vgpr=room.keep_vgpr) == found.occupancy
    assert waves(vgpr=room.keep_vgpr + 1) < found.occupancy or found.occupancy == 1
    if room.waves:
        budget = {name: getattr(room, name) for name in found.occupancy_limits}
        assert waves(**budget) == room.waves > found.occupancy
        for name, most in budget.items():  # every limit that is named binds
            assert waves(**budget | {name: most + 1}) == found.occupancy


def test_registers_that_llvm_reserves_to_match_lds_are_no_limit(tmp_path):
    source = """__global__ __attribute__((amdgpu_flat_work_group_size(1, 256))) void k(float* p, int i) {
        __shared__ volatile float t[8000]; t[TID] = *p; *p = t[i]; asm volatile("" ::: "REGISTER"); }"""
    for register, limits in (("v9", ("lds",)), ("v200", ("lds", "vgpr"))):
        for flags in ((), ("-S",)):
            path = compile_hip(tmp_path / "k.out", source.replace("REGISTER", register), *BARE, "-w", *flags)
            (found,) = read_side(path).kernels
            assert (found.resources.occupancy, found.resources.occupancy_limits) == (2, limits)
