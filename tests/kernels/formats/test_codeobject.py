import re
from pathlib import Path

import pytest

from tests.support.command import run, tool, triage_json
from tests.support.gpu_code import (
    BARE,
    SCALE,
    SHIFT,
    compile_hip,
    diff,
    edited_lines,
    says_no_changes,
    statuses,
)
from triage.compare.snapshots import Options, compare
from triage.kernels.reader import Context
from triage.kernels.snapshot import read_path

TARGETS = ("gfx803", "gfx906", "gfx90a", "gfx950", "gfx1030", "gfx1100", "gfx1201", "gfx1250")
# One kernel for each way of reaching something, and the edit that changes only that.
REACHING = """
NOINLINE static float leaf(float x) { return x * 3.25f; }
NOINLINE static float middle(float x) { return leaf(x) + leaf(x + 1); }
__global__ void calls(float* p) { p[TID] = middle(p[TID]); }
__constant__ int palette[8] = {1, 2, 3, 4, 5, 6, 7, 801};
__global__ void looks_up(int* p) { p[TID] = palette[p[TID]]; }
__global__ void private_table(int* p) { const int t[40] = {9, 8, 7, 6, 5, 4, 3, 902}; p[TID] = t[p[TID]]; }
__global__ void spells(char* p) { p[TID] = "hello, world"[p[TID]]; }
NOINLINE static int first(int x) { return x + 1003; }
NOINLINE static int second(int x) { return x * x; }
__device__ int (*choices[2])(int) = {first, second};
__global__ void indirect(int* p) { p[TID] = choices[p[0]](p[TID]); }
__device__ int hits, misses;
__global__ void counts(int n) { hits = n; }
__global__ void both(int* p) { p[0] = hits; p[1] = misses; }
__global__ void folded(int* p) { static const int t[6] = {11, 12, 13, 14, 15, 1604};
    p[TID] = (t - 9)[p[TID]]; }
"""
EDITS = {
    "calls": ("3.25f", "3.75f"),
    "looks_up": ("801", "802"),
    "private_table": ("902", "903"),
    "spells": ("world", "wordl"),
    "indirect": ("1003", "1004"),
    "counts": ("{ hits = n", "{ misses = n"),
    "folded": ("1604", "1605"),
}
NEIGHBOUR = """
__constant__ int earlier[40] = {5};
NOINLINE static int helper(int x) { return x / 7; }
__global__ void added(int* p) { const int t[33] = {1, 5, 9};
    p[TID] = helper(earlier[TID]) + t[*p] + "text"[TID]; }
"""


def not_unchanged(comparison):
    return {name: status for name, status in statuses(comparison).items() if status != "unchanged"}


@pytest.fixture(scope="module")
def reaching(tmp_path_factory):
    return compile_hip(tmp_path_factory.mktemp("reaching") / "k.o", REACHING, targets=TARGETS)


def test_adding_a_kernel_changes_no_other_on_any_target(reaching, tmp_path):
    comparison = diff(reaching, compile_hip(tmp_path / "k.o", NEIGHBOUR + REACHING, targets=TARGETS))
    rows = [(row.name, row.status) for row in comparison.kernels if row.status != "unchanged"]
    assert rows == [("added(int*)", "added")] * len(TARGETS)
    assert not comparison.outside_kernels


def test_what_a_kernel_reaches_counts_on_every_target(reaching, tmp_path):
    source = REACHING
    for old, new in EDITS.values():
        source = source.replace(old, new)
    comparison = diff(reaching, compile_hip(tmp_path / "k.o", source, targets=TARGETS))
    changed = [
        (row.name.partition("(")[0], row.target) for row in comparison.kernels if row.status == "changed"
    ]
    assert sorted(changed) == sorted((name, target) for name in EDITS for target in TARGETS)
    assert comparison.gaps == []
    for row in comparison.kernels:
        if row.status != "unchanged" and not row.name.startswith("folded"):
            assert 2 <= len(edited_lines(row.stages[0].diff)) <= 8, row.stages[0].diff


@pytest.mark.parametrize("form", ["linked", "unlinked", "stripped"])
def test_each_edit_changes_its_own_kernel_alone(form, tmp_path):
    def build(name, source):
        path = tmp_path / name / "k.hsaco"
        if form != "unlinked":
            compile_hip(path, source, *BARE)
        else:
            assembly = compile_hip(path.with_suffix(".s"), source, *BARE, "-S")
            run(
                tool("llvm-mc-22"),
                "-triple=amdgcn-amd-amdhsa",
                "-mcpu=gfx90a",
                "-filetype=obj",
                assembly,
                "-o",
                path,
            )
        if form == "stripped":
            run(tool("llvm-strip-22"), path)
        return path

    base = build("base", REACHING)
    assert not_unchanged(diff(base, build("more", NEIGHBOUR + REACHING))) == {"added": "added"}
    for name, edit in EDITS.items():
        found = not_unchanged(diff(base, build(name, REACHING.replace(*edit))))
        # An edit to a table can also flag the kernel with the folded index, and the one whose table it is in.
        in_doubt = {"folded", "private_table"} if name not in ("calls", "counts") else set()
        assert found[name] == "changed" and found.keys() <= {name, *in_doubt}


def pair_of(tmp_path, old, new, *flags, **options):
    sides = [
        compile_hip(tmp_path / side / "k.hsaco", text, *BARE, *flags)
        for side, text in (("a", old), ("b", new))
    ]
    return diff(*sides, **options)


def row_named(comparison, name):
    (row,) = (row for row in comparison.kernels if row.name.startswith(name))
    return row


def test_causes_name_the_callee_table_or_attribute(tmp_path):
    bounded = (
        "__global__ __attribute__((amdgpu_flat_work_group_size(1, 512))) void bounded(int* p) { *p = 1; }"
    )
    source = REACHING + bounded
    new = source.replace("3.25f", "3.75f").replace("801", "802").replace("512", "256")
    comparison = pair_of(tmp_path, source, new)
    assert row_named(comparison, "calls").causes == ["callee leaf(float)"]
    assert row_named(comparison, "looks_up").causes == ["table palette"]
    assert row_named(comparison, "bounded").causes == ["attributes"]


def test_renaming_a_callee_or_an_argument_changes_nothing(tmp_path):
    new = REACHING.replace("leaf", "twig").replace("int n)", "int total)").replace("= n;", "= total;")
    assert says_no_changes(pair_of(tmp_path, REACHING, new, "-fno-discard-value-names"))


def test_one_inserted_instruction_is_one_line(tmp_path):
    source = """__global__ void loops(int* p, int n) {
        if (n & 1) { asm volatile("s_nop 1"); INSERTED }
        for (int i = 0; i < n; ++i) { if (p[i]) asm volatile("s_nop 2"); else asm volatile("s_nop 3"); } }"""
    comparison = pair_of(
        tmp_path, source.replace("INSERTED", ""), source.replace("INSERTED", 'asm volatile("s_sleep 5");')
    )
    assert edited_lines(comparison.kernels[0].stages[0].diff) == ["+  s_sleep 5"]


def test_a_long_branch_gets_a_label(tmp_path):
    body = "s_sleep 1\\n" * 6
    source = f'__global__ void far(int n) {{ if (n) asm volatile("{body} MORE"); }}'
    flags = ("-mllvm", "-amdgpu-s-branch-bits=4")
    comparison = pair_of(
        tmp_path, source.replace("MORE", ""), source.replace("MORE", "\\n s_sleep 2"), *flags
    )
    assert edited_lines(comparison.kernels[0].stages[0].diff) == ["+  s_sleep 2"]


def test_a_function_that_no_kernel_reaches_is_compared_outside(tmp_path):
    source = SCALE + "NOINLINE int op(int x) { return x + 555; }\n__device__ int (*chosen)(int) = op;"
    comparison = pair_of(tmp_path, source, source.replace("555", "556"))
    assert statuses(comparison) == {"scale": "unchanged"}
    (outside,) = comparison.outside_kernels
    assert (outside.name, len(edited_lines(outside.diff))) == ("chosen", 2)


def test_in_a_module_without_kernels_exported_functions_are_the_units(tmp_path):
    for name, constant in (("a", 555), ("b", 556)):
        source = f"int plus(int x) {{ return x + {constant}; }} int same(int x) {{ return x * x; }}"
        flags = ("--target=amdgcn-amd-amdhsa", "-mcpu=gfx90a", "-nogpulib", "-O2", "-c", "-x", "c", "-")
        run(tool("clang-22"), *flags, "-o", tmp_path / f"{name}.o", input=source)
    assert statuses(diff(tmp_path / "a.o", tmp_path / "b.o")) == {"plus": "changed", "same": "unchanged"}


def test_an_address_in_an_unknown_form_reaches_everything(tmp_path):
    source = """__constant__ int table[2] = {1, 707};
        __global__ void user(int* p) { *p = table[*p]; }
        __global__ void odd() { asm volatile("s_getpc_b64 s[4:5]" ::: "s4", "s5"); }"""
    assert statuses(pair_of(tmp_path, source, source.replace("707", "708")))["odd"] == "changed"


def test_build_folders_in_strings_are_replaced(tmp_path):
    source = "__global__ void where(char* p) { p[TID] = __FILE__[p[TID]]; }"
    folders = [tmp_path / "a", tmp_path / "a much longer name"]
    files = [compile_hip(folder / "k.hsaco", source, *BARE) for folder in folders]
    assert statuses(diff(*files)) == {"where": "changed"}
    sides = [read_path(file, Context(roots=((str(file.parent), "$SOURCE"),))) for file in files]
    assert says_no_changes(compare(*sides, Options()))


def test_verdicts_need_no_disassembler(tmp_path):
    files = [
        compile_hip(tmp_path / name / "k.o", text)
        for name, text in (("a", SCALE), ("b", SCALE.replace("1.75", "3.25")))
    ]
    comparison = compare(*(read_path(file, Context()) for file in files), Options())
    assert statuses(comparison) == {"scale": "changed"}
    (gap,) = comparison.gaps
    assert gap.hides == "detail" and "llvm-objdump" in gap.message


def test_a_disassembler_too_old_for_the_target_is_passed_over(tmp_path):
    texts = {"a": SCALE, "b": SCALE.replace("1.75", "3.25")}
    files = [compile_hip(tmp_path / name / "k.o", text, targets=["gfx950"]) for name, text in texts.items()]
    context = Context(lambda name: [Path(tool(f"{name}-{version}")) for version in (19, 22)])
    (row,) = compare(*(read_path(file, context) for file in files), Options()).kernels
    assert "v_mul_f32" in row.stages[0].diff


def test_debug_info_gives_source_lines_and_changes_no_verdict(tmp_path):
    comparison = pair_of(tmp_path, SCALE + SHIFT, "\n\n" + SCALE.replace("1.75", "3.25") + SHIFT, "-g")
    assert statuses(comparison) == {"scale": "changed", "shift": "unchanged"}
    stage = comparison.kernels[0].stages[0]
    assert {Path(place).name for place in stage.new_locations.values()} == {"k.hip:12"}


@pytest.mark.parametrize(("version", "clang"), [(3, 15), (4, 19), (5, 19), (6, 22)])
def test_code_object_versions(version, clang, tmp_path):
    flags = (f"-mcode-object-version={version}",)
    texts = {"a": SCALE + SHIFT, "b": SCALE + SHIFT.replace("77", "78")}
    files = [compile_hip(tmp_path / name / "k.o", text, *flags, clang=clang) for name, text in texts.items()]
    comparison = diff(*files)
    assert statuses(comparison) == {"scale": "unchanged", "shift": "changed"}
    assert {(row.target, row.new.occupancy) for row in comparison.kernels} == {("gfx90a", 8)}


def test_generic_targets_and_features_are_named(tmp_path):
    targets = ["gfx11-generic", "gfx90a:xnack+", "gfx90a:xnack-"]
    _, inventory = triage_json("kernels", compile_hip(tmp_path / "k.o", SCALE, targets=targets))
    assert sorted(kernel["target"] for kernel in inventory["kernels"]) == targets


def test_librocrand_agrees_with_llvm_readelf(tmp_path):
    (library,) = Path("/usr/lib").glob("*/librocrand.so.1")
    (tmp_path / "lib.so").symlink_to(library)
    run(tool("llvm-objdump-22"), "--offloading", "lib.so", cwd=tmp_path)
    keys = {
        "vgpr": "vgpr_count",
        "sgpr": "sgpr_count",
        "lds": "group_segment_fixed_size",
        "scratch": "private_segment_fixed_size",
        "vgpr_spills": "vgpr_spill_count",
        "sgpr_spills": "sgpr_spill_count",
    }
    expected = []
    for file in tmp_path.glob("lib.so.*gfx*"):
        for entry in run(tool("llvm-readelf-22"), "--notes", file).split("\n  - .")[1:]:
            fields = dict(re.findall(r"^    \.(\w+): +(\S+)$", "    ." + entry, re.MULTILINE))
            target = file.name.rpartition("--")[2]
            expected.append((fields["name"], target, *(int(fields[key]) for key in keys.values())))
    status, inventory = triage_json("kernels", library)
    found = [(k["symbol"], k["target"], *(k["resources"][key] for key in keys)) for k in inventory["kernels"]]
    assert (status, len(found)) == (0, 560)
    assert sorted(found) == sorted(expected)


def test_a_metadata_key_that_only_a_neighbour_has_changes_no_other_kernel(tmp_path):
    neighbour = "__global__ __attribute__((amdgpu_max_num_work_groups(2, 3, 4))) void added() {}\n"
    comparison = pair_of(tmp_path, SCALE, SCALE + neighbour)
    assert statuses(comparison) == {"scale": "unchanged", "added": "added"}
    assert ".max_num_workgroups_y 3" in row_named(comparison, "added").stages[0].diff


def test_a_metadata_key_of_a_later_llvm_counts(tmp_path):
    data = compile_hip(tmp_path / "k.co", SCALE, *BARE).read_bytes()
    for name, value in (("old", b"\x08"), ("new", b"\x10")):
        (tmp_path / name).write_bytes(
            data.replace(b".kernarg_segment_align\x08", b".a_key_that_none_knows" + value)
        )
    (row,) = diff(tmp_path / "old", tmp_path / "new").kernels
    assert edited_lines(row.stages[0].diff) == ["-.a_key_that_none_knows 8", "+.a_key_that_none_knows 16"]


def test_each_side_keeps_its_own_folder_in_source_lines(tmp_path):
    for side, source in (("old", SCALE), ("new", SCALE.replace("1.75", "3.25"))):
        flags = "-gdwarf-4", f"-fdebug-compilation-dir=/{side}", f"-fdebug-prefix-map={tmp_path / side}/="
        compile_hip(tmp_path / side / "k.co", source, *BARE, *flags)
    (stage,) = diff(tmp_path / "old", tmp_path / "new").kernels[0].stages
    for side, places in (("old", stage.old_locations), ("new", stage.new_locations)):
        assert {Path(place).parent.name for place in places.values()} == {side}


def test_without_a_temporary_folder_a_change_is_still_found(tmp_path, monkeypatch):
    for side, source in (("old", SCALE), ("new", SCALE.replace("1.75", "3.25"))):
        compile_hip(tmp_path / side / "k.co", source, *BARE)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "missing"))
    comparison = diff(tmp_path / "old", tmp_path / "new")
    assert [row.status for row in comparison.kernels] == ["changed"]
    (gap,) = comparison.gaps
    assert "could not be run (No such file or directory)" in gap.message
