"""CMake projects need no configuration."""

from pathlib import Path

import pytest

from tests.repository import QUICK_FLAGS, Repository, gaps, quick_kernel, statuses

HEAD = "cmake_minimum_required(VERSION 3.21)\n"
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
    assert "C++17" in gaps(document, "findings")[0]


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


def test_reusing_the_compilers_detection_changes_no_flag(repository):
    script = HEAD + (
        "if(NOT CMAKE_CXX_COMPILER)\n  set(CMAKE_CXX_COMPILER clang++-19)\n  set(value 5)\nendif()\n"
        "project(p CXX)\nadd_library(p k.cpp)\n"
        f"target_compile_options(p PRIVATE {QUICK_FLAGS} -DFIRST=${{value}})\n"
    )
    source = quick_kernel(body="*p = FIRST + SECOND;", before="#ifndef NDEBUG\n#error no build type\n#endif")
    repository.commit({"CMakeLists.txt": script, "k.cpp": source})
    repository.commit({"README": ""})
    environment = {"CXXFLAGS": "-DSECOND=1", "CMAKE_BUILD_TYPE": "Release"}
    status, document = repository.triage_json("compare", "HEAD~1", "HEAD", env=environment)
    assert (status, document["summary"]["unchanged"]) == (0, 1)
    assert ["Detecting CXX" in Path(document[side]["log"]).read_text() for side in ("old", "new")] == [
        True,
        False,
    ]
