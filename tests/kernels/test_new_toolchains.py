"""What clang 22's new offload driver, clang 23 and LLVM 24 write."""

import pytest

from tests.kernels.lowlevel import DATA, differences, read
from tests.support.command import run, tool
from tests.support.gpu_code import BARE, PRELUDE, SCALE, SHIFT, compile_hip, diff, says_no_changes, statuses
from triage.containers.formats.bundles import OFFLOAD_HEADER, target_of
from triage.containers.targets import target_in
from triage.jobs.paths import read_side
from triage.kernels.merging.dump_paths import place_of

TARGETS = ("gfx90a:xnack-", "gfx942")
DRIVERS = {
    "old driver": (22, [], "isa"),
    "old driver, rdc": (22, ["-fgpu-rdc"], "llvm"),
    "new driver": (22, ["--offload-new-driver"], "isa"),
    "clang 23": (23, [], "isa"),
    "clang 23, rdc": (23, ["-fgpu-rdc"], "isa"),
}


def save_temps(folder, source, clang, flags, output="k.o", targets=TARGETS):
    folder.mkdir()
    (folder / "k.hip").write_text(PRELUDE + source)
    arches = [f"--offload-arch={target}" for target in targets]
    options = ["-nogpulib", "-nogpuinc", "-O2", "--save-temps", "-c", *arches, *flags]
    run(tool(f"clang++-{clang}"), *options, "k.hip", "-o", output, cwd=folder)
    return folder


@pytest.mark.parametrize("driver", DRIVERS)
def test_the_files_of_save_temps_are_stages_of_the_same_kernels(driver, tmp_path):
    clang, flags, lowest = DRIVERS[driver]
    snapshot = read_side(save_temps(tmp_path / "temps", SCALE + SHIFT, clang, flags, output="k.hip.o"))
    assert not snapshot.gaps
    assert sorted((kernel.name, kernel.target, kernel.stages[-1].name) for kernel in snapshot.kernels) == [
        (name, target, lowest) for name in ("scale(float*)", "shift(int*)") for target in TARGETS
    ]


def test_in_save_temps_an_edit_changes_its_kernel_and_host_code_lies_outside(tmp_path):
    old = SCALE + SHIFT + "int blocks() { return 64; }"
    sources = {"old": old, "same": old, "new": old.replace("1.75f", "2.5f").replace("64", "32")}
    for name, source in sources.items():
        save_temps(tmp_path / name, source, 22, ["--offload-new-driver"], targets=["gfx942"])
    assert says_no_changes(diff(tmp_path / "old", tmp_path / "same"))
    comparison = diff(tmp_path / "old", tmp_path / "new")
    assert statuses(comparison) == {"scale": "changed", "shift": "unchanged"}
    assert [row.name for row in comparison.outside_kernels] == ["blocks()"]


def test_macros_in_inline_assembly_leave_a_kernel_one_with_its_other_stages(tmp_path):
    source = '__global__ void wait() { asm volatile(".rept 3\\n s_nop 1\\n .endr"); }'
    (kernel,) = read_side(save_temps(tmp_path / "temps", source, 22, [], targets=["gfx942"])).kernels
    assert [stage.name for stage in kernel.stages] == ["llvm", "asm", "isa-unlinked", "isa"]


@pytest.mark.parametrize(
    "name",
    [
        "k.v2-hip-amdgcn-amd-amdhsa-gfx942.bc",
        "k.v2-hip-amdgpu9.42-amd-amdhsa-gfx942.s",
        "k.v2-hip-amdgpu9.42-amd-amdhsa.s",
        "k.v2-hip-amdgpu-amd-amdhsa-gfx90a@xnack-.o",
        "k.v2-openmp-amdgcn-amd-amdhsa-gfx942.bc",
        "k.v2.hip-hip-amdgpu12.50s-amd-amdhsa.hipfb",
        "k.v2.hip-hip-amdgpu-amd-amdhsa.hipfb.amdgpu9.42.gfx942.img.lto.o",
        "k.v2.out.amdgpu9.0a.gfx90a.img.0.4.opt.bc",
        "k.v2.hip.o",
    ],
)
def test_temporaries_belong_to_their_source_under_either_form_of_triple(name):
    assert place_of(f"build/{name}").compilation == "build/k.v2"


@pytest.mark.parametrize(
    ("triple", "target"),
    [
        ("amdgcn-amd-amdhsa", None),
        ("amdgpu-amd-amdhsa", None),
        ("amdgcn-amd-amdhsa--gfx90a:xnack-", "gfx90a:xnack-"),
        ("amdgpu9.42-amd-amdhsa", "gfx942"),
        ("amdgpu9.0a-amd-amdhsa", "gfx90a"),
        ("amdgpu9.0a-amd-amdhsa-unknown-gfx90a:xnack+", "gfx90a:xnack+"),
        ("amdgpu12.50s-amd-amdhsa", "gfx1250-strict"),
        ("amdgpu9.4-amd-amdhsa", "gfx9-4-generic"),
        ("amdgpu11-amd-amdhsa", "gfx11-generic"),
    ],
)
def test_the_target_is_read_from_either_form_of_triple(triple, target):
    assert target_in(triple) == target
    assert not target or target_of(f"hip-{triple}") == target
    (kernel,) = read(
        f'target triple = "{triple}"\ndefine amdgpu_kernel void @k() {{\n  ret void\n}}\n'
    ).kernels
    assert kernel.target == target


@pytest.mark.parametrize("target", ["gfx1100", "gfx1201"])
def test_a_new_neighbour_changes_no_kernel_in_the_assembly_of_llvm_23(target, tmp_path):
    old, new = (
        compile_hip(tmp_path / "k.s", source, *BARE, "-S", targets=[target], clang=23).read_text()
        for source in (SCALE, SHIFT + SCALE)
    )
    assert "instprefsize(.Lfunc_end1" in new
    assert differences(old, new) == {"shift": "added"}


def test_an_offload_binary_of_version_2_gives_every_entry():
    """LLVM 23.1's OffloadBinary::write made the file, from two objects of a kernel that stores a number."""
    data = (DATA.parent / "offload-binary-v2.bin").read_bytes()
    version, _, _, entries = OFFLOAD_HEADER.unpack_from(data)
    assert (version, entries) == (2, 2)
    snapshot = read(data + data)
    assert ([kernel.target for kernel in snapshot.kernels], snapshot.gaps) == ([*TARGETS, *TARGETS], [])
    assert read(data[:-100]).gaps
