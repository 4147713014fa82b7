"""`triage kernels SOURCE` and `triage watch`."""

import json
import signal
import subprocess
import sys
from itertools import takewhile

import pytest

from tests.support.command import run, tool, triage, triage_json
from tests.support.repository import DRIVERS, QUICK_FLAGS, QUICK_PRELUDE, quick_kernel

DEVICE_ONLY = '#ifdef __HIP_DEVICE_COMPILE__\n#include "factor.h"\n#else\n#define FACTOR 0\n#endif'
SCALE = f'{QUICK_PRELUDE}{DEVICE_ONLY}\nextern "C" __global__ void scale(float* p) {{ *p *= FACTOR; }}\n'


def list_commands(folder, command):
    (folder / "build").mkdir(exist_ok=True)
    entry = {
        "directory": str(folder / "build"),
        "file": "../src/k.hip",
        "command": f"{command} -o k.o -c ../src/k.hip",
    }
    (folder / "build/compile_commands.json").write_text(json.dumps([entry]))


@pytest.fixture
def project(tmp_path):
    for name, text in {"src/k.hip": SCALE, "include/factor.h": "#define FACTOR 3.0f\n"}.items():
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(text)
    list_commands(tmp_path, f"{DRIVERS['new']} {QUICK_FLAGS} -I../include")
    return tmp_path


@pytest.mark.parametrize("driver", ["old", "new"])
def test_a_source_gives_the_code_of_its_build_and_leaves_no_file(project, driver):
    command = f"{DRIVERS[driver]} {QUICK_FLAGS} --offload-arch=gfx1100 -I../include"
    list_commands(project, command)
    files = set(project.rglob("*"))
    status, compiled = triage_json("kernels", "src/k.hip", "--show", "isa", cwd=project)
    assert (status, set(project.rglob("*"))) == (0, files)
    run(*command.split(), "-c", "../src/k.hip", cwd=project / "build")
    built = triage_json("kernels", "build/k.o", "--show", "isa", cwd=project)[1]
    codes = [{row["target"]: row["code"] for row in each["kernels"]} for each in (compiled, built)]
    assert codes[0] == codes[1] and set(codes[0]) == {"gfx90a", "gfx1100"}


def test_with_no_listed_command_hipcc_gets_the_flags_and_the_target(tmp_path):
    (tmp_path / "k.cpp").write_text(quick_kernel("NAME"))
    done = triage(
        "kernels",
        "k.cpp",
        "--arch",
        "gfx908",
        "--format=json",
        "--",
        "-nogpuinc",
        "-DNAME=mine",
        cwd=tmp_path,
    )
    assert [(row["name"], row["target"]) for row in json.loads(done.stdout)["kernels"]] == [
        ("mine", "gfx908")
    ]


def test_a_command_of_nvcc_is_run_as_it_is(project):
    (project / "src/k.hip").write_text("__global__ void fill(int* p) { *p = 1; }\n")
    list_commands(project, f"{tool('nvcc')} -x cu -arch=sm_80")
    status, listed = triage_json("kernels", "src/k.hip", cwd=project)
    assert (status, {row["target"] for row in listed["kernels"]}) == (0, {"sm_80"})


def test_a_second_command_and_bitcode_are_told_and_no_flag_leaves_a_file(project):
    database = project / "build/compile_commands.json"
    (entry,) = json.loads(database.read_text())
    database.write_text(json.dumps([entry, entry | {"command": entry["command"] + " -DOTHER"}]))
    files = set(project.rglob("*"))
    done = triage("kernels", "src/k.hip", "--", "-fgpu-rdc", "-save-temps", cwd=project)
    text = " ".join(done.stdout.split())
    assert (done.returncode, set(project.rglob("*"))) == (2, files)
    assert "the build has 1 other command" in text and "-fno-gpu-rdc" in text


def test_a_compile_error_is_shown_and_is_no_empty_list(project):
    done = triage("kernels", "src/k.hip", "--", "-Dscale=1", cwd=project)
    assert done.returncode == 2 and "error: expected unqualified-id" in " ".join(done.stdout.split())


def test_watch_follows_a_header_of_the_device_through_an_error(project):
    command = ["timeout", "120", sys.executable, "-m", "triage", "watch", "src/k.hip"]
    with subprocess.Popen(command, cwd=project, stdout=subprocess.PIPE, text=True) as process:

        def after_saving(text):
            if text:  # as editors save: a new file takes the place of the old one
                (project / "new").write_text(text)
                (project / "new").replace(project / "include/factor.h")
            return "".join(takewhile(lambda line: not line.startswith("Done in"), process.stdout))

        try:
            tries = list(
                map(after_saving, [None, "#define FACTOR 1.1\n", "#error stop\n", "#define FACTOR 3.0f\n"])
            )
        finally:
            process.send_signal(signal.SIGINT)
    assert "compile_commands.json" in tries[0] and "VGPRs to spare" in tries[0]
    assert "Against the last try: 1 of 1 kernel changed (1 worse)" in tries[1] and "worse: f64" in tries[1]
    assert "Gaps" not in tries[1]
    assert "Try 3 did not compile" in tries[2] and "error: stop" in tries[2]
    assert "better: f64" in tries[3] and "Against the start: No changes" in tries[3]
