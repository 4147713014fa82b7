import re

import pytest

from tests.command import run, tool
from triage.jobs.paths import read_side
from triage.kernels.occupancy import occupancy

CDNA = ["gfx803", "gfx906", "gfx908", "gfx90a", "gfx942", "gfx950"]
RDNA = ["gfx1010", "gfx1030", "gfx1100", "gfx1102", "gfx1151", "gfx1201", "gfx11-generic"]
MODES = [(target, "") for target in CDNA + RDNA + ["gfx1250"]]
MODES += [(target, mode) for target in ("gfx1030", "gfx1100") for mode in ("+wavefrontsize64", "+cumode")]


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
def test_occupancy_agrees_with_llc(target, features, tmp_path):
    shapes = [{"register": f"v{n}"} for n in (23, 24, 40, 63, 64, 71, 84, 95, 99, 127, 128, 167, 200, 255)]
    shapes += [{"register": f"s{n}"} for n in (70, 78, 84, 92, 99)]
    shapes += [{"register": f"a{n}"} for n in (30, 100, 255) if target in CDNA[2:]]
    shapes += [
        {"lds": lds, "threads": threads}
        for lds in (0, 1024, 5000, 6500, 16384, 20000, 32768, 65536)
        for threads in (32, 64, 128, 192, 256, 512, 768, 1024)
    ]
    shapes += [{"attributes": '"amdgpu-waves-per-eu"="1,2"'}]
    module = "\n".join(kernel(number, **shape) for number, shape in enumerate(shapes))
    llc = [tool("llc-22"), "-mtriple=amdgcn-amd-amdhsa", f"-mcpu={target}", f"-mattr={features}"]
    expected = [int(waves) for waves in re.findall(r"; Occupancy: (\d+)", run(*llc, input=module))]
    run(*llc, "-filetype=obj", "-o", tmp_path / "k.o", input=module)
    found = [k.resources.occupancy for k in read_side(tmp_path / "k.o").kernels]
    assert [(shape, a, b) for shape, a, b in zip(shapes, found, expected, strict=True) if a != b] == []


@pytest.mark.parametrize(
    ("vgpr", "sgpr", "lds", "threads", "expected"),
    [
        (8, 16, 0, 256, (10, "hardware")),
        (100, 16, 0, 256, (2, "vgpr")),
        (8, 96, 0, 256, (8, "sgpr")),
        (8, 16, 32768, 256, (2, "lds")),
        (8, 16, 0, 1024, (8, "workgroup")),
    ],
)
def test_the_limit_is_named(vgpr, sgpr, lds, threads, expected):
    assert occupancy("gfx908:xnack-", vgpr, sgpr, lds, threads, 64, False) == expected


def test_an_unknown_processor_has_no_occupancy():
    assert occupancy("gfx9999", 8, 16, 0, 256, 64, False) == (None, None)
