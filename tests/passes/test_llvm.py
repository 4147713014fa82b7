"""The first diverging pass in logs of the real clang, opt and llc."""

import re

import pytest

from tests.passes.logs import AFTER_ALL, SOURCE, clang_log, first_pass, logged
from tests.support.command import tool
from tests.support.gpu_code import edited_lines
from triage.model.errors import NoDetail
from triage.passes.dumps import split_dumps
from triage.passes.llvm_names import PIPELINE_NAMES
from triage.passes.reading import read_pass_log

MODES = [
    AFTER_ALL,
    "-print-before-all",
    "-print-changed",
    "-print-before-all -print-after-all",
    "-print-changed=quiet",
    "-print-after-all -print-module-scope",
    "-print-after-all -filter-print-funcs=dot",
]


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    return clang_log(tmp_path_factory.mktemp("base") / "base.log")


@pytest.mark.parametrize(
    ("clang", "mode"), [*((22, mode) for mode in MODES), (15, AFTER_ALL), (19, AFTER_ALL)]
)
def test_an_ir_pass_is_named_in_each_kind_of_log(tmp_path, clang, mode):
    old = clang_log(tmp_path / "old.log", "-emit-llvm", llvm=f"{mode} -unroll-runtime=false", clang=clang)
    new = clang_log(tmp_path / "new.log", "-emit-llvm", llvm=f"{mode} -unroll-runtime", clang=clang)
    found = first_pass(old, new)
    assert (found.name, found.title, found.stage) == ("loop-unroll", "LoopUnrollPass", "llvm")
    assert not found.is_input and not found.flags_differ_before and found.caveat is None
    assert any("fmul" in line for line in edited_lines(found.diff))
    assert "filter" in mode or first_pass(old, new, "shift") is None


@pytest.mark.parametrize("mode", MODES[:3])
def test_a_machine_pass_is_named(tmp_path, mode):
    old = clang_log(tmp_path / "old.log", llvm=mode)
    new = clang_log(
        tmp_path / "new.log",
        llvm=f"{mode} -enable-post-misched=0 -enable-misched=0",
    )
    found = first_pass(old, new)
    assert (found.name, found.stage) == ("machine-scheduler", "mir")


@pytest.mark.parametrize(("clang", "mode"), [(15, AFTER_ALL), *((22, mode) for mode in MODES[:3])])
def test_a_loop_pass_is_named_though_it_prints_only_its_loop(tmp_path, clang, mode):
    source = 'extern "C" __global__ void dot(float* p) { for (int i = 0; i < 8; i++) p[i * TID] += i; }'
    old = clang_log(tmp_path / "old.log", "-emit-llvm", llvm=mode, clang=clang, source=source)
    new = clang_log(
        tmp_path / "new.log",
        "-emit-llvm",
        llvm=f"{mode} -unroll-full-max-count=2 -unroll-count=2",
        clang=clang,
        source=source,
    )
    assert first_pass(old, new).name == "loop-unroll-full"


def test_debug_info_names_and_other_kernels_are_noise(base, tmp_path):
    source = "\n\n__global__ void first(long* p) { *p += 1; }\n" + SOURCE
    new = clang_log(tmp_path / "new.log", "-g", "-fno-discard-value-names", source=source)
    assert first_pass(base, new) is None


def test_an_edit_to_a_callee_is_in_the_input_and_not_the_inliners_fault(base, tmp_path):
    found = first_pass(base, clang_log(tmp_path / "new.log", "-DBIAS=3"))
    assert (found.name, found.is_input) == ("input", True)
    assert ["3.0" in line for line in edited_lines(found.diff)] == [False, True]


def test_a_callee_that_the_log_leaves_out_is_admitted(tmp_path):
    old, new = (clang_log(tmp_path / f"{n}.log", f"-DBIAS={n}", llvm=MODES[-1]) for n in (1, 3))
    found = first_pass(old, new)
    assert found.name == "inline" and "product" in found.caveat


def test_a_difference_in_the_input_that_dies_out_is_not_blamed(base, tmp_path):
    source = SOURCE.replace("float sum = 0;", "float zero = 0, sum = zero;")
    assert first_pass(base, clang_log(tmp_path / "same.log", source=source)) is None
    new = clang_log(tmp_path / "new.log", llvm=f"{AFTER_ALL} -unroll-runtime -unroll-count=4", source=source)
    assert first_pass(base, new).name == "loop-unroll"


def test_a_loop_hint_differs_from_the_start_and_takes_effect_at_its_pass(base, tmp_path):
    found = first_pass(base, clang_log(tmp_path / "new.log", '-DHINT=_Pragma("unroll 4")'))
    assert (found.name, found.flags_differ_before, found.is_input) == ("loop-unroll", True, False)


def test_fast_math_names_the_pass_that_changes_the_instructions(base, tmp_path):
    found = first_pass(base, clang_log(tmp_path / "new.log", "-ffast-math"))
    assert found.flags_differ_before and not found.is_input
    assert edited_lines(found.diff) and "fmul fast" not in found.diff


def test_a_table_that_differs_is_in_the_input(tmp_path):
    source = (
        '__device__ const int t[] = {5, BIAS, 9};\nextern "C" __global__ void dot(int* p) { *p = t[TID]; }'
    )
    old, new = (clang_log(tmp_path / f"{n}.log", f"-DBIAS={n}", source=source) for n in (1, 3))
    assert first_pass(old, new).is_input


def test_each_target_of_one_log_is_a_compilation(tmp_path):
    log = clang_log(tmp_path / "two.log", "--offload-arch=gfx1100", "--cuda-compile-host-device")
    snapshot = read_pass_log(log)
    assert sorted((kernel.symbol, kernel.target) for kernel in snapshot.kernels) == [
        (name, target) for name in ("dot", "shift") for target in ("gfx1100", "gfx90a")
    ]
    assert (snapshot.gaps, snapshot.outside) == ([], [])
    with pytest.raises(NoDetail, match="2 compilations of dot"):
        first_pass(log, log)


IR = """
target triple = "amdgcn-amd-amdhsa"
define amdgpu_kernel void @dot(ptr addrspace(1) %p, i32 %n) {
  %a = mul i32 %n, 8
  %b = add i32 %n, 0
  %c = add i32 %a, %b
  store i32 %c, ptr addrspace(1) %p
  ret void
}
"""


def opt_log(path, passes):
    path.with_suffix(".ll").write_text(IR)
    return logged(
        path, tool("opt-22"), f"-passes={passes}", AFTER_ALL, "-disable-output", path.with_suffix(".ll")
    )


def test_passes_are_aligned_by_name_and_one_that_a_single_side_runs_can_be_to_blame(tmp_path):
    old = opt_log(tmp_path / "old.log", "dce,sroa,adce,instsimplify,dce")
    new = opt_log(tmp_path / "new.log", "dce,instsimplify,sroa,instcombine,dce")
    found = first_pass(old, new)
    assert (found.name, found.side) == ("instcombine", "new")
    assert first_pass(new, old).side == "old"


@pytest.mark.parametrize("version", [15, 22])
def test_llc(tmp_path, version):
    (tmp_path / "k.ll").write_text(IR)
    old, new = (
        logged(
            tmp_path / f"{n}.log",
            tool(f"llc-{version}"),
            "-mcpu=gfx90a",
            AFTER_ALL,
            *flags,
            tmp_path / "k.ll",
        )
        for n, flags in enumerate([[], ["-amdgpu-ir-lower-kernel-arguments=0"]])
    )
    found = first_pass(old, new)
    assert (found.name, found.side) == ("amdgpu-lower-kernel-arguments", "old")


def test_the_names_of_passes_are_those_of_llvms_options(tmp_path):
    text = clang_log(tmp_path / "k.log", "-emit-llvm", llvm=f"{AFTER_ALL} -opt-bisect-limit=-1").read_text()
    pairs = re.findall(r"BISECT: running pass \(\d+\) (\S+) on .*\n; \*\*\* IR Dump After (\w+) on", text)
    known = {(name, title) for name, title in pairs if title in PIPELINE_NAMES}
    assert len(known) > 50 and known <= {(dump.name, dump.title) for dump in split_dumps(text)}
