"""Reads the diagnostics of gcc, clang, hipcc and LLVM, and any others in the form file:line:column."""

from triage.findings.parsing import nodiscard
from triage.findings.parsing.form import Block, Match, NotThisForm, form, severity_of
from triage.findings.parsing.mlir_failures import add_pass_and_kernel
from triage.findings.parsing.snippets import show_instantiation, take_notes, take_source
from triage.findings.parsing.stacks import folded_stack, name_llvm_pass, take_llvm_dump
from triage.findings.paths import path_start
from triage.model.finding import Finding
from triage.text.regex import regex

_SEVERITY = r"(?P<severity>warning|(?:fatal |internal compiler )?error|sorry, unimplemented)"
_TRIGGERS = ("rror:", "rning:", "unimplemented:")

# [-Werror,-Wunused-value]   [-Werror=format=]   [-fpermissive]   [bugprone-use-after-move]
_FLAG = regex(r" \[(-[WfR][^\s\[\]]+|[a-z]+(?:-[\w.]+)+(?:,[\w.-]+)*)\]$")
# kernel.hip, /usr/include/c++/12/vector, <inline asm>; not a time of day, a host or a URL
_FILE = regex(
    r"(?!//)(?:.*\.[A-Za-z][\w+]{0,9}|.*[/\\][^/\\]*[A-Za-z_][^/\\]*|<.+>|-|\w*[Mm]akefile|\w+_\w+)$"
)
_SURELY_SOURCE = regex(
    r"\.(?:[cSs]|cc|cpp|cxx|cu|hip|h|hpp|cl|ll|bc|asm|[fF]90)$|^<[\w -]+>$|^\{standard input\}$"
)
# :5:3   :5:3:{5:3-5:9}   and clang-cl's (5,3)
_POSITION = regex(r"[:(](?P<line>\d{1,9})(?:[:,](?P<column>\d{1,9}))?(?::\{[\d:{}-]+\})?(?:\) ?)?$")
_FROM_GOLD = regex(r"undefined reference to ")
_HOST = regex(r"\.(?:com|org|net|io|local|internal)$")
_MAKEFILE = regex(r"(?:[Mm]akefile(?:\.\w+)?|\.mk|\.make|\.am|\.ac)$")
# 2 warnings and 1 error generated when compiling for gfx90a.
_TOTALS = r"(?P<first>\d{1,9}) (?:warning|error)s?(?: and (?P<second>\d{1,9}) errors?)? generated"
_TOTALS_LINE = regex(_TOTALS)
# What a driver says when the program that it ran has failed, and has said why.
_CONSEQUENCE = regex(
    r"(?:[\w -]+ command failed (?:with exit code|due to signal)|unable to execute command: (?!Killed|Exec)"
    r"|too many errors emitted|ld returned \d+ exit status|'[\w.-]+' failed$|.* returned \d+ exit status)"
)
# LLVM's back ends often have no source location to give.
_BACK_END = regex(
    r"<unknown>:\d|error in backend|(?:local memory|stack (?:frame )?size|(?:addressable )?\w+ registers) "
    r"(?:\(\d+\) exceeds|limit)|ran out of registers|Illegal instruction detected|inline assembly requires"
    r"|couldn't allocate (?:input|output) reg|invalid (?:operand|instruction|target ID)|unknown target CPU"
    r"|cannot compile|unsupported (?:dynamic alloca|call|indirect call|initializer)|failed to meet occupancy"
    r"|linking module|Linking two modules|unable to open output file|loop not (?:unrolled|vectorized)"
)
# kern/conv.hip:6:0: in function conv_stage void (ptr): unsupported dynamic alloca
_BACK_END_PLACE = regex(r"(?P<file>[^\s:]+):(?P<line>\d{1,9}):\d+: (?P<message>.+)")
# llc-19: error: llc-19: bad.ll:1:33: error: use of undefined value '%b'
_RELAYED = regex(
    r"[\w.-]+: (?P<file>.{1,1000}?):(?P<line>\d{1,9}):(?P<column>\d{1,9}): error: (?P<message>.+)"
)
_NO_LOCATION = regex(r"<unknown>:0:0: ")


def _flag(option: str) -> str | None:
    flag = option.removeprefix("-Werror,").split(",")[0]
    return None if flag == "-Werror" else flag.replace("-Werror=", "-W")


def _is_source(file: str, line: str | None, column: str | None, capitalised: bool) -> bool:
    if not line or capitalised:  # so do many other programs print, and Python's warnings
        return bool(_SURELY_SOURCE.search(file))
    return bool(_FILE.match(file)) and bool(column or not _HOST.search(file))


def _is_counted(match: Match, block: Block) -> bool:
    starts_line = not match.string[: match.start()].strip()
    return starts_line and any(_TOTALS_LINE.search(line.text) for line in block.after(1))


def _read(block: Block, finding: Finding) -> None:
    if flag := _FLAG.search(finding.message) if finding.message.endswith("]") else None:
        finding.message, finding.flag = finding.message[: flag.start()], _flag(flag[1])
    if finding.message.startswith("error in backend") and (frames := take_llvm_dump(block)) is not None:
        finding.category, finding.stack = "crash", folded_stack(frames)
        name_llvm_pass(finding, block.lines)
    take_source(block, finding)
    take_notes(block)
    if finding.producer == "mlir" and finding.severity == "error":
        add_pass_and_kernel(block, finding)
    nodiscard.classify(finding, block.lines)
    if finding.file and not finding.file.endswith((".cpp", ".cc", ".c", ".hip", ".cu")):
        show_instantiation(block)
    block.add(finding)


@form(
    # MSBuild puts a space, or a code of its own, before the last colon.
    rf": (?:{_SEVERITY}|(?P<assembler>Error|Warning|Fatal error))(?: | G[0-9A-F]{{8}})?: (?P<message>.+)",
    *_TRIGGERS,
    " error ",
    " warning ",
)
def located(match: Match, block: Block) -> None:
    """Read a diagnostic that starts with a file's name.

    src/blur.hip:5:3: warning: unused variable 'spare' [-Wunused-variable]
    """
    head = match.string[: match.start()]
    position = _POSITION.search(head, max(0, len(head) - 80))
    line, column = (position["line"], position["column"]) if position else (None, None)
    head = head[: position.start()] if position else head
    start = path_start(head)
    file = head[start:]
    if not _is_source(file, line, column, bool(match["assembler"])) or _FROM_GOLD.match(match["message"]):
        raise NotThisForm
    block.starts_at(start)
    word = match["severity"] or match["assembler"]
    finding = block.finding("compiler", severity_of(word), match["message"], file, line, column)
    if file == "<unknown>":
        finding.file = None
    if not column and _MAKEFILE.search(file):
        finding.category, finding.producer = "build-system", "make"
    elif (file.endswith((".mlir", ".ttir", ".ttgir", ".source", ".py")) and column) or (
        file,
        line,
        column,
    ) == ("<unknown>", "0", None):
        finding.producer = "mlir"
    if word.startswith("internal"):
        finding.category, finding.message = "crash", f"{word}: {finding.message}"
    _read(block, finding)


@form(
    r"(?<![\w.+-])(?:[\w.-]{1,40}-)?(?:(?:amd)?clang(?:\+\+|-cl|-offload-\w+|-linker-wrapper)?"
    r"|hipcc|g?cc|[gc]\+\+"
    r"|cc1(?:plus)?|lto1|lto-wrapper|collect2|llc|opt|llvm-(?:link|mc|as|ar)|icp?x|gfortran)"
    r"(?:-[\d.]+)?(?:\.exe)?"
    rf": {_SEVERITY}: (?P<message>.+)",
    having=("clang", "cc", "++", "lto", "collect2", "llc", "opt:", "opt-", "llvm-", "icx", "icpx", "fortran"),
)
def from_driver(match: Match, block: Block) -> None:
    """Read a diagnostic that starts with the name of a compiler or one of its tools.

    clang++-19: error: invalid target ID 'gfx9000'
    """
    message = match["message"]
    if _CONSEQUENCE.match(message):
        block.report_consequence("linker" if "link" in message or "ld " in message else "compiler", message)
    elif inner := _RELAYED.match(message):
        _read(block, block.finding("compiler", "error", *inner.group("message", "file", "line", "column")))
    else:
        _read(block, block.finding("compiler", severity_of(match["severity"]), message))


@form(rf"(?<![a-z-])(?:{_SEVERITY}): (?P<message>.+)", *_TRIGGERS)
def unlocated(match: Match, block: Block) -> None:
    """Read a diagnostic with nothing before its severity.

    error: <unknown>:0:0: local memory (81920) exceeds limit (65536) in 'conv_stage'
    """
    message = match["message"]
    flag = _FLAG.search(message)
    # pip, git and many others print "error:" too, so it takes another sign that a compiler did.
    known = (flag and flag[1].startswith("-")) or _BACK_END.match(message)
    place = _BACK_END_PLACE.match(message) if not match.string[: match.start()].endswith(": ") else None
    if _CONSEQUENCE.match(message) or not (known or place or _is_counted(match, block)):
        raise NotThisForm
    finding = block.finding("compiler", severity_of(match["severity"]), _NO_LOCATION.sub("", message))
    if place and place["file"] != "<unknown>":
        finding.file, finding.line, finding.message = place["file"], int(place["line"]), place["message"]
    _read(block, finding)


@form(r"'[\w:+.-]+' is not a recognized processor for this target.*", "ognized proc")
def unknown_processor(match: Match, block: Block) -> None:
    """Read LLVM's warning that it does not know the target.

    'gfx9999' is not a recognized processor for this target (ignoring processor)
    """
    block.report("compiler", "warning", match[0])


@form(rf"(?<!\d){_TOTALS} when compiling for (?P<target>[\w:+-]+)", "when compiling")
def totals(match: Match, block: Block) -> None:
    """Read clang's totals, which name the target of the diagnostics before them.

    2 warnings generated when compiling for gfx90a.
    """
    recent = block.collector.recent(block.line.writer_id)
    for _ in range(min(len(recent), int(match["first"]) + int(match["second"] or 0))):
        finding = recent.pop()
        if finding.category in ("compiler", "nodiscard") and match["target"] not in finding.targets:
            finding.targets.append(match["target"])
