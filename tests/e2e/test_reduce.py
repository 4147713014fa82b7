"""`triage reduce -- COMMAND`, on real failures of real compilers."""

import json
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.command import tool, triage
from tests.support.failing_compiles import (
    CANNOT_SELECT,
    HIP,
    IREE,
    MFMA,
    NO_SUCH_CONVERSION,
    SELECTION,
    TOO_MUCH_LDS,
    TRITON_SCRIPT,
    only_tools,
    run_script,
)
from tests.support.gpu_code import PRELUDE, SCALE

LDS = """
@tile = addrspace(3) global [20480 x float] undef
define amdgpu_kernel void @small(ptr addrspace(1) %p) {
  store float 1.0, ptr addrspace(1) %p
  ret void
}
define amdgpu_kernel void @big(float %x) {
  %y = fmul float %x, 3.0
  store volatile float %y, ptr addrspace(3) @tile
  ret void
}
"""
LLC = ["-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx90a"]


@pytest.fixture
def reduce(tmp_path):
    """Reduce a command, and check that the inputs are as they were and that the script fails."""

    def reduce(files, *command, shows, env=None):
        for name, text in files.items():
            (tmp_path / name).write_text(text)
        done = triage("reduce", "-o", "out", "--format", "json", "--", *command, cwd=tmp_path, env=env)
        status, document = done.returncode, json.loads(done.stdout)
        assert (status, document["kind"], document["verified"]) == (0, "reduction", True), document
        assert {name: (tmp_path / name).read_text() for name in files} == files
        document["text"] = (tmp_path / "out" / document["file"]).read_text()
        assert document["text"].count("\n") == document["lines"][1] < document["lines"][0]
        status, output = run_script(tmp_path / "out/reproduce.sh")
        assert (
            status and shows in output and shows in document["failure"] and "note: this needs" not in output
        )
        return document

    return reduce


def test_a_crash_of_hipcc_inside_a_build_that_tries_its_compiler_out(reduce, tmp_path):
    compile = f"{tool('hipcc')} {' '.join(HIP)} -c"
    makefile = f"all:\n\techo x >>runs\n\t-{compile} trial.hip\n\t{compile} k.hip -MD -MF k.d -o k.o\n"
    makefile = makefile.replace("trial.hip", "trial.hip 2>/dev/null")
    files = {"Makefile": makefile, "k.hip": MFMA, "trial.hip": "no such type;"}
    variables = {"HIP_PLATFORM": "amd", "HCC_AMDGPU_TARGET": "gfx1030"}
    document = reduce(files, tool("make"), shows=CANNOT_SELECT, env=variables)
    assert (document["pass"], document["source"], document["target"]) == (SELECTION, "k.hip", "gfx1030")
    assert document["unit"].startswith("product(") and document["reducers"] == ["llvm-reduce"]
    assert document["lines"][1] <= 12 and "scale" not in document["text"]
    assert (tmp_path / "runs").read_text() == "x\n"
    assert (
        "this needs Debian LLVM version 15"
        in run_script(tmp_path / "out/reproduce.sh", LLC=tool("llc-19"))[1]
    )
    for format in ("text", "markdown", "html", "sarif"):
        assert "Reduced the failure from" in triage("report", tmp_path / "out", "--format", format).stdout


@pytest.mark.parametrize(
    ("clang", "flags"), [(22, ["--offload-new-driver", "-c"]), (19, ["-fgpu-rdc", "--cuda-device-only"])]
)
def test_a_crash_in_the_linker_that_generates_the_code(reduce, clang, flags):
    document = reduce({"k.hip": MFMA}, tool(f"clang++-{clang}"), *HIP, *flags, "k.hip", shows=CANNOT_SELECT)
    assert (
        document["pass"] == SELECTION and f"version {clang}" in document["reproducer"]["compiler"]["version"]
    )
    assert "lld" in document["failing_command"][0]


def test_a_clang_that_has_no_llc_or_llvm_reduce(reduce, tmp_path):
    shutil.copy(Path(tool("clang-19")).resolve(), clang := tmp_path / "clang")
    command = [clang, *HIP, "--cuda-device-only", "-S", "k.hip"]
    document = reduce({"k.hip": MFMA}, *command, shows=CANNOT_SELECT, env=only_tools(tmp_path / "bin"))
    assert document["reproducer"]["compiler"]["program"] == str(clang)
    assert (document["pass"], document["reducers"]) == (SELECTION, ["delta debugging"])
    assert document["lines"][1] <= 12


def test_an_undefined_symbol_in_the_device_link(reduce):
    source = PRELUDE + SCALE + "__device__ int gone(); __global__ void use(int* p) { *p = gone(); }"
    document = reduce(
        {"k.hip": source}, tool("clang++-19"), *HIP, "-save-temps", "-c", "k.hip", shows="symbol: gone()"
    )
    assert document["unit"] == "use(int*)"


def test_the_link_of_relocatable_device_code_with_a_static_library(reduce, tmp_path):
    source = PRELUDE + SCALE + "__device__ int gone(); __global__ void use(int* p) { *p = gone(); }"
    options = "-fgpu-rdc -nogpulib -nogpuinc --offload-arch=gfx90a"
    steps = [
        f"{tool('clang++-19')} {options} -c k.hip other.hip",
        "ar rc libother.a other.o",
        f"{tool('clang++-19')} {options} --hip-link k.o -L. -lother",
    ]
    files = {"k.hip": source, "other.hip": PRELUDE + "__device__ int other() { return 1; }"}
    assert reduce(files, "sh", "-c", " && ".join(steps), shows="symbol: gone()")["unit"] == "use(int*)"


def test_an_error_of_llc_that_names_no_pass(reduce, tmp_path):
    document = reduce({"k.ll": LDS}, tool("llc-22"), *LLC, "k.ll", "-o=k.s", shows="local memory (81920)")
    assert (document["pass"], document["unit"]) == ("AMDGPU Assembly Printer", "big")
    assert "small" not in document["text"] and "fmul" not in document["text"]
    again = triage("reduce", "-o", "out", "--", tool("llc-22"), *LLC, "out/reduced.ll", cwd=tmp_path)
    assert again.returncode == 2 and "is an input, and would be overwritten" in again.stderr
    assert triage("reduce", "-o", "out", "--", "true", cwd=tmp_path).returncode == 2
    assert (tmp_path / "out/reduced.ll").read_text() == document["text"]
    assert json.loads((tmp_path / "out/report.json").read_text())["verified"]


def test_a_build_s_trial_compiles_are_not_taken_for_its_failure(tmp_path):
    (tmp_path / "k.ll").write_text(LDS)
    (tmp_path / "trial.ll").write_text("no such IR")
    llc = tool("llc-19")
    trials = f"for n in $(seq 21); do {llc} trial.ll 2>/dev/null; done"

    def reduced(last):
        done = triage("reduce", "--format", "json", "--", "sh", "-c", f"{trials}; {last}", cwd=tmp_path)
        return done.returncode, json.loads(done.stdout)

    status, document = reduced("echo 'k.cu:3:1: error: of another compiler'; false")
    assert (status, document["failure"], document["file"]) == (2, "of another compiler", None)
    status, document = reduced(f"{llc} -no-such-option k.ll")
    assert (status, document["source"], document["lines"][1]) == (0, "k.ll", 0)
    assert document["notes"] == ["Even an empty file fails in that way, so the cause lies in the options."]


def test_an_error_of_the_front_end_among_system_headers(reduce, tmp_path):
    source = "#include <cstdlib>\nint other() { return 1; }\nint f(std::div_t d) { return d.quotient; }\n"
    command = [tool("clang++-19"), "-c", "k.cpp"]
    document = reduce({"k.cpp": source}, *command, shows="named 'quotient'", env=only_tools(tmp_path / "bin"))
    assert document["lines"][0] > 500 and document["lines"][1] <= 15 and document["source"] == "k.cpp:3"
    assert document["notes"] == []


def test_iree_down_to_its_dispatch(reduce):
    command = [tool("iree-compile"), "net.mlir", *IREE, "-o", "net.vmfb"]
    document = reduce({"net.mlir": TOO_MUCH_LDS}, *command, shows="bytes of shared memory")
    assert (document["pass"], document["source"]) == ("GPUCheckResourceUsagePass", "net.mlir:8")
    assert document["unit"].startswith("total_dispatch_0") and "private_layer" not in document["text"]


def test_a_pass_of_triton(reduce, tmp_path):
    cache = {"TRITON_CACHE_DIR": str(tmp_path / "cache")}
    document = reduce(
        {"k.py": NO_SUCH_CONVERSION}, sys.executable, "k.py", shows="Unsupported conv", env=cache
    )
    assert (document["pass"], document["unit"]) == ("ConvertTritonAMDGPUToLLVM", "convert")
    assert document["file"] == "reduced.ttgir" and "math.exp" not in document["text"]
    assert (tmp_path / "runs").read_text() == "x"


def test_the_front_end_of_triton(reduce, tmp_path):
    script = TRITON_SCRIPT.replace("tl.store(p + i, RESULT)", "tl.arange(0, 3)")
    cache = {"TRITON_CACHE_DIR": str(tmp_path / "cache")}
    document = reduce({"k.py": script}, sys.executable, "k.py", shows="must be a power of 2", env=cache)
    assert document["file"] == "reduced.py" and "tl.exp" not in document["text"]


def test_ctrl_c_keeps_a_checked_result(tmp_path):
    (tmp_path / "k.hip").write_text(MFMA)
    (tmp_path / "reduced").mkdir()
    command = ["reduce", "--format", "json", "--", tool("clang++-19"), *HIP, "-c", "k.hip"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, "cwd": tmp_path}
    restore = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    with subprocess.Popen([sys.executable, "-m", "triage", *command], preexec_fn=restore, **pipes) as process:
        next(line for line in process.stderr if line.startswith("Shrinking"))
        process.send_signal(signal.SIGINT)
        document = json.load(process.stdout)
    assert (process.returncode, document["verified"], document["is_finished"]) == (1, True, False)
    assert CANNOT_SELECT in run_script(tmp_path / "reduced-2/reproduce.sh")[1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--", "true"], "no failure to reduce"),
        (["--", "false"], "no compile of it fails"),
        (["--timeout", "0.3", "--", "sleep", "30"], "ran out of time"),
        (["--", "./gone"], "cannot run ./gone"),
        (["-o", ".", "--", "touch", "ran"], "reproduce.sh would be overwritten"),
        ([], "give a"),
    ],
)
def test_nothing_to_reduce(tmp_path, arguments, message):
    (tmp_path / "reproduce.sh").write_text("mine")
    done = triage("reduce", *arguments, cwd=tmp_path)
    assert done.returncode == 2 and message in " ".join((done.stdout + done.stderr).split())
    assert (tmp_path / "reproduce.sh").read_text() == "mine" and len(list(tmp_path.iterdir())) == 1
