"""Compiles and reads the low-level formats for their tests."""

from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.command import run, tool
from triage.compare.snapshots import Options, compare
from triage.containers.blob import Bytes
from triage.containers.member import Member
from triage.jobs.programs import programs
from triage.kernels.reader import Context
from triage.kernels.snapshot import read_members

DATA = Path(__file__).parent / "data" / "lowlevel"
SOURCE = (DATA / "kernels.cu").read_text()
TOOLS = Context(programs)

HIP = "-x hip --cuda-device-only --no-gpu-bundle-output -nogpulib -nogpuinc -O3"
CUDA = "-x cuda --cuda-device-only -nocudalib -nocudainc --cuda-gpu-arch=sm_80 -Wno-unknown-cuda-version -O3"
COMMANDS = {
    "llvm15": f"clang-15 {HIP} --offload-arch=gfx90a -S -emit-llvm",
    "llvm15-typed": f"clang-15 {HIP} --offload-arch=gfx90a -S -emit-llvm -Xclang -no-opaque-pointers",
    "llvm19": f"clang-19 {HIP} --offload-arch=gfx90a:xnack- -S -emit-llvm",
    "llvm19-bitcode": f"clang-19 {HIP} --offload-arch=gfx90a -c -emit-llvm -fgpu-rdc",
    "llvm19-nvptx": f"clang-19 {CUDA} -S -emit-llvm",
    "llvm22": f"clang-22 {HIP} --offload-arch=gfx950 -S -emit-llvm",
    "llvm22-nvptx": f"clang-22 {CUDA} -S -emit-llvm",
    "asm15": f"clang-15 {HIP} --offload-arch=gfx90a -S",
    "asm19": f"clang-19 {HIP} --offload-arch=gfx1100 -S",
    "asm22": f"clang-22 {HIP} --offload-arch=gfx942 -S",
    "ptx-clang": f"clang-22 {CUDA} -S",
    "ptx": "nvcc -ptx -arch=sm_75",
}
CUBINS = {
    "sm_75": "-arch=sm_75",
    "sm_80": "-arch=sm_80",
    "sm_90a": "-arch=sm_90a",
    "sm_120": "-arch=sm_120",
    "sm_80-rdc": "-arch=sm_80 -c",
    "sm_90-rdc": "-arch=sm_90 -c",
}


def compile_in(folder, toolchain, source, debug=False, path="kernels.cu"):
    Path(folder).mkdir(parents=True, exist_ok=True)
    Path(folder, "kernels.cu").write_text(source)
    program, *flags = COMMANDS[toolchain].split()
    if debug:
        flags += ["-lineinfo"] if program == "nvcc" else ["-g"]
    run(tool(program), *flags, path, "-o", "out", cwd=folder)
    return Path(folder, "out").read_bytes()


def assemble(ptx, *flags):
    with TemporaryDirectory() as folder:
        Path(folder, "in.ptx").write_bytes(ptx)
        run(tool("ptxas"), *flags, "in.ptx", "-o", "out", cwd=folder)
        return Path(folder, "out").read_bytes()


@cache
def _compiled(toolchain, source, debug):
    if toolchain in CUBINS:
        return assemble(_compiled("ptx", source, debug), *CUBINS[toolchain].split())
    with TemporaryDirectory() as folder:
        return compile_in(folder, toolchain, source, debug)


def compiled(toolchain, source=SOURCE, debug=False):
    """Each build is made once, in a folder of its own."""
    return _compiled(toolchain, source, debug)


def edited(text, *replacements):
    for old, new in replacements:
        assert old in text, old
        text = text.replace(old, new)
    return text


def read(data, context=TOOLS, name="dump"):
    return read_members([Member(name, Bytes(data.encode() if isinstance(data, str) else data))], context)


def short(name):
    return name.rsplit("(", 1)[0]


def kernel(snapshot, name):
    (found,) = [kernel for kernel in snapshot.kernels if short(kernel.name) == name]
    return found


def shown(snapshot, name):
    return "\n".join(part.text for part in kernel(snapshot, name).stages[0].parts())


def compared(old, new, diffs=0):
    old, new = (read(side) if isinstance(side, str | bytes) else side for side in (old, new))
    return compare(old, new, Options(diffs=diffs))


def differences(old, new):
    """The status of each unit that is not unchanged, in a comparison that must be complete."""
    comparison = compared(old, new)
    assert comparison.complete, comparison.gaps
    statuses = {short(row.name): row.status for row in comparison.kernels}
    return statuses | {short(row.name): "outside" for row in comparison.outside_kernels}


def changed_lines(old, new):
    (row,) = compared(old, new, diffs=None).kernels
    lines = row.stages[-1].diff.split("\n")
    return [line for line in lines if line[:1] in "+-" and line and line[:3] not in ("+++", "---")]
