"""Builds that exit with 0, and still must not end in "no changes"."""

import pytest

from tests.command import run, tool
from tests.repository import QUICK_COMPILE, QUICK_FLAGS, Repository, gaps, quick_kernel, statuses

USES_VALUE = quick_kernel(
    body="*p = VALUE;",
    before="#ifdef __HIP_DEVICE_COMPILE__\n#include HEADER\n#else\n#define VALUE 0\n#endif",
)


@pytest.fixture
def repository(tmp_path):
    repository = Repository(tmp_path / "repository")
    repository.commit({"a.hip": quick_kernel("a"), "b.hip": quick_kernel("b")})
    return repository


def compare(repository, build, old="HEAD", new="HEAD", ccache="--no-ccache"):
    return repository.triage_json("compare", old, new, "--no-ir", ccache, "--build", build)


def by_path():
    return f"{tool('clang++-19')} {QUICK_FLAGS} -c"


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        (lambda: f"{QUICK_COMPILE} -Dp=1 b.hip 2>/dev/null", "b.hip did not compile"),
        (lambda: f"{by_path()} -Dp=1 b.hip", "generated when compiling for gfx90a"),
    ],
)
def test_a_step_that_failed(repository, step, cause):
    status, document = compare(repository, f"{step()}; {QUICK_COMPILE} a.hip")
    assert status == 2
    assert cause in gaps(document, "kernels")[0]


def test_a_trial_that_failed_is_no_gap(repository):
    trial = f"echo no > trial.hip; {QUICK_COMPILE} trial.hip"
    status, document = compare(repository, f"{trial}; {QUICK_COMPILE} -fnone a.hip || {QUICK_COMPILE} a.hip")
    assert (status, document["gaps"]) == (0, [])


def test_a_header_from_the_working_tree(repository):
    repository.commit({"a.hip": USES_VALUE, "include/value.h": "#define VALUE 1"})
    status, document = compare(
        repository, f"{QUICK_COMPILE} '-DHEADER=<value.h>' -I{repository.path}/include a.hip"
    )
    assert status == 2
    assert "read include/value.h from your working tree" in gaps(document, "kernels")[0]


def test_kernels_that_are_written_elsewhere_and_not_linked(repository, tmp_path):
    build = f"{QUICK_COMPILE} a.hip && {QUICK_COMPILE} b.hip -o {tmp_path}/b.o"
    status, document = compare(repository, build)
    assert status == 2
    assert f"wrote kernels to {tmp_path}/b.o" in gaps(document, "kernels")[0]
    assert compare(repository, f"{build} && ar rc b.a {tmp_path}/b.o")[0] == 0


def test_warnings_that_the_build_hides(repository):
    repository.commit({"a.hip": quick_kernel("a", "int unused; *p = 1;")})
    status, document = compare(repository, f"{QUICK_COMPILE} -Wall a.hip >log 2>&1", old="HEAD~1")
    assert status == 1
    assert [(f["file"], f["status"], f["count"]) for f in document["findings"]] == [("a.hip", "new", 2)]


def test_an_edited_kernel_that_is_not_built_is_named(repository):
    repository.write({"a.hip": quick_kernel("a", before="// a comment"), "b.hip": quick_kernel("b", "")})
    status, document = compare(repository, f"{QUICK_COMPILE} a.hip", new="WORKTREE")
    assert status == 0
    assert gaps(document, "detail") == ["kernel source changed, but triage saw no compiler read it: b.hip"]


def test_an_untracked_object_of_the_users_own_build(repository):
    repository.commit({"Makefile": f"z.a: z.o\n\tar rc $@ $<\nz.o: b.hip\n\t{QUICK_COMPILE} $< -o $@\n"})
    run("make", "z.o", cwd=repository.path)
    repository.write({"b.hip": quick_kernel("b", "*p = 2;")})
    assert statuses(compare(repository, "make", new="WORKTREE")[1]) == {"b": "changed"}


@pytest.mark.parametrize("compiler", [lambda: QUICK_COMPILE, by_path], ids=["by name", "by path"])
def test_an_outside_header_that_no_option_names(repository, tmp_path, compiler):
    """By name, the new side is a direct hit in ccache, so no compiler tells of the header there."""
    header = tmp_path / "value"
    header.write_text("#define VALUE 1")
    repository.commit({"a.hip": USES_VALUE.replace("HEADER", f'"{header}"')})
    repository.commit({"README": ""})
    build = f"{compiler()} a.hip"
    assert compare(repository, build, old="HEAD~1", ccache="--ccache")[0] == 0
    header.write_text("#error the header was read again")
    _, document = compare(repository, build, ccache="--ccache")
    assert "the header was read again" in gaps(document, "kernels")[0]


def test_a_new_outside_header_that_shadows_another(repository, tmp_path):
    (tmp_path / "first").mkdir()
    repository.commit({"a.hip": USES_VALUE.replace("HEADER", "<value.h>"), "value.h": "#define VALUE 1"})
    build = f"{QUICK_COMPILE} -I{tmp_path}/first -I. a.hip"
    assert compare(repository, build, ccache="--ccache")[0] == 0
    (tmp_path / "first/value.h").write_text("#error the new header was read")
    _, document = compare(repository, build, ccache="--ccache")
    assert "the new header was read" in gaps(document, "kernels")[0]


def test_a_failure_with_no_known_error_is_told_by_its_last_line(repository):
    assert "no-such-tool: not found" in gaps(compare(repository, "no-such-tool")[1], "kernels")[0]


def test_a_project_in_a_subfolder_is_pointed_out(repository):
    repository.commit({"gpu/CMakeLists.txt": "project(p)"})
    assert "-C gpu" in gaps(repository.triage_json("compare", "HEAD", "HEAD")[1], "kernels")[0]
