"""CMake projects need no configuration."""

import json
from pathlib import Path

import pytest

from tests.support.repository import QUICK_FLAGS, Repository, gaps, quick_kernel, statuses

HEAD = "cmake_minimum_required(VERSION 3.21)\n"
NO_LEVEL = QUICK_FLAGS.replace(" -O2", "")
KERNEL = '#include <hip/hip_runtime.h>\nextern "C" __global__ void k(int* p) {{ *p = {}; }}\n'


@pytest.fixture
def repository(tmp_path):
    return Repository(tmp_path / "repository")


def assert_changed_with_ir(repository, *options, targets=("gfx90a",)):
    status, document = repository.triage_json("compare", "HEAD~1", "HEAD", *options)
    assert (status, gaps(document, "kernels") + gaps(document, "detail")) == (1, [])
    assert statuses(document) == {"k": "changed"}
    assert sorted(row["target"] for row in document["kernels"]) == list(targets)
    for row in document["kernels"]:
        assert [stage["name"] for stage in row["stages"]] == ["llvm", "isa"]
        assert "+  store i32 2" in row["stages"][0]["diff"]
        assert row["copies"] == 1
    return document


def test_hip_language(repository):
    script = (
        HEAD + "project(p LANGUAGES HIP)\nadd_library(p SHARED k.hip)\ntarget_compile_options(p PRIVATE -O2)"
    )
    repository.commit({"CMakeLists.txt": script, "k.hip": KERNEL.format(1)})
    repository.commit({"k.hip": KERNEL.format(2)})
    assert_changed_with_ir(repository, "--arch", "gfx908", targets=["gfx908"])


def test_hipcc_with_the_hip_package_two_targets_and_a_launcher_of_its_own(repository):
    script = HEAD + (
        "project(p CXX)\nset(CMAKE_CXX_COMPILER_LAUNCHER ccache)\nfind_package(hip REQUIRED)\n"
        "configure_file(value.h.in value.h)\nadd_library(p SHARED k.cpp)\n"
        "target_include_directories(p PRIVATE ${CMAKE_BINARY_DIR})\ntarget_link_libraries(p hip::device)\n"
    )
    source = '#include "value.h"\n' + KERNEL.format("VALUE")
    repository.commit({"CMakeLists.txt": script, "k.cpp": source, "value.h.in": "#define VALUE 1"})
    repository.commit({"value.h.in": "#define VALUE @TWO@"})
    options = ("--arch", "gfx1030", "--arch", "gfx90a:xnack-", "--cmake-arg", "-DTWO=2")
    document = assert_changed_with_ir(repository, *options, targets=["gfx1030", "gfx90a:xnack-"])
    assert document["gaps"] == []  # hipcc's C++11 hides dropped results, so they were audited


def test_relocatable_device_code(repository):
    script = HEAD + (
        "project(p CXX)\nadd_library(p SHARED k.cpp)\n"
        "target_compile_options(p PRIVATE -fgpu-rdc)\ntarget_link_options(p PRIVATE -fgpu-rdc --hip-link)\n"
    )
    repository.commit({"CMakeLists.txt": script, "k.cpp": KERNEL.format(1)})
    repository.commit({"k.cpp": KERNEL.format(2)})
    assert_changed_with_ir(repository)


def test_a_cmake_error_is_the_cause(repository):
    repository.commit({"CMakeLists.txt": HEAD + 'project(p NONE)\nmessage(FATAL_ERROR "needs a widget")'})
    status, document = repository.triage_json("compare", "HEAD", "HEAD")
    assert status == 2
    assert "CMakeLists.txt:3: needs a widget" in gaps(document, "kernels")[0]


def quick_project(start=""):
    return (
        HEAD
        + f"{start}\nproject(p CXX)\nadd_library(p k.cpp)\ntarget_compile_options(p PRIVATE {NO_LEVEL})\n"
    )


@pytest.mark.parametrize(("start", "detects_again"), [("", False), ("include(flags.cmake)", True)])
def test_compiler_detection_is_reused_only_where_the_revision_cannot_steer_it(
    repository, start, detects_again
):
    repository.commit({"CMakeLists.txt": quick_project(start), "flags.cmake": "", "k.cpp": quick_kernel()})
    repository.commit({"README": ""})
    status, document = repository.triage_json("compare", "HEAD~1", "HEAD", env={"CXX": "clang++-19"})
    assert (status, document["summary"]["unchanged"]) == (0, 1)
    detected = ["Detecting CXX" in Path(document[side]["log"]).read_text() for side in ("old", "new")]
    assert detected == [True, detects_again]


@pytest.mark.parametrize(
    ("start", "arguments", "build_type", "level"),
    [
        ("", [], "Release", "-O3"),
        ("", ["-DCMAKE_BUILD_TYPE=MinSizeRel"], "MinSizeRel", "-Os"),
        ("", ["-DCMAKE_BUILD_TYPE="], None, "-O0"),
        ("", ["-DCMAKE_CXX_FLAGS=-O1"], None, "-O1"),
        (
            "if(NOT CMAKE_BUILD_TYPE)\nset(CMAKE_BUILD_TYPE RelWithDebInfo)\nendif()",
            [],
            "RelWithDebInfo",
            "-O2",
        ),
        ("", ["-GNinja Multi-Config"], "Release", "-O3"),
        ("", ["-GNinja Multi-Config", "-DCMAKE_BUILD_TYPE=RelWithDebInfo"], "RelWithDebInfo", "-O2"),
        ("", ["-GNinja Multi-Config", "-DCMAKE_CONFIGURATION_TYPES=Debug;Release"], "Debug", "-O0"),
    ],
)
def test_the_build_type_is_release_unless_someone_chose(repository, start, arguments, build_type, level):
    repository.commit({"CMakeLists.txt": quick_project(start), "k.cpp": quick_kernel()})
    options = [f"--cmake-arg={argument}" for argument in arguments]
    document = repository.triage_json("compare", "HEAD", "HEAD", *options, env={"CXX": "clang++-19"})[1]
    assert (document["new"]["build_type"], document["new"]["optimization"]) == (build_type, [level])
    text = repository.triage("report", document["output"]).stdout
    assert (f"device code at {level}" in text, "is not optimised" in text) == (True, level == "-O0")


@pytest.mark.parametrize(
    ("argument", "target"),
    [("--preset=gpu", "gfx908"), ("--toolchain=gpu.cmake", "gfx1030"), ("-DOTHER=1", "gfx90a")],
)
def test_the_default_target_yields_to_a_preset_and_a_toolchain_file(repository, argument, target):
    preset = {"name": "gpu", "cacheVariables": {"CMAKE_HIP_ARCHITECTURES": "gfx908"}}
    repository.commit(
        {
            "CMakeLists.txt": HEAD + "project(p LANGUAGES HIP)\nadd_library(p k.hip)",
            "CMakePresets.json": json.dumps({"version": 3, "configurePresets": [preset]}),
            "gpu.cmake": 'set(CMAKE_HIP_ARCHITECTURES gfx1030 CACHE STRING "")',
            "k.hip": KERNEL.format(1),
        }
    )
    document = repository.triage_json("compare", "HEAD", "HEAD", f"--cmake-arg={argument}")[1]
    assert document["new"]["targets"] == [target]


def test_a_toolchain_file_of_the_working_tree_is_each_revisions_own(repository):
    repository.write({"CMakeLists.txt": quick_project(), "k.cpp": quick_kernel(body="*p = VALUE;")})
    for value in (1, 2):
        repository.commit(
            {"gpu.cmake": f"set(CMAKE_CXX_COMPILER clang++-19)\nset(CMAKE_CXX_FLAGS -DVALUE={value})"}
        )
    assert_changed_with_ir(repository, f"--cmake-arg=-DCMAKE_TOOLCHAIN_FILE={repository.path}/gpu.cmake")
    outside = repository.path.parent / "outside.cmake"
    outside.write_text(f"include({repository.path}/gpu.cmake)")
    status, document = repository.triage_json(
        "compare", "HEAD~1", "HEAD", f"--cmake-arg=--toolchain={outside}"
    )
    assert (status, "differ in gpu.cmake" in gaps(document, "kernels")[0]) == (2, True)


def test_hip_given_to_gcc_names_the_option_that_fixes_it(repository):
    script = (
        HEAD + "set(CMAKE_CXX_COMPILER g++ CACHE STRING compiler)\nproject(p CXX)\nadd_library(p k.cpp)\n"
    )
    repository.commit({"CMakeLists.txt": script, "k.cpp": KERNEL.format(1)})
    repository.commit({"k.cpp": KERNEL.format(2)})
    done = repository.triage("compare", "HEAD~1", "HEAD", "--env", "CXX=g++")
    option = "--cmake-arg=-DCMAKE_CXX_COMPILER=hipcc"
    assert done.returncode == 2 and option in done.stdout and "existing error" not in done.stdout
    status, document = repository.triage_json(
        "compare", "HEAD~1", "HEAD", "--no-ir", "--env", "CXX=g++", option
    )
    assert (status, statuses(document)) == (1, {"k": "changed"})
