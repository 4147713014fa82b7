"""--old-flags, --new-compiler, --new-arch and --cmake-target, with real compilers."""

import pytest

from tests.support.command import tool
from tests.support.repository import QUICK_COMPILE, QUICK_FLAGS, Repository, gaps, quick_kernel, statuses

BUILD = ("--build", f"{QUICK_COMPILE} k.hip && clang++-22 -Werror=unused-command-line-argument -c host.cpp")


@pytest.fixture
def project(tmp_path):
    repository = Repository(tmp_path / "project")
    kernel = quick_kernel(body="*p = VALUE;", before="#ifndef VALUE\n#define VALUE 1\n#endif")
    repository.commit({"k.hip": kernel, "host.cpp": "#ifdef VALUE\n#error host code got the flag\n#endif\n"})
    return repository


def test_flags_go_to_the_device_compiles_of_one_side_only(project):
    status, report = project.triage_json("compare", "HEAD", "--new-flags", "'-DVALUE=(1 + 1)' -w", *BUILD)
    assert (status, statuses(report)) == (1, {"k": "changed"})
    assert (report["old"]["flags"], report["new"]["flags"]) == ([], ["-DVALUE=(1 + 1)", "-w"])
    assert "-DVALUE=(1 + 1)" in report["kernels"][0]["added_flags"]
    assert "i32 2" in report["kernels"][0]["stages"][0]["diff"]


def test_flags_that_reach_no_compile_are_an_error(project):
    build = f"{tool('clang++-22')} {QUICK_FLAGS} -c k.hip"
    done = project.triage("compare", "HEAD", "--new-flags=-DVALUE=2", "--build", build)
    assert done.returncode == 2 and "saw no device compile" in done.stderr


def test_flags_that_miss_one_compile_are_a_gap(project):
    project.commit({"other.hip": quick_kernel("other")})
    build = f"{QUICK_COMPILE} other.hip && {tool('clang++-22')} {QUICK_FLAGS} -c k.hip"
    status, report = project.triage_json("compare", "HEAD", "--new-flags=-DVALUE=2", "--build", build)
    assert status == 2 and "k.hip was compiled without this side's flags" in gaps(report, "kernels")[0]


def test_a_side_gets_its_target_although_the_build_names_another(project):
    _, report = project.triage_json("compare", "HEAD", "--new-arch", "gfx942", *BUILD)
    assert [(row["old_target"], row["target"]) for row in report["kernels"]] == [("gfx90a", "gfx942")]


@pytest.mark.parametrize("program", ["clang++-22", "hipcc"])
def test_a_side_gets_its_compiler(project, program):
    build = ("--build", f"{program} {QUICK_FLAGS} -c k.hip")
    _, report = project.triage_json("compare", "HEAD", "--old-compiler", "clang++-19", *build)
    assert "version 19" in report["old"]["compiler"] and "version 19" not in report["new"]["compiler"]
    assert report["complete"] and not gaps(report, "detail")


def test_a_folder_stands_for_its_compiler_and_a_missing_one_is_named(project, tmp_path):
    _, report = project.triage_json("compare", "HEAD", "--new-compiler", "/usr/lib/llvm-19", *BUILD)
    assert "version 19" in report["new"]["compiler"]
    assert (
        "holds no HIP compiler"
        in project.triage("compare", "HEAD", "--new-compiler", tmp_path, *BUILD).stderr
    )
    assert "was not found" in project.triage("compare", "HEAD", "--new-compiler", "no-clang", *BUILD).stderr


def test_only_the_named_cmake_target_is_built(project):
    script = f"""cmake_minimum_required(VERSION 3.16)
project(p LANGUAGES CXX)
add_compile_options("SHELL:{QUICK_FLAGS}")
add_library(wanted OBJECT k.cpp)
add_library(broken OBJECT broken.cpp)
"""
    project.commit({"CMakeLists.txt": script, "k.cpp": '#include "k.hip"\n', "broken.cpp": "#error built\n"})
    options = ("--cmake-target", "wanted", "--env", "CXX=clang++-22", "--new-flags=-DVALUE=2")
    status, report = project.triage_json("compare", "HEAD", *options)
    assert (status, statuses(report)) == (1, {"k": "changed"})
