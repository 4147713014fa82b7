"""Fresh output of real compilers, linkers, runtimes and debuggers."""

import os
import subprocess
import sys

import pytest

from tests.findings.cases import found
from tests.support.command import run, tool
from triage.compare.logs.findings import compare_findings
from triage.findings.nodiscard_audit import CompileCommand, audit_arguments, silenced_nodiscard
from triage_bisect.launcher.probe import compiler_version

DROPS = """\
enum class [[nodiscard]] Status { ok };
Status flush();
[[nodiscard]] bool reserve(int);
struct Pool { [[nodiscard("why")]] int trim(); };
Pool* pool();
#define CALL(x) x
void f(int n) {
  int spare;
  flush();
  if (n) reserve(n); else return;
  pool()->trim();
  CALL(reserve(2));
  (void)flush();
}
"""
CRASHES = """\
#include <cassert>
#include <cstdlib>
#include <functional>
#include <stdexcept>
#include <thread>
#include <unistd.h>
int store(int* first_pointer_with_a_long_name, long second_argument_with_a_long_name) {
  return *first_pointer_with_a_long_name = 1;
}
int main(int count, char** words) {
  if (words[1][0] == 'a') assert(count == 99);
  if (words[1][0] == 't') throw std::runtime_error("no plan");
  std::thread([] { pause(); }).detach();
  std::function<int()> call = [] { return store(nullptr, 2); };
  return call();
}
"""
HIP_ENVIRONMENT = {**os.environ, "HIP_PLATFORM": "amd", "HCC_AMDGPU_TARGET": "gfx90a"}


def output(folder, *command, **environment):
    done = subprocess.run(
        list(map(str, command)),
        cwd=folder,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env=HIP_ENVIRONMENT | environment,
        timeout=300,
    )
    return done.stdout


@pytest.fixture(scope="module")
def drops(tmp_path_factory):
    """The findings of one source under each compiler, each in a folder of its own."""
    commands = {
        "g++": ["-Wall", "-fsyntax-only", "-fdiagnostics-color=always", "-fdiagnostics-urls=always"],
        "clang++-15": ["-Wall", "-fsyntax-only"],
        "clang++-19": ["-Wall", "-Werror", "-fsyntax-only", "-fcolor-diagnostics"],
        "clang++-22": ["-Wall", "-fsyntax-only"],
        "nvcc": ["-x", "cu", "--ptx"],
    }
    findings = {}
    for number, (name, flags) in enumerate(commands.items()):
        folder = tmp_path_factory.mktemp("my café")
        (folder / "a.cpp").write_text("\n" * number + DROPS)
        findings[name] = found(output(folder, tool(name), "-std=c++20", *flags, folder / "a.cpp"))
        assert {finding.file for finding in findings[name]} == {str(folder / "a.cpp")}
    return findings


@pytest.mark.parametrize("compiler", ["g++", "clang++-15", "clang++-19", "clang++-22", "nvcc"])
def test_names_each_dropped_call(drops, compiler):
    dropped = sorted((f for f in drops[compiler] if f.category == "nodiscard"), key=lambda f: f.line)
    assert [f.callee.rpartition("::")[2] for f in dropped] == ["flush", "reserve", "trim", "reserve"]
    assert [f.category for f in drops[compiler] if "spare" in f.message] == ["compiler"]


@pytest.mark.parametrize("compiler", ["g++", "clang++-19", "clang++-22"])
def test_a_baseline_of_another_compiler_and_folder_matches(drops, compiler):
    assert [f.status for f in compare_findings(drops["clang++-15"], drops[compiler])] == ["existing"] * 5


def with_version(words):
    return CompileCommand(words, compiler_version(str(words[0]), HIP_ENVIRONMENT))


def test_the_audit_shows_what_hipcc_hides_and_writes_nothing(tmp_path):
    (tmp_path / "a.hip").write_text("#include <hip/hip_runtime_api.h>\nvoid f(void* p) { hipFree(p); }\n")
    command = [tool("hipcc"), "--offload-arch=gfx90a", "-w", "-MD", "-MF", "a.d", "-c", "a.hip", "-o", "a.o"]
    assert len(silenced_nodiscard([with_version(command)])) == 2
    (finding,) = found(output(tmp_path, *audit_arguments(*with_version(command))))
    assert (finding.callee, finding.dropped_type, finding.count) == ("hipFree", "hipError_t", 2)
    assert sorted(finding.targets) == ["gfx90a", "host"]
    assert os.listdir(tmp_path) == ["a.hip"]


@pytest.mark.parametrize("compiler", ["g++", "clang++-19", "clang++-22"])
@pytest.mark.parametrize(
    "flags", ["-Wall", "-w", "-Wno-unused-result", "-Wno-unused-value", "-Wno-unused", "-Wno-unused -Wall"]
)
def test_a_gap_is_reported_exactly_when_the_compiler_hides_a_violation(tmp_path, compiler, flags):
    (tmp_path / "a.cpp").write_text(DROPS)
    command = [tool(compiler), "-std=c++20", *flags.split(), "-fsyntax-only", "a.cpp"]

    def violations(command):
        return sum(finding.category == "nodiscard" for finding in found(output(tmp_path, *command)))

    assert bool(silenced_nodiscard([with_version(command)])) == (violations(command) < 4)
    assert violations(audit_arguments(*with_version(command))) == 4


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld"])
def test_an_undefined_symbol_is_one_finding(tmp_path, linker):
    (tmp_path / "a.cpp").write_text("int tune(int);\nint main() { return tune(1) + tune(2); }\n")
    (finding,) = found(output(tmp_path, tool("clang++-19"), "-gdwarf-4", f"-fuse-ld={linker}", "a.cpp"))
    assert (finding.category, finding.severity) == ("linker", "error")
    assert "tune(int)" in finding.message


def test_cmake(tmp_path):
    lines = ["cmake_minimum_required(VERSION 3.20)", "project(p NONE)", 'message(AUTHOR_WARNING "No GPU.")']
    (tmp_path / "CMakeLists.txt").write_text("\n".join([*lines, "find_package(nope REQUIRED)"]))
    error, warning = found(output(tmp_path, tool("cmake"), "-B", "build"))
    assert (warning.severity, warning.line, warning.message) == ("warning", 3, "No GPU.")
    assert (error.severity, error.file, error.line) == ("error", "CMakeLists.txt", 4)


def test_llvm_crash(tmp_path):
    (tmp_path / "k.ll").write_text(
        "define amdgpu_kernel void @k(ptr addrspace(1) %p) {\n"
        "  %r = call <4 x float> @llvm.amdgcn.mfma.f32.4x4x1f32(float 1.0, float 1.0,"
        " <4 x float> zeroinitializer, i32 0, i32 0, i32 0)\n"
        "  store <4 x float> %r, ptr addrspace(1) %p\n  ret void\n}\n"
    )
    command = [tool("llc-19"), "-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx1030", "k.ll"]
    (finding,) = found(output(tmp_path, *command, LLVM_DISABLE_SYMBOLIZATION="1"))
    assert finding.message.startswith("LLVM ERROR: Cannot select")
    assert any("SelectionDAGISel" in frame for frame in finding.stack[:4])


def test_iree(tmp_path):
    (tmp_path / "m.mlir").write_text("func.func @f(%a: f32) -> i32 {\n  return %a : f32\n}\n")
    command = [tool("iree-compile"), "--iree-hal-target-device=hip", "--iree-rocm-target=gfx942", "m.mlir"]
    (finding,) = found(output(tmp_path, *command))
    assert (finding.producer, finding.file, finding.line, finding.source) == (
        "mlir",
        "m.mlir",
        2,
        "return %a : f32",
    )


def test_the_hip_runtime(tmp_path):
    (tmp_path / "a.c").write_text("int hipMalloc(void**, long);\nint main() { void* p; hipMalloc(&p, 8); }\n")
    run(tool("gcc"), "a.c", "-lamdhip64", cwd=tmp_path)
    findings = found(output(tmp_path, "./a.out", AMD_LOG_LEVEL="4", HIP_VISIBLE_DEVICES="-1"))
    assert {finding.category for finding in findings} == {"runtime"}
    assert any("Returned hipError" in finding.message for finding in findings)


@pytest.fixture(scope="module")
def crasher(tmp_path_factory):
    folder = tmp_path_factory.mktemp("crasher")
    (folder / "c.cpp").write_text(CRASHES)
    run(tool("g++"), "-g", "c.cpp", cwd=folder)
    return folder


def gdb(folder, how, *commands):
    options = [word for command in ("set width 60", "run", *commands) for word in ("-ex", command)]
    return output(folder, tool("gdb"), "-nx", "-batch", *options, "--args", "./a.out", how)


def test_gdb_with_wrapped_lines_and_every_thread(crasher):
    log = gdb(crasher, "segfault", "bt full", "thread apply all bt")
    (finding,) = found(log)
    assert (finding.message, finding.file, finding.line) == ("SIGSEGV, Segmentation fault", "c.cpp", 8)
    assert (finding.stack[0], finding.stack[-1]) == ("store", "main")
    assert any("folded: std::function" in frame for frame in finding.stack)
    (bare,) = found(log[log.rindex(b"\nThread 2 (") :])
    assert bare.stack == finding.stack


@pytest.mark.parametrize(("how", "text"), [("assert", "count == 99"), ("throw", "runtime_error: no plan")])
def test_an_abort_and_its_backtrace_are_one_crash(crasher, how, text):
    (finding,) = found(gdb(crasher, how, "bt"))
    assert text in finding.message
    assert finding.stack == ["main"]


def test_lldb(crasher):
    command = [tool("lldb-19"), "-x", "-b", "-o", "settings set target.disable-aslr false", "-o", "run"]
    (finding,) = found(output(crasher, *command, "-k", "bt all", "-k", "quit", "--", "./a.out", "segfault"))
    assert finding.message.startswith("SIGSEGV")
    assert (finding.stack[0], finding.file, finding.line) == ("store", "c.cpp", 8)
    assert "main" in finding.stack


def test_sanitizers(tmp_path):
    (tmp_path / "s.c").write_text(
        "#include <stdlib.h>\nint main(int n, char** v) {\n  int* p = malloc(4);\n  *p = 2147483647 + n;\n"
        "  return p[n];\n}\n"
    )
    run(tool("gcc"), "-g", "-fsanitize=address,undefined", "s.c", cwd=tmp_path)
    overflow, read = found(output(tmp_path, "./a.out", UBSAN_OPTIONS="print_stacktrace=1"))
    assert ("signed integer overflow" in overflow.message, overflow.line) == (True, 4)
    assert ("heap-buffer-overflow" in read.message, read.line, read.stack[0]) == (True, 5, "main")


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("try: {}[1]\nexcept KeyError: raise ValueError('a\\nb')", "ValueError: a (after KeyError: 1)"),
        (
            "try: open('no')\nexcept OSError as e: raise ExceptionGroup('g', [e]) from None",
            "ExceptionGroup: g (1 sub-exception)",
        ),
        ("class stop(Exception): pass\nraise stop", "stop"),
        ("def f(): f()\nf()", "RecursionError: maximum recursion depth exceeded"),
        ("import faulthandler, os\nfaulthandler.enable()\nos.abort()", "Fatal Python error: Aborted"),
        ("def f(:", "SyntaxError: invalid syntax"),
    ],
)
def test_python(tmp_path, code, message):
    (tmp_path / "p.py").write_text(code)
    (finding,) = found(output(tmp_path, sys.executable, "-S", "p.py"), [str(tmp_path)])
    assert (finding.category, finding.message, finding.file) == ("crash", message, "p.py")
