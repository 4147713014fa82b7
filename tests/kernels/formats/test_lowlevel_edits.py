"""Edits to one source, through every real compiler and in every low-level format."""

import pytest

from tests.kernels.lowlevel import (
    COMMANDS,
    CUBINS,
    SOURCE,
    assemble,
    compared,
    compile_in,
    compiled,
    differences,
    edited,
    kernel,
    read,
)
from triage.kernels.reader import Context

TOOLCHAINS = [*COMMANDS, *CUBINS]
HIDDEN = "void (anonymous namespace)::hidden<5>"
NEW_KERNEL = """
// A comment that moves every line.

__constant__ int seeds[4] = {1, 2, 3, 4};
__device__ int calls;
static __device__ NOINLINE int mix(int x) { return x * 77; }
extern "C" __global__ void first(int* x, int n) {
  __shared__ int held[64];
  held[LANE] = n;
  for (int i = 0; i < n; ++i) x[i] = mix(seeds[i & 3]) + held[i];
  ++calls;
}
"""
# The edits of one group share a build. Each must change its own kernel and no other.
GROUPS = [
    {
        "scale": ("1.75f", "1.875f"),
        "lookup": ("59, 67", "61, 67"),
        "count": ("hits +=", "misses +="),
        "tone": ("0.3125f", "0.4375f"),
        "reverse": ("tile[256]", "tile[384]"),
    },
    {
        "scale": ("BOUNDS(256)", "BOUNDS(128)"),
        "weigh": ("2.5f, 3.5f", "2.5f, 4.5f"),
        "noise": ("5, 9, 2", "5, 8, 2"),
        "dispatch": ("x * 3 + 19", "x * 3 + 23"),
        HIDDEN: ("N - x[LANE]", "x[LANE] - N"),
    },
    {
        "amplify": ("gain = 1.25f", "gain = 1.5f"),
        "count": ("hits = 7", "hits = 8"),
        "dispatch": ("{twice, thrice}", "{thrice, twice}"),
        "divide": ("0.123456789", "0.123456788"),
    },
]


@pytest.mark.parametrize("toolchain", TOOLCHAINS)
@pytest.mark.parametrize("edits", GROUPS, ids=lambda edits: "+".join(edits).replace(HIDDEN, "hidden"))
def test_an_edit_changes_exactly_the_kernels_that_reach_it(toolchain, edits):
    found = differences(compiled(toolchain), compiled(toolchain, edited(SOURCE, *edits.values())))
    assert {name: status for name, status in found.items() if status != "outside"} == dict.fromkeys(
        edits, "changed"
    )


@pytest.mark.parametrize("toolchain", TOOLCHAINS)
def test_neighbours_names_and_folders_change_nothing(toolchain):
    source = edited(SOURCE, ("// first", NEW_KERNEL), ("void tone", "void shade"), ("tile", "patch"))
    assert differences(compiled(toolchain), compiled(toolchain, source)) == {
        "first": "added",
        "shade": "renamed",
    }


# clang 15 schedules one kernel differently with -g.
@pytest.mark.parametrize("toolchain", [name for name in TOOLCHAINS if name != "asm15"])
def test_debug_info_changes_nothing_and_gives_locations(toolchain):
    with_debug_info = read(compiled(toolchain, debug=True))
    assert differences(compiled(toolchain), with_debug_info) == {}

    body = kernel(with_debug_info, "scale").stages[0].parts()[0]
    line = next(n for n, text in enumerate(SOURCE.split("\n"), 1) if "1.75f" in text)
    located = zip(body.text.split("\n"), body.locations, strict=True)
    (location,) = [where for text, where in located if "mul" in text.lower() and "wide" not in text.lower()]
    assert location.endswith(f"kernels.cu:{line}")


@pytest.mark.parametrize("toolchain", ["llvm15-typed", "llvm22", "asm22", "ptx-clang"])
def test_the_folders_of_the_build_are_replaced_in_strings(toolchain, tmp_path):
    folders = [tmp_path / "a", tmp_path / 'längerer "Ordner"']
    dumps = [compile_in(folder, toolchain, SOURCE, path=folder / "kernels.cu") for folder in folders]
    assert differences(*dumps) == {"where": "changed"}
    rooted = [
        read(dump, Context(roots=((str(f), "$SOURCE"),))) for dump, f in zip(dumps, folders, strict=True)
    ]
    assert differences(*rooted) == {}


@pytest.mark.parametrize("toolchain", ["llvm19-bitcode", "asm22", "ptx-clang", "sm_80-rdc"])
def test_an_exported_function_that_no_kernel_calls_is_compared(toolchain):
    compiler = "ptx-clang" if toolchain in CUBINS else toolchain
    spare = 'extern "C" __attribute__((used)) __device__ int spare(int x) { return x * 77; }'
    old, new = (compiled(compiler, SOURCE + spare.replace("77", factor)) for factor in ("77", "79"))
    if toolchain == "asm22":  # clang exports no function from assembly
        old, new = (text + b"\t.globl spare\n" for text in (old, new))
    if toolchain in CUBINS:
        old, new = (assemble(ptx, *CUBINS[toolchain].split()) for ptx in (old, new))
    assert differences(old, new) == {"spare": "outside"}


@pytest.mark.parametrize("toolchain", ["llvm19", "llvm19-nvptx", "asm22", "ptx"])
@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.rstrip().encode(),
    ],
    ids=["crlf", "bom", "utf-16", "no last line break"],
)
def test_a_dump_as_people_save_it_is_the_same(toolchain, save):
    assert differences(compiled(toolchain), save(compiled(toolchain).decode())) == {}


@pytest.mark.parametrize("toolchain", ["llvm19", "asm22", "ptx"])
def test_modules_written_to_one_file_are_all_read(toolchain):
    other = compiled(toolchain, edited(SOURCE, *GROUPS[0].values()))
    both = read(compiled(toolchain) + other)
    assert not both.gaps
    assert [k.stages[0].fingerprint() for k in both.kernels] == [
        k.stages[0].fingerprint() for dump in (compiled(toolchain), other) for k in read(dump).kernels
    ]


@pytest.mark.parametrize(
    "toolchain", ["llvm19", "llvm19-nvptx", "asm15", "asm22", "ptx", "ptx-clang", "sm_80"]
)
def test_a_cut_dump_never_passes_for_the_whole(toolchain):
    dump = compiled(toolchain)
    whole = read(dump)
    line_ends = [at + 1 for at, byte in enumerate(dump.rstrip()) if byte == 10]
    # A cubin ends with its program headers, which repeat what its sections say.
    end = len(dump) - 400 if toolchain in CUBINS else len(dump.rstrip())
    cuts = {*range(0, end, end // 40), *line_ends[:: len(line_ends) // 40 + 1], *range(end - 12, end)}
    for cut in sorted(cuts):
        comparison = compared(whole, dump[:cut])
        assert not comparison.complete or comparison.kernels or comparison.outside_kernels, dump[:cut][-200:]


@pytest.mark.parametrize("toolchain", ["llvm19", "asm22", "ptx"])
def test_a_dump_cut_in_a_kernel_gives_the_whole_kernels_and_a_gap(toolchain):
    dump = compiled(toolchain)
    marker = {"llvm19": b"@noise(", "asm22": b"\nnoise:", "ptx": b".entry noise("}[toolchain]
    snapshot = read(dump[: dump.index(marker) + 200])
    assert [kernel.name for kernel in snapshot.kernels] == ["scale", "lookup", "weigh", "amplify"]
    (gap,) = snapshot.gaps
    assert gap.hides == "kernels"
    assert "cut short in" in gap.message
    assert "noise" in gap.message


@pytest.mark.parametrize("toolchain", ["llvm19", "asm22", "ptx"])
@pytest.mark.parametrize("opening", ['TEXT = """\n', "[1/2] Building kernels.o\n", "--- |\n"])
def test_a_file_that_only_quotes_a_dump_is_a_bystander(toolchain, opening):
    snapshot = read(opening.encode() + compiled(toolchain))
    assert (snapshot.kernels, snapshot.gaps) == ([], [])
