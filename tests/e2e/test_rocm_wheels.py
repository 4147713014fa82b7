"""ROCm from TheRock's wheels. No index that the tests can reach has them, so the layout is made here,
around the distribution's real compiler and CMake packages."""

import os
import sys
from pathlib import Path

import pytest

from tests.support.command import tool, triage_json
from tests.support.repository import Repository, gaps, statuses

PACKAGES = next(Path("/usr/lib").glob("*/cmake/hip-lang")).parent
KERNEL = '#include <hip/hip_runtime.h>\nextern "C" __global__ void k(int* p) {{ *p = {}; }}\n'


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)


def link(path, target):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(target)


@pytest.fixture
def wheels(tmp_path):
    """The environment of a user who has installed rocm[devel] and has not used it yet."""
    site = tmp_path / "venv/lib/python3.12/site-packages"
    core, packed, devel = site / "_rocm_sdk_core", site / "packed", site / "_rocm_sdk_devel"
    write(core / "bin/hipcc", '#!/bin/sh\nunset ROCM_PATH\nexec /usr/bin/hipcc "$@"\n')
    write(core / "lib/llvm/bin/llvm-objdump", f'#!/bin/sh\nexec {tool("llvm-objdump-19")} "$@"\n')
    link(packed / "include/hip", "/usr/include/hip")
    link(packed / "bin/.hipVersion", "/usr/bin/.hipVersion")
    link(packed / "lib/llvm/amdgcn/bitcode", PACKAGES.parent / "amdgcn/bitcode")
    for name in ("hip", "hip-lang"):
        script = f'include("{PACKAGES}/{name}/{name}-config.cmake")\nset(FROM_WHEEL 1 CACHE INTERNAL "")\n'
        write(packed / f"lib/cmake/{name}/{name}-config.cmake", script)
    for name in ("amd_comgr", "hsa-runtime64"):
        write(
            packed / f"lib/cmake/{name}/{name}-config.cmake",
            f'include("{PACKAGES}/{name}/{name}-config.cmake")',
        )
    python = f"#!{sys.executable}\nimport os, sys\n"
    write(tmp_path / "venv/bin/hipcc", python + f"os.execv('{core}/bin/hipcc', ['hipcc', *sys.argv[1:]])\n")
    unpack = f"os.path.exists('{devel}') or os.rename('{packed}', '{devel}')\nprint('{devel}')\n"
    write(tmp_path / "venv/bin/rocm-sdk", python + unpack)
    return {"PATH": f"{tmp_path}/venv/bin:{os.environ['PATH']}"}


@pytest.mark.parametrize(
    "script",
    [
        "project(p HIP)\nadd_library(p OBJECT k.cpp)\n"
        "set_source_files_properties(k.cpp PROPERTIES LANGUAGE HIP)",
        "project(p CXX)\nfind_package(hip REQUIRED)\nadd_library(p OBJECT k.cpp)\n"
        "target_link_libraries(p hip::device)",
    ],
    ids=["language", "package"],
)
def test_a_cmake_project_is_built_with_the_wheels_packages(tmp_path, wheels, script):
    check = 'if(NOT FROM_WHEEL)\nmessage(FATAL_ERROR "another install was used")\nendif()\n'
    repository = Repository(tmp_path / "repository")
    project = f"cmake_minimum_required(VERSION 3.21)\n{script}\n{check}"
    repository.commit({"CMakeLists.txt": project, "k.cpp": KERNEL.format(1)})
    repository.commit({"k.cpp": KERNEL.format(2)})
    status, document = repository.triage_json("compare", "HEAD~1", "HEAD", env=wheels)
    assert (status, gaps(document, "kernels"), statuses(document)) == (1, [], {"k": "changed"})


def test_doctor_finds_the_wheels_disassembler_and_sees_a_broken_cmake_package(tmp_path, wheels):
    write(next(tmp_path.glob("venv/lib/*/*/packed/lib/cmake/hip/*")), 'message(FATAL_ERROR "half installed")')
    _, document = triage_json("doctor", env=wheels)
    paths = {tool["name"]: tool["path"] for tool in document["tools"]}
    assert paths["llvm-objdump"].endswith("_rocm_sdk_core/lib/llvm/bin/llvm-objdump")
    assert (document["hip_problem"], document["disassembles"]) == (None, True)
    assert document["cmake_problems"]["enables the HIP language"] is None
    assert "half installed" in document["cmake_problems"]["links hip::device"]
