"""Builds the programs in data/ with plain -g, against the real headers and the stock libraries."""

import importlib.util
import subprocess
import sysconfig
from pathlib import Path

import pytest

from tests.support.command import run, tool

DATA = Path(__file__).parent / "data"
COMPILERS = {"gcc": "g++", "clang": "clang++-19"}


def package(name):
    spec = importlib.util.find_spec(name)
    if spec is None:
        pytest.fail(f"{name} is missing; `make test` or `make test-heavy` installs it")
    return Path(spec.origin).parent


def libraries(folder, *names):
    return [f"-L{folder}", f"-Wl,-rpath,{folder}", *(f"-l{name}" for name in names)]


def llvm(*names):
    prefix = Path(run(tool("llvm-config-19"), "--prefix").strip())
    return [f"-I{prefix}/include", *libraries(prefix / "lib", *names)]


def flags(name):
    hip = ["-D__HIP_PLATFORM_AMD__"]
    if name == "hip":
        return [*hip, *llvm(), "-labsl_status", "-labsl_statusor"]
    if name == "cuda":
        include = Path(sysconfig.get_path("purelib"), "nvidia/cu13/include")
        return [f"-I{include}", f"-I{include}/cccl"]
    if name == "llvm":
        return llvm("LLVM")
    if name == "sidecar":
        return [*llvm(), "-c", "-fstandalone-debug"]
    if name == "mlir":
        return llvm("MLIR", "LLVM")
    if name == "iree_mlir":
        return libraries(package("iree.compiler") / "_mlir_libs", "IREECompiler")
    if name == "torch":
        torch = package("torch")
        return ["-std=c++20", f"-I{torch}/include", *libraries(torch / "lib", "torch_cpu", "c10")]
    if name == "xla":
        tensorflow = package("tensorflow")
        folders = ("", "external/highwayhash", "external/farmhash_archive/src")
        includes = [f"-I{tensorflow}/include/{folder}" for folder in folders]
        return ["-DNDEBUG", *includes, *libraries(tensorflow, ":libtensorflow_framework.so.2")]
    return {"catch": [*hip, "-lamdhip64"], "registers": [*hip, *llvm(), "-O2"]}.get(name, [*hip, "-pthread"])


def build(name, compiler, folder):
    program = folder / f"{name}-{compiler}"
    command = [tool(COMPILERS[compiler]), "-g", "-w", "-std=c++17", DATA / f"{name}.cpp", "-o", program]
    done = subprocess.run([*command, *flags(name)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[:4000]
    return program
