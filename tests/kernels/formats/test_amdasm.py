import re

import pytest

from tests.kernels.lowlevel import COMMANDS, changed_lines, compiled, differences, edited, kernel, read
from tests.support.command import run, tool

BY_HAND = """
/* Written by hand: metadata first, macros, no sizes. */
.amdgcn_target "amdgcn-amd-amdhsa--gfx906+xnack+sram-ecc"
.amdgpu_metadata
---
amdhsa.version: [ 1, 0 ]
amdhsa.kernels:
  - .name: gemm
    .symbol: 'gemm.kd'
    .args:
      - { .size: 8, .offset: 0, .value_kind: global_buffer }
    .vgpr_count: 12
...
.end_amdgpu_metadata
.rodata
.amdhsa_kernel gemm
  .amdhsa_next_free_vgpr vgprs // counted below
.end_amdhsa_kernel
.set vgprs, 12
stride = 16
.macro step reg
  v_add_u32 \\reg, stride, \\reg
.endm
.text
.globl gemm
gemm:
  .set unroll, 2
  s_mov_b32 s0, unroll
  .set unroll, 4
again: step v0
  s_cbranch_scc1 again
  s_mov_b32 s1, unroll
.type tail,@function
tail:
  s_nop 3
  s_endpgm
"""


@pytest.mark.parametrize("toolchain", ["asm15", "asm19", "asm22"])
def test_resources_and_target_are_those_of_the_assembled_code_object(toolchain, tmp_path):
    (tmp_path / "k.s").write_bytes(compiled(toolchain))
    processor = re.search(r"gfx\w+", COMMANDS[toolchain])[0]
    clang = tool(COMMANDS[toolchain].split()[0])
    run(clang, "--target=amdgcn-amd-amdhsa", f"-mcpu={processor}", "-c", "k.s", cwd=tmp_path)

    def facts(data):
        fields = ("vgpr", "agpr", "sgpr", "lds", "scratch", "vgpr_spills", "sgpr_spills", "occupancy")
        return {k.name: (k.target, [getattr(k.resources, f) for f in fields]) for k in read(data).kernels}

    assert facts(compiled(toolchain)) == facts((tmp_path / "k.o").read_bytes())
    resources = kernel(read(compiled(toolchain)), "reverse").resources
    assert resources.lds == 1024
    assert resources.code_bytes > 0


@pytest.mark.parametrize(
    "edit",
    [
        (".set vgprs, 12", ".set vgprs, 16"),
        ("stride = 16", "stride = 32"),
        ("v_add_u32", "v_sub_u32"),
        (".offset: 0", ".offset: 8"),
        ("s_nop 3", "s_nop 4"),
        ("again: step v0", "step v0\nagain:"),
        ("  s_mov_b32 s0, unroll\n  .set unroll, 4", "  .set unroll, 4\n  s_mov_b32 s0, unroll"),
    ],
)
def test_an_edit_to_assembly_written_by_hand_is_caught(edit):
    assert differences(BY_HAND, edited(BY_HAND, edit)) == {"gemm": "changed"}


@pytest.mark.parametrize("others", [0, 100])
def test_the_preprocessor_counts_and_other_lines_with_a_hash_do_not(others):
    old = "# a note\n#define LANES 64\n" + "#define OTHER\n" * others + BY_HAND
    assert differences(old, edited(old, ("LANES 64", "LANES 32"))) == {"gemm": "changed"}
    assert differences(old, edited(old, ("a note", "another"))) == {}


def test_labels_and_comments_written_by_hand_are_noise():
    plain = re.sub(r"(?s)\.macro.*\.endm", "", BY_HAND)
    assert differences(plain, edited(plain, ("again", "top"), ("counted below", "/* odd"))) == {}
    assert differences(BY_HAND, edited(BY_HAND, ("counted below", "/* odd"))) == {}


@pytest.mark.parametrize(
    ("written", "target"),
    [
        ("amdgcn-amd-amdhsa--gfx906+xnack+sram-ecc", "gfx906:sramecc+:xnack+"),
        ("amdgcn-amd-amdhsa--gfx90a:sramecc+:xnack-", "gfx90a:sramecc+:xnack-"),
        ("amdgcn-amd-amdhsa--gfx10-3-generic", "gfx10-3-generic"),
        ("amdgpu9.42-amd-amdhsa-unknown-gfx942", "gfx942"),
    ],
)
def test_every_spelling_of_the_target_is_read(written, target):
    (unit,) = read(re.sub(r'"amdgcn-.*"', f'"{written}"', BY_HAND)).kernels
    assert (unit.target, unit.resources.vgpr) == (target, 12)


def test_a_change_in_the_metadata_alone_is_shown():
    old = compiled("asm22").decode()
    new = edited(old, ("max_flat_workgroup_size: 256", "max_flat_workgroup_size: 128"))
    assert changed_lines(old, new) == ["-.max_flat_workgroup_size: 256", "+.max_flat_workgroup_size: 128"]


def test_the_names_of_arguments_are_noise():
    old = compiled("asm22").decode()
    assert differences(old, edited(old, ("      - .offset:", "      - .name:  n\n        .offset:"))) == {}


def test_an_inserted_branch_does_not_renumber_the_other_labels():
    old = compiled("asm22").decode()
    new = re.sub(r"(?m)^gather:.*", "gather:\n\ts_branch .LBB99_0\n.LBB99_0:", old)
    branch, label = changed_lines(old, new)
    assert (branch.split()[1], label[:3]) == ("s_branch", "+.L")


@pytest.mark.parametrize("toolchain", ["asm15", "asm22"])
def test_a_cut_in_front_of_the_first_kernel_is_a_gap(toolchain):
    dump = re.sub(rb";.*", b"", compiled(toolchain))  # as IREE writes it
    for mark in (rb"\t\.type", rb"\.Lfunc_end0:", rb"\t\.size.*\n"):
        assert "cut short" in read(dump[: re.search(mark, dump).end()]).gaps[0].message
    assert not read(compiled(toolchain, "")).gaps


def test_missing_metadata_is_a_gap():
    dump = compiled("asm22")
    snapshot = read(dump[: dump.index(b"\t.amdgpu_metadata")])
    assert len(snapshot.kernels) == 13
    assert [gap.message for gap in snapshot.gaps] == [
        "dump: it is cut short: its .amdgpu_metadata is missing"
    ]
