"""What a build must not get away with, and what must not come from either cache."""

import sys

import pytest

from tests.support.command import run, tool
from tests.support.repository import QUICK_COMPILE, QUICK_FLAGS, quick_kernel
from triage.jobs.builds.artifacts import list_kernels
from triage_bisect.build.builder import Builder
from triage_bisect.build.spec import BuildSpec
from triage_bisect.git import repository as git
from triage_bisect.git.source import Sources
from triage_bisect.model.manifest import BUILD_LOG
from triage_bisect.model.settings import Settings

USES_VALUE = quick_kernel(
    body="*p = VALUE;",
    before="#ifdef __HIP_DEVICE_COMPILE__\n#include HEADER\n#else\n#define VALUE 0\n#endif",
)


@pytest.fixture
def build(repository, cache):
    repository.commit({"a.hip": quick_kernel("a"), "b.hip": quick_kernel("b")})

    def get(command, ccache=False):
        source = Sources(git.Repository.around(repository.path), cache.mirrors).worktree()
        with Builder(cache, list_kernels) as builder:
            return builder.build(BuildSpec.of("test", source, Settings(build=command, ccache=ccache)))

    return get


def by_path():
    return f"{tool('clang++-19')} {QUICK_FLAGS} -c"


def log(build):
    return (build.folder / BUILD_LOG).read_text()


def test_a_compiler_that_failed_unseen(build):
    spots = build(f"{by_path()} -Dp=1 b.hip; true").manifest.blind_spots
    assert "generated when compiling for gfx90a" in spots[0]


@pytest.mark.parametrize(
    ("step", "said"),
    [
        ("llc-19 bad.ll 2>/dev/null", "bad.ll did not compile"),
        ("llc-19 <bad.ll 2>/dev/null", "bad.ll did not compile"),
        ("echo no >made.ll; opt-22 made.ll 2>/dev/null", "made.ll did not compile"),
        ("clang-19 -c bad.cl 2>/dev/null", "bad.cl did not compile"),
        ("$LLC bad.ll", "a step failed"),
        ("cat bad.ll | llc-19", "a step failed"),
        ("$PYTHON bad.py 2>/dev/null", "bad.py raised an exception"),
    ],
)
def test_other_compilers_that_failed_in_a_build_that_went_on(build, repository, monkeypatch, step, said):
    monkeypatch.setenv("LLC", tool("llc-19"))
    monkeypatch.setenv("PYTHON", sys.executable)
    repository.write(dict.fromkeys(("bad.ll", "bad.cl", "bad.py"), "no such thing("))
    assert said in build(f"{step}; true").manifest.blind_spots[0]


def test_a_trial_that_failed_is_no_gap(build):
    trial = f"echo no > trial.hip; {QUICK_COMPILE} trial.hip"
    manifest = build(f"{trial}; {QUICK_COMPILE} -fnone a.hip || {QUICK_COMPILE} a.hip").manifest
    assert (manifest.failure, manifest.blind_spots) == (None, [])


def test_a_header_from_the_working_tree(build, repository):
    repository.write({"a.hip": USES_VALUE.replace("HEADER", "<v.h>"), "include/v.h": "#define VALUE 1"})
    spots = build(f"{QUICK_COMPILE} -I{repository.path}/include a.hip").manifest.blind_spots
    assert "read include/v.h from your working tree" in spots[0]


def test_kernels_that_are_written_elsewhere_and_not_linked(build, tmp_path):
    command = f"{QUICK_COMPILE} b.hip -o {tmp_path}/b.o"
    assert f"wrote kernels to {tmp_path}/b.o" in build(command).manifest.blind_spots[0]
    assert build(f"{command} && ar rc b.a {tmp_path}/b.o").manifest.blind_spots == []


def test_an_untracked_object_of_the_users_own_build(build, repository):
    repository.commit({"Makefile": "z.o: b.hip\n\thead -c 9 /dev/zero > $@\n"})
    run("make", cwd=repository.path)
    repository.write({"b.hip": "edited"})
    assert "> z.o" in log(build("make"))


@pytest.mark.parametrize("compiler", [lambda: QUICK_COMPILE, by_path], ids=["by name", "by path"])
def test_an_outside_header_that_no_option_names(build, repository, tmp_path, compiler):
    """By name, the second build is a direct hit in ccache, so no compiler tells of the header there."""
    header, command = tmp_path / "value", f"{compiler()} a.hip"
    header.write_text("#define VALUE 1")
    for text in ("1", "2"):
        repository.write({"a.hip": USES_VALUE.replace("HEADER", f'"{header}"'), "README": text})
        assert not build(command, ccache=True).manifest.failure
    header.write_text("#error the header was read again")
    assert "the header was read again" in log(build(command, ccache=True))


def test_a_new_outside_header_that_shadows_another(build, repository, tmp_path):
    (tmp_path / "first/deep").mkdir(parents=True)
    repository.write(
        {"a.hip": USES_VALUE.replace("HEADER", "<deep/value.h>"), "deep/value.h": "#define VALUE 1"}
    )
    command = f"{QUICK_COMPILE} -I{tmp_path}/first -I. a.hip"
    assert not build(command, ccache=True).manifest.failure
    (tmp_path / "first/deep/value.h").write_text("#error the new header was read")
    assert "the new header was read" in log(build(command, ccache=True))


def test_a_project_in_a_subfolder_is_pointed_out(build, repository):
    repository.write({"gpu/CMakeLists.txt": "project(p)"})
    assert "-C gpu" in build(None).manifest.failure
