"""Reads from the path of a dump which compilation made it, and at which step."""

import posixpath
import re
from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from triage.kernels.formats.mlir import IREE_PHASES
from triage.kernels.naming.ordinals import counted_stem, iree_stem, xla_stem

LAST = 1 << 30


class Place(Struct, frozen=True):
    """The compilation that a file belongs to, and the file's place in it."""

    producer: str  # empty where only the file's stem ties it to others
    compilation: str
    # For a file that comes before the last of its format: what to add to the stage's name, and its order.
    qualifier: str = ""
    step: int = LAST
    phase: str | None = None  # IREE's name for the MLIR in it
    repeat: bool = False  # another file may hold the same code
    stem: Callable[[str], str | None] | None = None  # for readers that cannot know whose names they read
    is_host: bool = False  # it is the host's half of a compilation for a GPU
    # The only stage that the qualifier is for, where files of this name can hold either of two.
    qualified_stage: str | None = None

    def of_stage(self, stage: str) -> "Place":
        """Return the place of the file, now that it is known to hold this stage."""
        return self if self.qualified_stage in (None, stage) else replace(self, qualifier="", step=LAST)


# module_0008.jit_f.before_optimizations.txt, module_0008.jit_f/module.mlir
XLA = re.compile(r"((?:.*[/!])?(?:\d+\.)?module_\d{4,}\.[^./!]+)(?:\.([^/!]+)|/module\.mlir)")
# cpu_after_optimizations.txt, add_kernel_module.ir-with-opt.ll, 3.ptx
XLA_LAST = re.compile(r"(?:after_optimizations\.txt|ir-with-opt\.ll|\.?(?:ptx|cubin|hsaco))$")
# net.7.stream.mlir
IREE_PHASE = re.compile(rf"(.*)\.\d+\.({'|'.join(IREE_PHASES)})\.mlir(?:![^/]*)?")
# configured_module_main_dispatch_0.mlir, module_net_linked_rocm_hsaco_fb.optimized.ll
IREE_EXECUTABLE = re.compile(r"(?:configured_)?module_[^.]*(?:_dispatch_\d|_linked|_encoding_\d)[^.]*\.(.*)")
IREE_STEPS = {"codegen.ll": 0, "codegen.bc": 0, "linked.ll": 1, "linked.bc": 1}
# What --save-temps adds to the name of a source or of a linked output: k-hip-amdgcn-amd-amdhsa-gfx942.bc,
# k.hip-hip-amdgpu9.42-amd-amdhsa.hipfb, k-host-x86_64-pc-linux-gnu.bc, app.amdgcn.gfx942.img
CLANG_TEMPORARY = re.compile(
    r"-(hip|cuda|openmp|host)-(?:amdgcn|amdgpu[\w.]*+|nvptx64|spirv64|x86_64|aarch64|powerpc64le)-"
    r"|\.(?:amdgcn|amdgpu[\d.as]*?|nvptx64)\.(?:gfx|sm_)[^.]++\.img\b"
)
# What some of those names keep of the source's or the output's own: k.hip, a.out
CLANG_INPUT_ENDING = re.compile(r"\.(?:hip|cu|c|cc|cpp|cxx|o|so|out)$")
# The IR at a step of link-time optimisation, after the number of its partition: .img.0.4.opt.bc
LTO_STEP = re.compile(r"\.\d+\.(\d)\.([a-z]+)\.bc$")
# An object, or the new driver's package of those for all targets, whose name has no processor: -amdhsa.out
CLANG_OBJECT = re.compile(r"\.o$|-(?:amdhsa|cuda|gnu|msvc)\.out$")
# triton_poi_fused_add_3.ttgir
INDUCTOR_KERNEL = re.compile(r"triton_(?:poi|red|per|spl|tem|for|unk)_\w+\.\w+")
# The ending, with the target that nvcc --keep puts before it: .sm_90.cubin, .ll.gz, or CMake's .hip.o
ENDING = re.compile(r"\.(?:hip|cu|cc|cpp|cxx)\.o$|(?:[.-](?:gfx|sm_|compute_)\w+)?\.\w+(?:\.gz|\.zst)?$")


def place_of(origin: str) -> Place:
    """Return what the path of a file says about it, by the naming rules of XLA, IREE, clang and Triton."""
    start = max(origin.rfind("/"), origin.rfind("!")) + 1
    folder, name = origin[:start], origin[start:]
    if "module_" in origin and (xla := XLA.fullmatch(origin)):
        return _xla(origin, xla[1], xla[2])
    if ".mlir" in origin and (phase := IREE_PHASE.fullmatch(origin)):
        return Place("iree-phases", phase[1], phase=phase[2], repeat=True)
    if executable := IREE_EXECUTABLE.fullmatch(name):
        return _iree(folder, name, executable[1])
    if temporary := CLANG_TEMPORARY.search(name):
        compilation = folder + CLANG_INPUT_ENDING.sub("", name[: temporary.start()])
        return _clang(compilation, name, is_host=temporary[1] == "host")
    if origin.endswith(".debug/output_code.py"):  # Inductor's cache holds the module again, as <hash>.py
        return Place("", posixpath.dirname(origin).removesuffix(".debug"), repeat=True)
    qualifier, step = ("source", 0) if name.endswith(".source") else ("", LAST)
    stem = counted_stem if INDUCTOR_KERNEL.fullmatch(name) else None
    return Place(
        "", folder + ENDING.sub("", name), qualifier, step, repeat=name.endswith(".fatbin"), stem=stem
    )


def _clang(compilation: str, name: str, is_host: bool) -> Place:
    """Return the place of a --save-temps file.

    The driver copies code from file to file, so any may repeat another.
    """
    place = Place("", compilation, repeat=True, is_host=is_host)
    if name.endswith(".tmp.bc"):
        return replace(place, qualifier="unlinked", step=0)
    if step := LTO_STEP.search(name):
        return replace(place, qualifier=f"lto-{step[2]}", step=LAST + 1 + int(step[1]))
    if CLANG_OBJECT.search(name):  # it holds bitcode if the link optimises
        return replace(place, qualifier="unlinked", step=0, qualified_stage="isa")
    return place


def _xla(origin: str, module: str, rest: str | None) -> Place:
    if rest is None or XLA_LAST.search(rest):
        return Place("xla", module, stem=_emitted_stem)
    if rest == "before_optimizations.txt":
        return Place("xla", module, "before-optimizations", -1)
    if rest.endswith("ir-no-opt.ll"):
        return Place("xla", module, "no-opt", 0, stem=_emitted_stem)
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
