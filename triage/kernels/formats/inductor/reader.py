"""Reads the kernels of an Inductor module, and its launch code."""

import re
from collections.abc import Callable, Hashable
from functools import cached_property

from triage.containers.member import Member
from triage.kernels.canonical import exports
from triage.kernels.canonical.brackets import Unclosed
from triage.kernels.canonical.graph import digest
from triage.kernels.canonical.launches import Ranks
from triage.kernels.formats.inductor import source
from triage.kernels.formats.inductor.source import CPP, PYTHON, Language
from triage.kernels.formats.triton import triton_target
from triage.kernels.naming.ordinals import counted_stem
from triage.kernels.reader import Context
from triage.model.document import unreadable_gap
from triage.model.kernel import Kernel, Part, Snapshot, Stage

# V0101 12:00:00.000000 7 torch/_inductor/graph.py:2345] [0/0] [__output_code] import torch
LOGGED = re.compile(r"^.{0,300}?\[__output_code\] ?(.*)", re.MULTILINE)
# "Output code:" and "Output code written to: /tmp/x.py", around each module in a log
LOG_NOTE = re.compile(r"^Output (?:wrapper |kernel )?code(?::| written to:).*", re.MULTILINE)
# triton_poi_fused_0 = async_compile.triton('triton_poi_fused_0', '''source''', device_str='cuda')
KERNEL = re.compile(r"""(\w++) = async_compile\.(\w++)\((.{0,20000}?)r?('''|\"\"\")""")
# 'triton_poi_fused_0', the kernel's name inside its own source
ENTRY_NAME = re.compile(r"""^['"](\w++)['"], """)
# Where and how a kernel is cached, and a hash of the Triton install: 'backend_hash': '9F4B...',
CACHE_SETTING = re.compile(
    r"(?:, )?'(?:backend_hash|force_disable_caches|autotune_(?:local|remote)_cache|store_cubin)': '?\w++'?"
)
# The start of each entry of triton_meta={...} and inductor_meta={...}
META_LINE = re.compile(r"^ ++(?:triton|inductor)_meta=.*", re.MULTILINE)
# The entries that say how the launcher makes a grid, other than the usual one: 'fixed_grid': [4, 1, 1]
GRID_SETTING = re.compile(
    r"^ *+(?:\w++=\{)?('(?:\w{0,40}grid|extra_launcher)\w*+': (?!'Grid1D').*)", re.MULTILINE
)
# #include "/tmp/torchinductor_me/pi/cpicxud.h", whose name is a hash of its content
CACHED_HEADER = re.compile(r'(?<=#include ")[^"\n]*/(?=c[a-z2-7]{20,}\.h")')
# RECORD_FUNCTION("graph_3_cpp_fused_add_0"
GRAPH_NUMBER = re.compile(r'(?<=RECORD_FUNCTION\(")graph_\d+_')
# DeviceProperties(type='hip', index=0, multi_processor_count=304, cc='gfx942'
DEVICE = re.compile(r"DeviceProperties\(type='(\w++)'[^)\n]{0,200}?cc='?([\w:+-]*+)")
# What only benchmarks the module.
BENCHMARK = re.compile(r"def (?:get_args|benchmark_compiled_module)\(|if __name__ ==")
# A docstring that holds the kernels again, with the code that tunes them.
AUTOTUNING = re.compile(r'\A\s*+(?:#.*\n)?r?"""\nCompile-time auto-tuning block:.*\n([\s\S]*?\n)"""')
# cpp_wrapper_src = (
CPP_WRAPPER = re.compile(r"cpp_wrapper\w*_src = ")
# extern "C"  void  cpp_fused_tanh_1(float* in_out_ptr0) {
CPP_KERNEL = re.compile(r'^extern "C" ++void ++(\w++)\([^()]*+\)\s*+\{', re.MULTILINE)
CPP_COMMENT = re.compile(r"^ *+//.*\n", re.MULTILINE)
WORD = re.compile(r"\w++")
# def call(args):
CALL = re.compile(r"^ *+def call\(|^call = ", re.MULTILINE)
RETURN = re.compile(r"^ ++return\b|^call = ", re.MULTILINE)
# A tensor that is set once the module is loaded: _tensor_constant0 = None  # device(type='cpu') torch.float32
CONSTANT = re.compile(r"^(\w++) = None ++# device\(", re.MULTILINE)
OMISSION = "Inductor's dump leaves out the values of the constant {}; pass the tensor as an argument"


class SourceStage(Stage):
    """The "inductor" stage: the Python or C++ source of a kernel, or of the launch code."""

    name = "inductor"
    numbered = source.NUMBERED

    def __init__(self, make: Callable[[], str], language: Language, omission: str | None = None) -> None:
        self._make = make
        self._omission = omission
        self._language = language

    @cached_property
    def _text(self) -> str:
        return self._make()

    @cached_property
    def _fingerprint(self) -> int:
        return digest(source.with_anonymous_locals(self._text, self._language))

    def fingerprint(self) -> int:
        """Return a hash of the source, in which comments and the names of locals do not count."""
        return self._fingerprint

    def omission(self) -> str | None:
        """Name a constant tensor whose values the dump leaves out, if there is one."""
        return self._omission

    def grid_settings(self) -> list[str]:
        """Return the entries of the kernel's metadata that say how its grid is made."""
        lines = (_one_entry_a_line(line) for line in META_LINE.finditer(self._text))
        return [entry.rstrip(",}") for line in lines for entry in GRID_SETTING.findall(line)]

    def parts(self) -> list[Part]:
        """Return the source, with names such as tmp12 renumbered and a line for each metadata entry."""
        text = META_LINE.sub(_one_entry_a_line, source.with_counted_names(self._text, self._language))
        return [Part("body", "", text)]


def _one_entry_a_line(line: re.Match[str]) -> str:
    start, brace, rest = line[0].partition("{")
    try:
        return (
            start + brace + ",\n        ".join(source.PYTHON_BRACKETS.split(rest)) + "," * rest.endswith(",")
        )
    except Unclosed:
        return line[0]


def read(member: Member, context: Context) -> Snapshot:
    """Return the kernels and the launch code of every module in a file or a log."""
    text = member.text()
    logged = "[__output_code]" in member.head
    modules = LOG_NOTE.split("\n".join(LOGGED.findall(text)) + "\n") if logged else [text]
    return exports.combined(
        _read_module(context.without_roots(each), member.origin) for each in modules if each.strip()
    )


def _read_module(text: str, origin: str) -> Snapshot:
    kernels: list[Kernel] = []
    launch = []
    try:
        for statement in source.statements(AUTOTUNING.sub(_kernels_only, text, count=1)):
            if head := KERNEL.match(statement):
                kernels.append(_compiled_kernel(head, origin))
            elif CPP_WRAPPER.match(statement):
                launch.append(_without_cpp_kernels(statement, origin, kernels))
            elif not BENCHMARK.match(statement):
                launch.append(statement)
    except Unclosed:
        launch = []
    code = "".join(launch)
    call = CALL.search(code)
    if not call or not RETURN.search(code, call.start()):
        gap = unreadable_gap(origin, "truncated: the module ends before its launch code does")
        return Snapshot(kernels=kernels, gaps=[gap])
    constant = CONSTANT.search(code)
    omission = constant and OMISSION.format(constant[1][:200])
    stage = SourceStage(lambda: _launch_text(code, kernels), PYTHON, omission)
    unit = Kernel(symbol="call", name="call", target=None, origin=origin, stages=(stage,))
    # A graph of library calls alone is still worth comparing.
    return Snapshot(kernels=kernels, outside=[unit]) if kernels else Snapshot(kernels=[unit])


def _kernels_only(block: re.Match[str]) -> str:
    """Return the Triton kernels of the autotuning block if the wrapper is C++, which does not repeat them."""
    if "cpp_wrapper_src = " not in block.string:
        return ""
    return "".join(statement for statement in source.statements(block[1]) if KERNEL.match(statement))


def _without_cpp_kernels(statement: str, origin: str, kernels: list[Kernel]) -> str:
    """Return a C++ wrapper without the kernels that it defines, and add those to `kernels`."""
    pieces, at = [], 0
    while head := CPP_KERNEL.search(statement, at):
        pieces.append(statement[at : head.start()])
        at = source.CPP_BRACKETS.end(statement, head.end() - 1)
        kernels.append(_kernel([head[1]], "", statement[head.start() : at], CPP, origin))
    return CPP_COMMENT.sub("", "".join([*pieces, statement[at:]]))


def _compiled_kernel(head: re.Match[str], origin: str) -> Kernel:
    symbol, compiler, before, quotes = head.groups()
    code, _, after = head.string[head.end() :].rpartition(quotes)
    call = source.without_comments(f"async_compile.{compiler}({before}...{after}", PYTHON) + "\n"
    return _kernel([symbol, *ENTRY_NAME.findall(before)], call, code, source.language_of(code), origin)


def _kernel(names: list[str], call: str, code: str, language: Language, origin: str) -> Kernel:
    """Return a kernel. `names` holds its symbol, and then any other name that its source gives it."""

    def text() -> str:
        whole = call + source.without_comments(code, language)
        for noise in (CACHE_SETTING, CACHED_HEADER, GRAPH_NUMBER):
            whole = noise.sub("", whole)
        for name in dict.fromkeys(names):
            whole = re.sub(rf"{name}\b(?<!\w{name})", "KERNEL", whole)  # a literal start is sought quickly
        return whole

    name, stages = names[0], (SourceStage(text, language),)
    return Kernel(name, name, _target(code), origin, stages=stages, stem=counted_stem(name))


def _target(code: str) -> str | None:
    device = DEVICE.search(code)
    if not device or not device[2]:
        return None
    return triton_target(device[2]) if device[1] == "cuda" else device[2]


def _launch_text(code: str, kernels: list[Kernel]) -> str:
    groups: dict[Hashable, tuple[str, Stage]] = {
        kernel.symbol: (kernel.stem or kernel.symbol, kernel.stages[0]) for kernel in kernels
    }
    ranks = Ranks(groups)

    def rename(word: re.Match[str]) -> str:
        name = word[0].removeprefix("call_")  # how a C++ wrapper launches a Triton kernel
        return groups[name][0] + ranks.suffix(name) if name in groups else word[0]

    # These leave no trace in Triton's compilation of a kernel, which gives the verdict where a dump has it.
    grids = sorted(
        f"# {stem}{ranks.suffix(symbol)} is launched with {setting}"
        for symbol, (stem, stage) in groups.items()
        if isinstance(stage, SourceStage)
        for setting in stage.grid_settings()
    )
    return "\n".join([WORD.sub(rename, source.without_comments(code, PYTHON)), *grids])
