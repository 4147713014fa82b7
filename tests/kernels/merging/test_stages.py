import pytest

from tests.kernels.dumps import stages_of
from tests.support.command import run, tool
from tests.support.gpu_code import diff, says_no_changes
from triage.kernels.canonical.settings import SettingsStage
from triage.kernels.merging.missing_kernels import MissingKernels
from triage.kernels.merging.stages import merge
from triage.model.kernel import Kernel, Resources, Snapshot


def piece(origin, stage, target=None, code="", symbol="k", **fields):
    stages = (SettingsStage(stage, {"code": code}),)
    return Kernel(symbol=symbol, name=symbol, target=target, origin=origin, stages=stages, **fields)


def merged(*pieces):
    return merge(Snapshot(kernels=list(pieces))).kernels


def shapes(*pieces):
    return sorted(map(stages_of, merged(*pieces)))


def test_files_of_one_name_are_one_kernel():
    (kernel,) = merged(
        piece("k.hsaco", "isa", "gfx90a:xnack-", resources=Resources(vgpr=4)),
        piece("k.ll", "llvm"),
        piece("k.s", "asm", "gfx90a", resources=Resources(vgpr=9, scratch=0)),
    )
    assert stages_of(kernel) == ["llvm", "asm", "isa"]
    assert (kernel.origin, kernel.target) == ("k.hsaco", "gfx90a:xnack-")
    assert kernel.resources == Resources(vgpr=4, scratch=0)


def test_a_stage_that_no_format_declares_is_not_left_unmerged_in_silence():
    with pytest.raises(KeyError, match="unheard-of"):
        merged(piece("k.ll", "llvm"), piece("k.new", "unheard-of"))


def test_a_library_is_left_as_it_is():
    snapshot = Snapshot(kernels=[piece("lib.so", "isa"), piece("lib.so", "isa"), piece("lib.a", "isa")])
    assert merge(snapshot) is snapshot


@pytest.mark.parametrize(
    "other",
    [
        piece("b/k.s", "asm", "gfx90a"),
        piece("j.s", "asm", "gfx90a"),
        piece("k.s", "asm", "gfx942"),
        piece("k.s", "asm", "gfx90a", symbol="j"),
        piece("k.s", "asm", "gfx90a", scope="test_b"),
        piece("k.bc", "llvm", "gfx90a"),
    ],
    ids=["folder", "file", "target", "symbol", "scope", "copy"],
)
def test_other_compilations_stay_apart(other):
    assert len(merged(piece("k.ll", "llvm", "gfx90a"), other)) == 2


def test_a_stage_joins_no_copy_that_it_might_not_belong_to():
    assert (
        len(merged(piece("k.ll", "llvm"), piece("k.o", "isa", "gfx90a"), piece("k.o", "isa", "gfx942"))) == 3
    )
    assert len(merged(piece("k.ll", "llvm"), piece("k.o", "isa"), piece("k.so", "isa"))) == 3


def test_each_fatbin_of_a_library_is_a_copy():
    kernels = merged(*(piece("x.so", stage, "sm_90", code) for code in "ab" for stage in ("sass", "ptx")))
    assert [[stage.settings["code"] for stage in kernel.stages] for kernel in kernels] == [
        ["a", "a"],
        ["b", "b"],
    ]


def test_a_repeat_that_differs_gets_its_own_verdict():
    configured = piece("configured_module_f_dispatch_0.mlir", "executable-configurations")
    name = "module_f_dispatch_0_rocm_hsaco_fb_benchmark.mlir"
    assert len(merged(configured, piece(name, "executable-configurations"))) == 1
    assert len(merged(configured, piece(name, "executable-configurations", code="other"))) == 2


@pytest.mark.parametrize(("code", "count"), [("", 1), ("other", 2)])
def test_iree_phases_join_executables_only_with_equal_code(code, count):
    phase = piece("p/net.8.executable-sources.mlir", "executable-sources", code=code)
    files = [
        piece("e/module_f_dispatch_0.mlir", "executable-sources"),
        piece("e/module_f_linked.hsaco", "isa"),
    ]
    assert len(merged(phase, *files)) == count


def test_xla_modules_stay_apart_and_their_files_come_in_order():
    names = ["cpu_after_optimizations.txt", "before_optimizations.txt"]
    pieces = [piece(f"module_000{n}.jit_f.{name}", "hlo") for n in (1, 2) for name in names]
    assert shapes(*pieces) == [["hlo-before-optimizations", "hlo"]] * 2


def test_a_binary_alone_gets_the_stem_that_its_file_name_implies():
    (kernel,) = merged(piece("module_f_linked.hsaco", "isa", symbol="f_dispatch_3_sum"))
    assert kernel.stem == "f_dispatch_sum"


def test_an_inductor_kernel_heads_each_of_its_compilations():
    name = "triton_poi_fused_add_0"
    compiled = [
        piece(f"{folder}/{name}.{stage}", stage, symbol=name) for folder in "AB" for stage in ("ttir", "ptx")
    ]
    source = piece("debug/output_code.py", "inductor", symbol=name)
    assert shapes(source, *compiled) == [["inductor", "ttir", "ptx"]] * 2
    other = piece("debug2/output_code.py", "inductor", symbol=name, code="another graph")
    assert len(merged(source, other, *compiled)) == 4


@pytest.mark.parametrize("kept", [0, 1])
def test_a_file_cut_between_kernels_is_a_gap_beside_a_whole_higher_stage(kept, tmp_path):
    kernels = "".join(
        f"define ptx_kernel void @k{n}(ptr %p) {{\n store i32 {n}, ptr %p\n ret void\n}}\n" for n in "12"
    )
    for side in ("whole", "cut"):
        (tmp_path / side).mkdir()
        (tmp_path / side / "k.ll").write_text('target triple = "nvptx64-nvidia-cuda"\n' + kernels)
        run(tool("llc-22"), "-mcpu=sm_80", tmp_path / side / "k.ll", "-o", tmp_path / side / "k.ptx")
    whole, cut = tmp_path / "whole", tmp_path / "cut"
    (cut / "k.ptx").write_text("".join((cut / "k.ptx").read_text().split("\t// .globl")[: kept + 1]))
    for which, sides in (("new", (whole, cut)), ("old", (cut, whole))):
        (gap,) = diff(*sides).gaps
        assert gap.hides == "kernels"
        assert gap.message.startswith(f"{which}: the ptx file beside k.ll lacks kernels")
    assert says_no_changes(diff(cut, cut))
    (cut / "k.ptx").unlink()
    (gap,) = diff(whole, cut).gaps
    assert gap.hides == "change" and gap.message.startswith("new: k.ll: the ptx code that the other side has")


@pytest.mark.parametrize("target", ["sm_86", "sm_80"], ids=["another target's file", "a file kept apart"])
def test_a_whole_file_that_joins_no_kernel_is_no_absence(target):
    missing = MissingKernels()
    missing.add_file(
        "k.ptx", "ptx", [piece("k.ptx", "ptx", target, symbol="j" if target == "sm_86" else "k")]
    )
    kernels = [piece("k.cubin", "sass", "sm_80"), piece("k.cubin", "sass", target, symbol="lost")]
    missing.note(kernels)
    assert [kernel.absent_from for kernel in kernels] == [(), ("ptx",)]
