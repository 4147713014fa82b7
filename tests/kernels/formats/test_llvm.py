import re
import subprocess
from pathlib import Path

import pytest

from tests.kernels.lowlevel import (
    DATA,
    changed_lines,
    compiled,
    differences,
    edited,
    kernel,
    read,
    shown,
)
from tests.support.command import run, tool
from triage.containers.blob import Bytes
from triage.containers.member import Member
from triage.kernels.formats.llvm import is_host
from triage.kernels.reader import Context

SUBTLE = (DATA / "subtle.ll").read_text()
MISSED_BY_LLVM_DIFF = {
    "launch bounds": ('"1,256"', '"1,128"'),
    "alignment": ("%field, align 4", "%field, align 1"),
    "fast-math": ("fdiv float", "fdiv arcp float"),
    "LDS size": ("@tile = internal addrspace(3) global [64", "@tile = internal addrspace(3) global [96"),
    "atomic ordering": ("monotonic", "seq_cst"),
    "atomic operation": ("atomicrmw add", "atomicrmw max"),
    "struct layout": ("{ i32, float }", "{ i64, float }"),
    "GEP type": ("getelementptr float", "getelementptr double"),
    "inline assembly": ("s_nop 1", "s_nop 2"),
    "volatile": ("load float", "load volatile float"),
    "nsw": ("add nsw", "add"),
    "noalias": (" noalias %pairs", " %pairs"),
    "syncscope": ('"agent"', '"workgroup"'),
    "nontemporal": ("%out, align 4", "%out, align 4, !nontemporal !10"),
}
OTHER_EDITS = {
    "range": ("i32 0, i32 256", "i32 0, i32 64"),
    "loop hint": ('count", i32 2', 'count", i32 4'),
    "which scope": ("!5 = !{!3}", "!5 = !{!2}"),
    "which of two equal arrays": ("ptr addrspace(3) @other", "ptr addrspace(3) @tile"),
    "table": ("i32 3, i32 5", "i32 3, i32 6"),
    "callee behind an alias": ("ashr", "lshr"),
    "callee's attribute": (" noinline", " alwaysinline"),
    "operand order": ("i32 %j, %old", "i32 %old, %j"),
    "branch targets": ("label %loop, label %done", "label %done, label %loop"),
    "after a semicolon in a string": ("; wait", "; sleep"),
    "a node's name in a string": ("wait !1", "wait !2"),
}
MODULE_EDITS = {
    "triple": ('amdhsa"\n', 'amdpal"\n'),
    "datalayout": ("target triple", 'target datalayout = "e-p5:32:32"\ntarget triple'),
    "module asm": ("%struct.Pair =", 'module asm ".set lanes, 64"\n%struct.Pair ='),
    "module flag": ("i32 500", "i32 600"),
    "unknown named metadata": ("!llvm.ident =", "!novel = !{!10}\n!llvm.ident ="),
}
NOISE = {
    "callee's name": ("@halve", "@shrink"),
    "table's name": ("@taps", '@"the taps"'),
    "struct's name": ("struct.Pair", "struct.Couple.12"),
    "value's name": ("%ratio", '%"a ratio"'),
    "scope's name": ("subtle: %out", "subtle: argument 1"),
    "order of attributes": (
        '{ "amdgpu-flat-work-group-size"="1,256" "target-cpu"="gfx90a"',
        '{ "target-cpu"="gfx90a" "amdgpu-flat-work-group-size"="1,256"',
    ),
    "compiler's name": ("compiler 1.0", "compiler 2.0"),
    "comments and spaces": ("  br label %loop", '\t br   label %loop ; a "quote, @tile, !77 and {\n'),
    "indentation": ("\n", "\n    "),
    "a constant on several lines": ("[i32 3, i32 5]", "[i32 3,\n  i32 5]"),
}


def llvm(program, text, *flags):
    return subprocess.run(
        [tool(program), *flags], input=text.encode(), capture_output=True, check=True
    ).stdout


@pytest.mark.parametrize("name", [*MISSED_BY_LLVM_DIFF, *OTHER_EDITS])
def test_a_subtle_edit_is_caught(name):
    new = edited(SUBTLE, (MISSED_BY_LLVM_DIFF | OTHER_EDITS)[name])
    assert differences(SUBTLE, new) == {"subtle": "changed"}
    assert differences(llvm("llvm-as-19", SUBTLE), llvm("llvm-as-19", new)) == {"subtle": "changed"}
    assert changed_lines(SUBTLE, new)


@pytest.mark.parametrize("edit", MODULE_EDITS.values(), ids=MODULE_EDITS)
def test_a_setting_of_the_module_counts_for_every_kernel(edit):
    assert differences(SUBTLE, edited(SUBTLE, edit)) == {"subtle": "changed", "bystander": "changed"}


@pytest.mark.parametrize("edit", NOISE.values(), ids=NOISE)
def test_noise_changes_nothing(edit):
    assert differences(SUBTLE, edited(SUBTLE, edit)) == {}


def test_added_and_removed_kernels_are_seen():
    new = edited(SUBTLE, ("@bystander(ptr addrspace(1) %out)", "@fill(ptr addrspace(1) %out, i1 %unused)"))
    assert differences(SUBTLE, new + "define amdgpu_kernel void @empty() { ret void }\n")["empty"] == "added"
    assert differences(SUBTLE, re.sub(r"(?s)define [^\n]*@bystander.*?}", "", SUBTLE)) == {
        "bystander": "removed"
    }


def test_one_inserted_instruction_is_one_line():
    new = edited(SUBTLE, ("  %next =", "  %unused = mul i32 %n, %n\n  %next ="))
    (line,) = changed_lines(*(llvm("opt-19", text, "-passes=strip", "-S") for text in (SUBTLE, new)))
    assert re.fullmatch(r"\+  %\d+ = mul i32 %2, %2", line)


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        (("!1", "!7"), {}),
        (("i32 9}", "i32 8}"), {"k": "changed"}),
        (("!range !1", "!range !0"), {"k": "changed"}),
        (("nounwind", "cold"), {"k": "changed"}),
    ],
)
def test_equal_text_is_judged_by_what_its_numbers_stand_for(edit, expected):
    module = """define amdgpu_kernel void @k(ptr %p) #0 {
  %a = load i32, ptr %p, !range !0
  %b = load i32, ptr %p, !range !1
  ret void
}
attributes #0 = { nounwind }
!0 = !{i32 0, i32 5}
!1 = !{i32 0, i32 9}
"""
    assert differences(module, module.replace(*edit)) == expected


def test_a_quick_hash_settles_renumbered_metadata_and_still_sees_a_callee():
    renumbered = re.sub(r"([!#])(\d+)(?! #0|\")", lambda match: f"{match[1]}{int(match[2]) + 20}", SUBTLE)
    old, same, other_callee = (
        [unit.stages[0].quick_hash() for unit in read(text.replace("!1 #0", "")).kernels]
        for text in (SUBTLE, renumbered, edited(renumbered, ("ashr", "lshr")))
    )
    assert old == same
    assert [a == b for a, b in zip(old, other_callee, strict=True)] == [False, True]


UNNAMED = """
%0 = type { i32, i32 }
%1 = type { i64, %0 }
define amdgpu_kernel void @first(ptr %0, %1 %1) {
  %3 = getelementptr inbounds %0, ptr %0, i32 1
  %4 = extractvalue %1 %1, 0
  store i64 %4, ptr %3
  ret void
}
"""


def test_unnamed_types_are_told_from_unnamed_values():
    assert differences(UNNAMED, edited(UNNAMED, ("{ i32, i32 }", "{ i32, i64 }"))) == {"first": "changed"}
    printed, named = (llvm("opt-19", UNNAMED, "-S", f"-passes={name}") for name in ("verify", "instnamer"))
    assert differences(printed, named) == {}


def test_parameters_without_names_keep_their_order():
    text = "define i32 @minus(i32, i32) {\n  %3 = sub i32 %0, %1\n  ret i32 %3\n}\n"
    assert differences(text, edited(text, ("%0, %1", "%1, %0"))) == {"minus": "changed"}


def test_without_kernels_each_visible_function_is_a_unit():
    text = SUBTLE.replace("amdgpu_kernel ", "")
    assert [unit.name for unit in read(text).kernels] == ["subtle", "bystander"]
    assert differences(text, edited(text, ("ashr", "lshr"))) == {"subtle": "changed"}


def test_a_megabyte_table_is_compared_and_shown_where_it_differs():
    old, new = (
        edited(SUBTLE, ("[2 x i32] [i32 3, i32 5]", f'[2000001 x i8] c"{"a" * 10**6}{letter}{"a" * 10**6}"'))
        for letter in "XY"
    )
    removed, added = changed_lines(old, new)
    assert ("aXa" in removed, "aYa" in added, len(added) < 500) == (True, True, True)


@pytest.mark.parametrize(
    ("toolchain", "target"),
    [
        ("llvm15", "gfx90a"),
        ("llvm19", "gfx90a:xnack-"),
        ("llvm19-bitcode", "gfx90a"),
        ("llvm19-nvptx", "sm_80"),
    ],
)
def test_kernels_and_their_target_are_found(toolchain, target):
    kernels = read(compiled(toolchain)).kernels
    assert [unit.target for unit in kernels] == [target] * 13


def test_launch_bounds_in_nvvm_annotations_are_shown():
    assert '!"maxntidx", i32 256' in shown(read(compiled("llvm19-nvptx")), "scale")


@pytest.mark.parametrize("debug", [False, True])
@pytest.mark.parametrize("toolchain", ["llvm15-typed", "llvm19", "llvm19-nvptx", "llvm22"])
def test_a_kernel_compiles_alone_and_stays_the_same(toolchain, debug):
    snapshot = read(compiled(toolchain, debug=debug))
    for name in ("scale", "tone", "dispatch", "gather", "where"):
        (stage,) = kernel(snapshot, name).stages
        alone = stage.standalone()
        assert name.encode() in llvm(
            f"llc-{toolchain[4:6]}", alone, f"-mcpu={snapshot.kernels[0].target.split(':')[0]}"
        )
        (again,) = read(alone).kernels
        assert again.stages[0].fingerprint() == stage.fingerprint()


def test_unnamed_globals_comdats_and_aliases_compile_alone():
    text = edited(
        SUBTLE,
        ("@tile =", "$subtle = comdat any\n@0 = global i8 0\n@tile ="),
        ("@taps", "@1"),
        ("i32 %n) #0", "i32 %n) #0 comdat"),
    )
    alone = kernel(read(llvm("opt-15", text, "-S")), "subtle").stages[0].standalone()
    assert b"s_nop 1" in llvm("llc-15", alone, "-mcpu=gfx90a")


def test_each_install_of_llvm_dis_is_tried():
    bitcode = llvm("llvm-as-22", SUBTLE)
    too_old, new = Path(tool("llvm-dis-15")), Path(tool("llvm-dis-22"))
    assert len(read(bitcode, Context(lambda name: [Path("/missing"), too_old, new])).kernels) == 2
    for installs, cause in (([], "llvm-dis was not found"), ([too_old], "Producer: 'LLVM22")):
        (gap,) = read(bitcode, Context(lambda name, installs=installs: installs)).gaps
        assert (gap.hides, cause in gap.message) == ("kernels", True)


@pytest.mark.parametrize("form", ["-S", "-c"])
def test_host_code_is_told_by_its_triple(form, tmp_path):
    (tmp_path / "a.c").write_text("static int one(void) { return 1; } int two(void) { return one() + 1; }")
    run(tool("clang-19"), "--target=x86_64-linux-gnu", form, "-emit-llvm", "a.c", "-o", "a", cwd=tmp_path)
    host = (tmp_path / "a").read_bytes()
    assert is_host(Member("a", Bytes(host)))
    assert [(unit.name, unit.target) for unit in read(host).kernels] == [("two", "x86_64-unknown-linux-gnu")]
    device = compiled("llvm19" if form == "-S" else "llvm19-bitcode")
    assert not is_host(Member("a", Bytes(device)))
    assert not is_host(Member("a", Bytes(host[:20])))


def test_a_log_of_every_pass_is_a_gap():
    (gap,) = read(SUBTLE + SUBTLE).gaps
    assert "twice" in gap.message


@pytest.mark.parametrize(
    ("architecture", "target"), [("amdgpu9.0a", "gfx90a"), ("amdgpu11.00", "gfx1100"), ("amdgcn", None)]
)
def test_without_a_processor_attribute_the_triple_gives_the_target(architecture, target):
    assert kernel(read(edited(SUBTLE, ("amdgcn-amd", f"{architecture}-amd"))), "bystander").target == target
