"""GPU code that triage cannot read, and constants that a dump leaves out, never pass for unchanged."""

import pytest

from tests.kernels.dumps import read, sample
from tests.support.command import run, tool
from tests.support.gpu_code import BARE, SCALE, compile_hip
from triage.compare.gate import exit_status
from triage.compare.inventory import inventory
from triage.compare.selection import Selection
from triage.compare.snapshots import Options, compare
from triage.jobs.builds.artifacts import list_kernels

SPIRV = b"\x03\x02\x23\x07\0\0\1\0" + bytes(12) + b"_Z4blurPf\0\0\0"
KERNEL = "define amdgpu_kernel void @scale(ptr %p) {\n  store i32 1, ptr %p\n  ret void\n}\n"


def comparison(old, new, **selection):
    return compare(read(old), read(new), Options(selection=Selection(**selection)))


def status(old, new, **selection):
    return exit_status(comparison(old, new, **selection))


@pytest.mark.parametrize(
    "start",
    [
        SPIRV,
        b"\x07\x23\x02\x03\0",
        b"; SPIR-V\n; Version: 1.0\n",
        b"ML\xefR\0",
        b"DXBC\0",
        b"MTLB\0",
        b"\x7fELF\2\1" + bytes(12) + b"\xcd\0" + bytes(64),
        b"\0\1\0\0\x08\0\0\0IREE",
    ],
)
def test_only_equal_bytes_pass(start):
    old, new = ({"k.ll": KERNEL, "other": start + end} for end in (b"1", b"2"))
    assert comparison(old, old).gaps == []
    assert [status(old, old), status(old, new), status(old, {"k.ll": KERNEL})] == [0, 2, 2]
    assert status(old, new | {"k.ll": KERNEL.replace("i32 1", "i32 2")}) == 1
    assert "other: its bytes differ" in comparison(old, new).gaps[0].message


def test_files_that_trade_places_differ_and_one_that_moves_does_not():
    one, two = SPIRV + b"1", SPIRV + b"2"
    assert status({"a.spv": one, "b.spv": two}, {"a.spv": two, "b.spv": one}) == 2
    assert status({"a.spv": one}, {"moved/a.spv": one}) == 0


def test_kernel_selects_unread_code_by_the_names_in_it():
    old, new = ({"k.ll": KERNEL, "s.spv": SPIRV + end} for end in (b"1", b"2"))
    assert [status(old, new, kernel=name) for name in ("scale", r"scale|blur\(")] == [0, 2]


def test_a_listing_names_unread_code_and_a_build_keeps_it(tmp_path):
    listings = [inventory([read({"s.spv": SPIRV} | more)], Selection()) for more in ({}, {"k.ll": KERNEL})]
    assert [(exit_status(each), "SPIR-V" in each.gaps[0].message) for each in listings] == [
        (2, True),
        (0, True),
    ]
    (tmp_path / "s.spv").write_bytes(SPIRV)
    assert list_kernels(tmp_path / "s.spv") == []


def test_optix_ir_is_recognised(tmp_path):
    (tmp_path / "k.cu").write_text("__global__ void k(float *x) { *x *= 3; }")
    run(tool("nvcc"), "--optix-ir", "k.cu", "-o", "k", cwd=tmp_path)
    assert ["OptiX" in code.format for code in read((tmp_path / "k").read_bytes()).unread] == [True]


@pytest.mark.parametrize("triple", ["spirv64-amd-amdhsa", "spirv64-amd-amdhsa-unknown"])
def test_the_spirv_entry_of_a_bundle_is_compared_as_bytes_unless_a_target_is_chosen(triple, tmp_path):
    code = compile_hip(tmp_path / "k.co", SCALE, *BARE)

    def bundle(spirv):
        (tmp_path / "k.spv").write_bytes(spirv)
        targets = f"host-x86_64-unknown-linux-gnu,hipv4-amdgcn-amd-amdhsa--gfx90a,hip-{triple}-"
        targets += "amdgcnspirv" if triple.endswith("unknown") else "-amdgcnspirv"
        inputs = [f"-input={path}" for path in ("/dev/null", code, tmp_path / "k.spv")]
        run(
            tool("clang-offload-bundler-22"),
            "-type=o",
            f"-targets={targets}",
            *inputs,
            "-output=b",
            cwd=tmp_path,
        )
        return (tmp_path / "b").read_bytes()

    old, new = bundle(SPIRV + b"1"), bundle(SPIRV + b"2")
    assert [code.target for code in read(old).unread] == ["amdgcnspirv"]
    assert [status(old, old), status(old, new), status(old, new, targets=("gfx90a",))] == [0, 2, 0]


def mlir(constant):
    return f"""
func.func @weighted() -> tensor<2xi32> {{
  %0 = arith.constant {constant} : tensor<2xi32>
  return %0 : tensor<2xi32>
}}
func.func @plain(%a: i32) -> i32 {{
  %0 = arith.addi %a, %a : i32
  return %0 : i32
}}
"""


def hlo(constant):
    return f"""HloModule m
plain {{
  p = f32[64] parameter(0)
  ROOT r = f32[64] add(p, p)
}}
ENTRY weighted {{
  c = f32[64] constant({constant})
  ROOT f = f32[64] fusion(c), kind=kLoop, calls=plain
}}
"""


@pytest.mark.parametrize(
    "dump",
    [
        mlir("dense_resource<__elided__>"),
        mlir("dense_resource<cut_off>"),
        mlir('opaque<"elided_large_const", "0xDEADBEEF">'),
        "#weights = dense_resource<__elided__>" + mlir("#weights"),
        hlo("{...}"),
        hlo("( {1, 2}, {...} )"),
        hlo(f"( {{{'1, ' * 100}2}}, {{...}} )"),
    ],
    ids=["elided", "cut", "opaque", "alias", "hlo", "tuple", "long tuple"],
)
def test_a_constant_without_values_is_a_gap_for_the_kernels_that_reach_it(dump):
    old = {"dump.mlir": dump}
    (gap,) = comparison(old, old).gaps
    assert gap.hides == "change" and "leaves out the values" in gap.message and "--" in gap.message
    assert [status(old, old, kernel=name) for name in ("weighted", "plain")] == [2, 0]
    assert status(old, {"dump.mlir": dump.replace("addi", "muli").replace("add(", "multiply(")}) == 1


def test_a_constant_that_inductor_sets_at_load_time_is_a_gap():
    whole = sample("corpus/inductor-constant/old/*")
    constant = "_tensor_constant0 = None  # device(type='cpu') torch.float32 (4,) (1,) 7f00\n"
    dump = whole.replace("\nasync_compile = ", f"\n{constant}async_compile = ", 1)
    assert [status(whole, whole), status(dump, dump)] == [0, 2]
