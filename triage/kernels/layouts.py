"""What a dump's path says: which compilation made it, and at which step."""

import posixpath
import re
from collections.abc import Callable

from msgspec import Struct

from triage.kernels.ordinals import counted_stem, iree_stem, xla_stem

LAST = 1 << 30
IREE_PHASES = (
    "input",
    "abi",
    "preprocessing",
    "global-optimization",
    "dispatch-creation",
    "flow",
    "stream",
    "executable-sources",
    "executable-configurations",
    "executable-targets",
    "hal",
    "vm",
)


class Place(Struct, frozen=True):
    producer: str  # empty where only the file's stem ties it to others
    compilation: str
    # For a file that comes before the last of its format: what to add to the stage's name, and its order.
    qualifier: str = ""
    step: int = LAST
    phase: str | None = None  # IREE's name for the MLIR in it
    repeat: bool = False  # another file may hold the same code
    stem: Callable[[str], str | None] | None = None  # for readers that cannot know whose names they read


# module_0008.jit_f.before_optimizations.txt, module_0008.jit_f/module.mlir
XLA = re.compile(r"((?:.*[/!])?(?:\d+\.)?module_\d{4,}\.[^./!]+)(?:\.([^/!]+)|/module\.mlir)")
# 0012.simplification.after_algsimp.before_dce.txt
XLA_PASS = re.compile(r"(\d{4,8})\.")
# cpu_after_optimizations.txt, add_kernel_module.ir-with-opt.ll, 3.ptx
XLA_LAST = re.compile(r"(?:after_optimizations\.txt|ir-with-opt\.ll|\.?(?:ptx|cubin|hsaco))$")
# net.7.stream.mlir
IREE_PHASE = re.compile(rf"(.*)\.\d+\.({'|'.join(IREE_PHASES)})\.mlir(?:![^/]*)?")
# configured_module_main_dispatch_0.mlir, module_net_linked_rocm_hsaco_fb.optimized.ll
IREE_EXECUTABLE = re.compile(r"(?:configured_)?module_[^.]*(?:_dispatch_\d|_linked|_encoding_\d)[^.]*\.(.*)")
IREE_STEPS = {"codegen.ll": 0, "codegen.bc": 0, "linked.ll": 1, "linked.bc": 1}
# k-hip-amdgcn-amd-amdhsa-gfx942.bc, k.hip-hip-amdgcn-amd-amdhsa.hipfb, k-cuda-nvptx64-nvidia-cuda-sm_80.s
CLANG_TEMPORARY = re.compile(r"(.*?)(?:\.\w+)?-(?:hip|cuda)-(?:amdgcn-amd|nvptx64-nvidia)-[\w:+-]+\.([\w.]+)")
CLANG_STEPS = {"tmp.bc": ("unlinked", 0), "o": ("unlinked", 0)}
# triton_poi_fused_add_3.ttgir
INDUCTOR_KERNEL = re.compile(r"triton_(?:poi|red|per|spl|tem|for|unk)_\w+\.\w+")
# The ending, with the target that nvcc --keep puts before it: .sm_90.cubin, .ll.gz
ENDING = re.compile(r"(?:[.-](?:gfx|sm_|compute_)\w+)?\.\w+(?:\.gz|\.zst)?$")


def place_of(origin: str) -> Place:
    start = max(origin.rfind("/"), origin.rfind("!")) + 1
    folder, name = origin[:start], origin[start:]
    if "module_" in origin and (xla := XLA.fullmatch(origin)):
        return _xla(origin, xla[1], xla[2])
    if ".mlir" in origin and (phase := IREE_PHASE.fullmatch(origin)):
        return Place("iree-phases", phase[1], phase=phase[2], repeat=True)
    if executable := IREE_EXECUTABLE.fullmatch(name):
        return _iree(folder, name, executable[1])
    if temporary := CLANG_TEMPORARY.fullmatch(name):
        qualifier, step = CLANG_STEPS.get(temporary[2], ("", LAST))
        return Place("", folder + temporary[1], qualifier, step, repeat=temporary[2] in ("out", "hipfb"))
    if origin.endswith(".debug/output_code.py"):  # Inductor's cache holds the module again, as <hash>.py
        return Place("", posixpath.dirname(origin).removesuffix(".debug"), repeat=True)
    qualifier, step = ("source", 0) if name.endswith(".source") else ("", LAST)
    stem = counted_stem if INDUCTOR_KERNEL.fullmatch(name) else None
    return Place(
        "", folder + ENDING.sub("", name), qualifier, step, repeat=name.endswith(".fatbin"), stem=stem
    )


def _xla(origin: str, module: str, rest: str | None) -> Place:
    if rest is None or XLA_LAST.search(rest):
        return Place("xla", module, stem=_emitted_stem)
    if rest == "before_optimizations.txt":
        return Place("xla", module, "before-optimizations", -1)
    if rest.endswith("ir-no-opt.ll"):
        return Place("xla", module, "no-opt", 0, stem=_emitted_stem)
    if number := XLA_PASS.match(rest):
        return Place("xla", module, f"pass-{number[1]}", int(number[1]))
    return Place("xla", origin, stem=_emitted_stem)


def _emitted_stem(symbol: str) -> str | None:
    return xla_stem(symbol) or counted_stem(symbol)


def _iree(folder: str, name: str, ending: str) -> Place:
    repeat = name.endswith(("_benchmark.mlir", ".bc"))
    if ending == "spirv.mlir":
        return Place("iree", folder, phase="executable-targets", repeat=True)
    if ending == "mlir":
        configured = repeat or name.startswith("configured_")
        phase = "executable-configurations" if configured else "executable-sources"
        return Place("iree", folder, phase=phase, repeat=repeat)
    qualifier = ending.partition(".")[0] if ending in IREE_STEPS else ""
    return Place("iree", folder, qualifier, IREE_STEPS.get(ending, LAST), repeat=repeat, stem=iree_stem)
