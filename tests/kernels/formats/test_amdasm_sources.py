"""Assembly as people and generators write it: macros, includes, conditionals, and no sizes."""

import resource
import shutil

import pytest

from tests.kernels.lowlevel import TOOLS, edited, kernel, read
from tests.support.command import run, tool, triage_json
from triage.compare.snapshots import Options, compare
from triage.kernels.formats.amdasm import assembler
from triage.kernels.reader import Context
from triage.kernels.snapshot import read_path

TARGET = '.amdgcn_target "amdgcn-amd-amdhsa--gfx90a"\n'
NO_TOOLS = Context()
# The ways to read a source: assembled, or as text because the target or the assembler is missing.
READINGS = {"assembled": (TARGET, TOOLS), "no target": ("", TOOLS), "no assembler": (TARGET, NO_TOOLS)}
every_reading = pytest.mark.parametrize(("target", "context"), READINGS.values(), ids=READINGS)


def descriptor(name, vgprs="8"):
    return f"""
.rodata
.p2align 6
.amdhsa_kernel {name}
  .amdhsa_next_free_vgpr {vgprs}
  .amdhsa_next_free_sgpr 16
  .amdhsa_accum_offset 4
.end_amdhsa_kernel
"""


def function(name, body, end="s_endpgm"):
    return f".text\n.globl {name}\n.p2align 8\n.type {name},@function\n{name}:\n{body}\n{end}\n"


def whole_kernel(name, body, end="s_endpgm"):
    return function(name, body, end) + descriptor(name)


def metadata(name, wave_size=64):
    return f"""
.amdgpu_metadata
---
amdhsa.version: [ 1, 2 ]
amdhsa.kernels:
  - .name: {name}
    .symbol: {name}.kd
    .kernarg_segment_size: 0
    .kernarg_segment_align: 8
    .group_segment_fixed_size: 0
    .private_segment_fixed_size: 0
    .wavefront_size: {wave_size}
    .sgpr_count: 16
    .vgpr_count: 8
    .max_flat_workgroup_size: 256
...
.end_amdgpu_metadata
"""


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def comparison_of(folder, files, *edits, context=TOOLS):
    """Compare the files with a copy in which each edit is made wherever it fits."""
    new = dict(files)
    for old_text, new_text in edits:
        assert any(old_text in text for text in new.values())
        new = {name: text.replace(old_text, new_text) for name, text in new.items()}
    sides = (read_path(write(folder / side, each), context) for side, each in (("old", files), ("new", new)))
    return compare(*sides, Options())


def changed(comparison):
    return sorted(row.name for row in comparison.kernels)


def hides_a_change(comparison):
    return any(gap.hides in ("change", "kernels") for gap in comparison.gaps)


STEP = ".macro step\n  v_mov_b32 v0, 1\n  s_barrier\n.endm\n"
SOURCES = {
    "include": {"k.s": '.include "a.inc"\n' + whole_kernel("k", "step"), "a.inc": STEP},
    "nested includes in other folders": {
        "src/k.s": '.include "a.inc"\n' + whole_kernel("k", "step"),
        "include/a.inc": '.include "deep/b.macros"\n',
        "include/deep/b.macros": STEP,
    },
    "body in an include": {"k.s": '.include "a.inc"\n', "a.inc": whole_kernel("k", "s_barrier")},
    "include guard and cycle": {
        "k.s": '.include "a.inc"\n' + whole_kernel("k", "step"),
        "a.inc": f'.ifndef A\n.set A, 1\n.include "a.inc"\n{STEP}.endif\n',
    },
    "C preprocessor": {"k.S": '#include "body.h"\n', "body.h": STEP + whole_kernel("k", "step")},
    "branch that -defsym selects": {"k.s": whole_kernel("k", ".ifdef SYNC\ns_barrier\n.endif")},
    "condition on -defsym": {"k.s": whole_kernel("k", ".if TILE > 4\ns_barrier\n.endif")},
    "first directive past 64 KiB": {"k.s": "; notes\n" * 10_000 + whole_kernel("k", "s_barrier")},
    "/* in a line comment": {"k.s": "# like kernels/*.s\n" + STEP + whole_kernel("k", "step")},
    "starts with an assignment": {"k.s": "lanes = 64\n" + whole_kernel("k", ".rept 2\ns_barrier\n.endr")},
}


@every_reading
@pytest.mark.parametrize("source", SOURCES)
def test_a_removed_barrier_changes_the_kernel(source, target, context, tmp_path):
    files = dict(SOURCES[source])
    main = next(iter(files))
    files[main] = target + files[main]
    same = comparison_of(tmp_path / "same", files, context=context)
    assert (same.summary.unchanged, changed(same), hides_a_change(same)) == (1, [], False)
    assert changed(comparison_of(tmp_path, files, ("s_barrier", ""), context=context)) == ["k"]


@every_reading
def test_kernels_that_a_macro_makes_are_listed_or_else_their_edit_is_a_gap(target, context, tmp_path):
    macro = ".macro make n\n" + whole_kernel(r"fill_\n", "v_mov_b32 v0, \\n\n.if \\n == 2\ns_barrier\n.endif")
    files = {"k.s": f"{target}{macro}.endm\nmake 1\nmake 2\n", "other.s": whole_kernel("other", "")}
    assert not hides_a_change(comparison_of(tmp_path / "same", files, context=context))
    comparison = comparison_of(tmp_path, files, ("s_barrier", ""), context=context)
    if target and context is TOOLS:
        assert (changed(comparison), comparison.summary.unchanged, comparison.gaps) == (["fill_2"], 2, [])
    else:
        assert hides_a_change(comparison)


@every_reading
def test_a_descriptor_in_the_first_branch_of_a_conditional_counts(target, context, tmp_path):
    branches = f".if 1\n{descriptor('k', '16')}.else\n{descriptor('k')}.endif\n"
    files = {"k.s": target + function("k", "") + branches}
    assert changed(comparison_of(tmp_path, files, ("vgpr 16", "vgpr 32"), context=context)) == ["k"]


@every_reading
@pytest.mark.parametrize(
    ("first", "expected"),
    [
        (("s_nop 1", "s_endpgm"), ["second"]),
        (("s_nop 1", "s_endpgm\ns_nop 0\nunused:"), ["second"]),
        (("s_nop 1", ""), ["first", "second"]),
        (("s_cbranch_scc1 past", "s_endpgm\npast: s_nop 0"), ["first", "second"]),
        (("s_cbranch_scc1 inside", "s_endpgm"), ["first", "second"]),
    ],
    ids=["ends", "ends before padding", "runs on", "branches past its end", "branches"],
)
def test_without_sizes_an_edit_changes_the_kernels_that_reach_it(first, expected, target, context, tmp_path):
    kernels = whole_kernel("first", *first) + whole_kernel("second", "inside: s_nop 2")
    files = {"k.s": target + kernels + whole_kernel("third", "s_nop 3")}
    assert changed(comparison_of(tmp_path, files, ("s_nop 2", "s_nop 7"), context=context)) == expected


@pytest.mark.parametrize("processor", ["gfx906", "gfx90a", "gfx1030", "gfx1100", "gfx1201"])
@pytest.mark.parametrize("leave", ["s_branch inside", "s_cbranch_execz inside", "s_call_b64 s[0:1], inside"])
def test_a_branch_into_another_kernel_is_followed_in_every_encoding(processor, leave, tmp_path):
    text = "".join(
        whole_kernel(name, body)
        for name, body in (("first", leave), ("apart", "s_nop 1"), ("second", "inside: s_nop 2"))
    )
    text = text if processor == "gfx90a" else edited(text, (".amdhsa_accum_offset 4", ""))
    files = {"k.s": TARGET.replace("gfx90a", processor) + ".if 1\n" + text + ".endif\n"}
    comparison = comparison_of(tmp_path, files, ("s_nop 2", "s_nop 7"))
    assert (changed(comparison), comparison.gaps) == (["first", "second"], [])


def test_an_edit_that_assembles_to_the_same_code_is_no_change(tmp_path):
    files = {"k.s": TARGET + STEP + ".macro unused\ns_nop 1\n.endm\n" + whole_kernel("k", "again: step")}
    comparison = comparison_of(tmp_path, files, ("step", "advance"), ("s_nop 1", "s_nop 2"), ("again", "top"))
    assert (changed(comparison), comparison.gaps) == ([], [])


def test_an_edit_that_depends_on_an_undefined_symbol_counts(tmp_path):
    files = {"k.s": TARGET + STEP + ".set half, TILE / 2\n" + whole_kernel("k", "s_mov_b32 s0, TILE")}
    assert changed(comparison_of(tmp_path, files, ("TILE / 2", "TILE / 4"))) == ["k"]


def test_an_edit_to_binary_data_changes_the_kernel(tmp_path):
    files = {"k.s": TARGET + whole_kernel("k", '.incbin "code.bin"'), "code.bin": "abcd"}
    assert changed(comparison_of(tmp_path, files, ("abcd", "abce"))) == ["k"]


@every_reading
@pytest.mark.parametrize("name", ["absent.inc", "../outside.inc", "{folder}/outside.inc"])
def test_an_include_that_is_not_in_the_folder_is_a_gap(name, target, context, tmp_path):
    (tmp_path / "outside.inc").write_text(STEP)
    files = {"k.s": f'{target}.include "{name.format(folder=tmp_path)}"\n' + whole_kernel("k", "s_nop 1")}
    comparison = comparison_of(tmp_path, files, context=context)
    assert hides_a_change(comparison)
    assert all("that it includes was not found" in gap.message for gap in comparison.gaps)


def test_files_that_only_include_each_other_are_not_lost(tmp_path):
    files = {
        "a.inc": '.include "b.inc"\n',
        "b.inc": '.include "a.inc"\n' + STEP,
        "k.s": whole_kernel("k", ""),
    }
    assert hides_a_change(comparison_of(tmp_path, files, ("s_barrier", "")))


def test_includes_are_found_beside_a_single_file_and_in_an_archive(tmp_path):
    files = SOURCES["include"] | {"k.s": TARGET + SOURCES["include"]["k.s"]}
    folder = write(tmp_path / "src", files)
    for path in (folder / "k.s", tmp_path / shutil.make_archive(str(folder), "gztar", folder)):
        snapshot = read_path(path, TOOLS)
        assert (snapshot.gaps, snapshot.unread) == ([], [])
        assert "s_barrier" in kernel(snapshot, "k").stages[-1].parts()[0].text


def test_assembly_for_a_cpu_is_passed_over(tmp_path):
    files = {"a.S": '#include "config.h"\n.text\nf: ret\n', "b.s": '.include "c.inc"\n', "c.inc": "g: ret\n"}
    snapshot = read_path(write(tmp_path, files), TOOLS)
    assert (snapshot.kernels, snapshot.gaps, snapshot.unread) == ([], [], [])


@every_reading
def test_metadata_from_a_macro_is_no_damage_and_a_cut_is(target, context):
    text = target + whole_kernel("k", "") + f".macro describe{metadata('k')}.endm\ndescribe\n"
    assert not hides_a_change(read(text, context))
    assert hides_a_change(read(text[: text.index(".wavefront_size")], context))


@pytest.mark.parametrize("context", [TOOLS, NO_TOOLS], ids=["assembled", "no assembler"])
@pytest.mark.parametrize("vgprs", ["384", "total"])
def test_occupancy_counts_the_registers_that_the_descriptor_reserves(vgprs, context):
    text = f"{TARGET}.set total, 384\n{function('k', '')}{descriptor('k', vgprs)}{metadata('k')}"
    resources = kernel(read(text, context), "k").resources
    assert (resources.vgpr, resources.occupancy, resources.occupancy_limit) == (8, 1, "vgpr")


@every_reading
def test_what_a_generator_adds_to_the_metadata_counts(target, context, tmp_path):
    described = edited(metadata("k"), ("---\n", "---\ncustom.config:\n  DepthU: 64\n"))
    files = {"k.s": target + whole_kernel("k", "") + described}
    (row,) = comparison_of(tmp_path, files, ("DepthU: 64", "DepthU: 32"), context=context).kernels
    assert "DepthU" in row.stages[-1].diff


def test_waves_of_64_lanes_are_assembled_as_such():
    text = STEP + whole_kernel("k", "v_cmp_eq_u32 vcc, v0, v1") + metadata("k")
    snapshot = read(TARGET.replace("gfx90a", "gfx1030") + edited(text, (".amdhsa_accum_offset 4", "")))
    assert (snapshot.gaps, kernel(snapshot, "k").stages[-1].name) == ([], "isa")


def test_clang_assembles_where_there_is_no_llvm_mc(tmp_path):
    text = TARGET + '.print "chatter"\n' + STEP + whole_kernel("k", "step") + metadata("k")
    (tmp_path / "k.s").write_text(text)
    run(tool("clang-22"), "--target=amdgcn-amd-amdhsa", "-mcpu=gfx90a", "-c", "k.s", cwd=tmp_path)
    only_clang = Context(lambda name: TOOLS.programs(name) if name == "clang" else ())
    comparison = compare(read((tmp_path / "k.o").read_bytes()), read(text, only_clang), Options())
    assert (comparison.summary.unchanged, comparison.gaps) == (1, [])


def test_a_source_that_expands_past_the_limits_is_compared_as_text(monkeypatch):
    monkeypatch.setitem(assembler.LIMITS, resource.RLIMIT_FSIZE, 1 << 20)
    newest = Context(lambda name: TOOLS.programs(name)[:1] if name == "llvm-mc" else ())
    (gap,) = read(TARGET + STEP + whole_kernel("k", ".fill 1 << 18, 8, 1"), newest).gaps
    assert "compared as one whole text" in gap.message


def test_the_target_option_names_the_gpu_of_a_file_that_names_none(tmp_path):
    write(tmp_path, {"k.s": STEP + whole_kernel("k", "step") + metadata("k")})
    status, listing = triage_json("kernels", tmp_path, "--target", "gfx942")
    assert (status, listing["gaps"]) == (0, [])
    assert [(row["target"], row["resources"]["occupancy"]) for row in listing["kernels"]] == [("gfx942", 8)]
