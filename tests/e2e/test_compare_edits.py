"""Edits that a comparison of the built kernels does not cover."""

import pytest

from tests.support.command import run, tool
from tests.support.repository import (
    COPY_IR,
    QUICK_COMPILE,
    QUICK_FLAGS,
    Repository,
    gaps,
    ir_kernel,
    quick_kernel,
)

BUILD = f"{QUICK_COMPILE} a.hip"
OPENCL = "kernel void d(global int* p) { *p = 1; }\n"
TRITON = "import triton\n@triton.jit\ndef t(p):\n    pass\n"


@pytest.fixture
def repository(tmp_path):
    repository = Repository(tmp_path / "repository")
    repository.commit({"a.hip": quick_kernel("a"), "b.hip": quick_kernel("b")})
    return repository


def compare(repository, *options, build=BUILD, new="WORKTREE"):
    old = "HEAD" if new == "WORKTREE" else "HEAD~1"
    return repository.triage_json("compare", old, new, "--no-ir", "--build", build, *options)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("b.hip", quick_kernel("b", "")),
        ("b.hip", None),
        ("new dir/c.cu", "__global__ void c() {}"),
        ("d.cl", OPENCL),
        ("f.hpp", "__device__ int f() { return 1; }"),
        ("g.h", "CK_TILE_HOST_DEVICE int g() { return 1; }"),
        ("e.hsaco", b"\x7fELF\0"),
        ("k.S", ".text\nk:\n  s_endpgm\n"),
        ("k.ll", ir_kernel()),
        ("t.py", TRITON),
    ],
)
def test_gpu_code_that_no_compiler_read_gives_status_2(repository, name, content):
    repository.commit({name: content})
    status, document = compare(repository, new="HEAD")
    (gap,) = gaps(document, "change")
    assert (status, document["complete"], name in gap, "--allow-gap" in gap) == (2, False, True, True)


def test_the_ways_out(repository):
    repository.write({"b.hip": quick_kernel("b", "")})
    assert compare(repository, "--allow-gap", "seen to read")[0] == 0
    assert [compare(repository, "--kernel", names)[0] for names in ("^a$", "^[ab]$")] == [0, 2]
    repository.write({"triage.toml": 'paths = ["a.hip"]'})
    assert compare(repository)[0] == 0


def test_a_flagged_change_keeps_status_1_and_bisect_skips_nothing(repository):
    good = repository.git("rev-parse", "HEAD")
    repository.commit({"b.hip": quick_kernel("b", "")})
    culprit = repository.commit({"a.hip": quick_kernel("a", ""), "b.hip": quick_kernel("b")})
    status, document = compare(repository, new="HEAD")
    assert (status, len(gaps(document, "change"))) == (1, 1)
    status, document = repository.triage_json("bisect", good, "HEAD", "--no-ir", "--build", BUILD)
    assert (status, document["culprit"]) == (0, culprit)
    assert "skip" not in [step["verdict"] for step in document["steps"]]


def test_host_code_and_moved_files_are_no_gap(repository):
    launch = "void run(int* p) { hipLaunchKernel((void*)a, {%d}, {1}, (void**)&p, 0, 0); }\n"
    repository.commit({"a.hip": quick_kernel("a") + launch % 64})
    edits = {"a.hip": quick_kernel("a") + launch % 16, "main.cpp": "int main() {}", "README": "__global__"}
    repository.write(edits | {"b.hip": None, "moved.hip": quick_kernel("b")})
    status, document = compare(repository)
    assert (status, document["gaps"], document["host_edits"]) == (0, [], ["a.hip", "main.cpp"])
    text = repository.triage("compare", "HEAD", "WORKTREE", "--build", BUILD).stdout
    assert ("(device code only)" in text, "grid size in a.hip, main.cpp" in " ".join(text.split())) == (
        True,
        True,
    )


@pytest.mark.parametrize(
    ("name", "content", "build"),
    [
        ("b.hip", quick_kernel("b"), f"cp b.hip $TRIAGE_BUILD/x.hip; {QUICK_COMPILE} $TRIAGE_BUILD/x.hip"),
        ("b.hip", quick_kernel("b"), f"{{clang}} {QUICK_FLAGS} -c b.hip"),
        ("d.cl", OPENCL, "clang-19 -target amdgcn-amd-amdhsa -mcpu=gfx90a -nogpulib -c d.cl"),
        ("d.cl", OPENCL, "{clang} -target amdgcn-amd-amdhsa -mcpu=gfx90a -nogpulib -c d.cl"),
        ("k.ll", ir_kernel(), "llc-19 -filetype=obj -o k.o < k.ll"),
        ("k.ll", ir_kernel(), COPY_IR),
        ("gpu/c.cu", "__global__ void c() {}\n", "cd gpu && {nvcc} -ptx c.cu"),
    ],
    ids=["copied", "by path", "OpenCL", "OpenCL by path", "llc", "artifact", "nvcc"],
)
def test_a_comment_in_a_file_that_was_read_is_no_gap(repository, name, content, build):
    repository.commit({name: content})
    repository.write({name: content + ("; a comment\n" if name.endswith(".ll") else "// a comment\n")})
    status, document = compare(
        repository, build=build.replace("{clang}", tool("clang-19")).replace("{nvcc}", tool("nvcc"))
    )
    assert (status, document["gaps"]) == (0, [])


def test_a_header_that_only_an_earlier_revision_included_was_not_read(repository):
    """The compile cache has seen the same command read it."""
    header = "__device__ int f() { return %d; }\n"
    repository.commit({"a.hip": quick_kernel("a", before='#include "f.h"'), "f.h": header % 1})
    repository.commit({"a.hip": quick_kernel("a")})
    compare(repository, new="HEAD")
    repository.write({"f.h": header % 2})
    assert "f.h" in gaps(compare(repository)[1], "change")[0]


def test_a_script_of_the_working_tree_in_which_the_revisions_differ(repository):
    for level in (1, 2):
        repository.commit({"build.sh": f"{BUILD} -O{level}"})
    build = f"sh {repository.path}/build.sh"
    status, document = compare(repository, build=build, new="HEAD")
    assert (status, "differ in build.sh" in gaps(document, "kernels")[0]) == (2, True)
    status, document = repository.triage_json(
        "bisect", "HEAD~1", "HEAD", "--build", build, "--when", "vgpr > 0"
    )
    assert status == 2
    repository.commit({"README": ""})
    assert compare(repository, build=build, new="HEAD")[0] == 0


def test_an_outside_library_and_the_commit_itself_are_inputs(repository, tmp_path):
    for side in ("old", "new"):
        (tmp_path / f"{side}.hip").write_text(quick_kernel("e"))
    build = f'sh -c "cp {tmp_path}/$SIDE.o ."'
    for body, status in (("*p = 1;", 0), ("*p = 2;", 1)):
        (tmp_path / "new.hip").write_text(quick_kernel("e", body))
        run(*QUICK_COMPILE.split(), "old.hip", "new.hip", cwd=tmp_path)
        assert compare(repository, "--old-env", "SIDE=old", "--new-env", "SIDE=new", build=build)[0] == status
    repository.commit({"a.hip": quick_kernel("a", "*p = COMMIT;")})
    repository.commit()
    assert (
        compare(repository, build=f"{BUILD} -DCOMMIT=0x$(git rev-parse HEAD | cut -c-7)", new="HEAD")[0] == 1
    )
