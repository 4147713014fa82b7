"""MLIR, LLVM IR and PTX ignore line breaks, so code can follow something that does not count on its line."""

import pytest

from tests.kernels.dumps import changes
from tests.support.command import run, tool

MLIR_KERNEL = "func.func @k(%a: i32) -> i32 {\n  return %a : i32\n}\n"
MLIR_SECOND = "func.func @second(%a: i32) -> i32 { %0 = arith.addi %a, %a : i32 return %0 : i32 }"
GENERIC_SECOND = """"func.func"() <{function_type = (i32) -> i32, sym_name = "second"}> ({ ^bb0(%a: i32): \
%0 = "arith.addi"(%a, %a) : (i32, i32) -> i32 "func.return"(%0) : (i32) -> () }) : () -> ()"""


@pytest.mark.parametrize("second", [MLIR_SECOND, GENERIC_SECOND, f"module {{ {MLIR_SECOND} }}"])
@pytest.mark.parametrize(
    "before",
    [
        "func.func private @unused(i32) -> i32 ",
        "func.func private @unused(i32)",
        "func.func private @unused() -> tensor<4xf32> ",
        "func.func private @unused() { return } ",
        'memref.global "private" constant @unused : memref<2xi32> = dense<[1, 2]> ',
        "#unused = affine_map<(d0) -> (d0)> ",
        '#place = loc("a.py":1:2) ',
        "module @empty {} ",
    ],
)
def test_an_mlir_function_after_something_unused(before, second):
    dump = f"{MLIR_KERNEL}{before}{second}\n"
    assert changes(f"{MLIR_KERNEL}{before}\n", dump) == {"second": "added"}
    assert changes(dump, dump.replace("addi", "muli")) == {"second": "changed"}


@pytest.mark.parametrize(
    "intrinsic",
    [
        "llvm.intr.dbg.value #di = %a : i32",
        "llvm.intr.dbg.value #di #llvm.di_expression<[DW_OP_deref]> = %a : !llvm.struct<(i32, f32)>",
        '"llvm.intr.dbg.value"(%a) <{varInfo = #di}> : (i32) -> ()',
    ],
)
def test_an_mlir_operation_after_a_debug_intrinsic(intrinsic):
    function = "llvm.func @k(%a: i32) {{\n  {}%0 = llvm.add %a, %a : i32\n  llvm.return\n}}\n".format
    assert changes(function(""), function(f"{intrinsic}\n")) == {}
    dump = function(f"{intrinsic} ")
    assert changes(dump, dump.replace("llvm.add", "llvm.mul")) == {"k": "changed"}


LLVM_KERNEL = "define amdgpu_kernel void @k() {\n  ret void\n}\n"
LLVM_SECOND = "define amdgpu_kernel void @second(ptr %p) { store i32 1, ptr %p ret void }"


@pytest.mark.parametrize(
    "before",
    [
        "declare void @unused()",
        "@unused = internal global i32 0",
        "%unused = type { i32 }",
        "attributes #9 = { nounwind }",
        "!9 = !{}",
        "define internal void @unused() { ret void }",
        "define internal void @unused() {\n  ret void\n}",
    ],
)
def test_an_llvm_function_after_something_unused(before):
    dump = f"{LLVM_KERNEL}{before} {LLVM_SECOND}\n"
    run(tool("llvm-as-22"), "-o", "/dev/null", input=dump)
    assert changes(f"{LLVM_KERNEL}{before}\n", dump) == {"second": "added"}
    assert changes(dump, dump.replace("i32 1", "i32 2")) == {"second": "changed"}


@pytest.mark.parametrize(
    "intrinsic",
    [
        "#dbg_value(i32 0, !0, !DIExpression(), !0)",
        "call void @llvm.dbg.value(metadata i32 0, metadata !0, metadata !DIExpression()), !dbg !0",
    ],
)
def test_an_llvm_instruction_after_a_debug_intrinsic(intrinsic):
    dump = f"define amdgpu_kernel void @k(ptr %p) {{\n  {intrinsic} store i32 1, ptr %p\n  ret void\n}}\n"
    dump += (
        "declare void @llvm.dbg.value(metadata, metadata, metadata)\n!0 = !DILocation(line: 1, scope: !0)\n"
    )
    assert changes(dump, dump.replace("i32 1", "i32 2")) == {"k": "changed"}


PTX = """.version 8.0 .target sm_80 .address_size 64 .visible .entry first() { nanosleep.u32 11; ret; }
.file 1 "k.cu" .visible .entry second() {
  .loc 1 2 3 nanosleep.u32 22;
  ret;
}
"""


def test_ptx_after_a_directive_that_has_no_semicolon(tmp_path):
    (tmp_path / "k.ptx").write_text(PTX)
    run(tool("ptxas"), "-arch=sm_80", "k.ptx", cwd=tmp_path)
    assert changes(PTX, PTX.replace("11", "12")) == {"first": "changed"}
    assert changes(PTX, PTX.replace("22", "23")) == {"second": "changed"}
