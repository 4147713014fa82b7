"""Finds the pass and the kernel of an MLIR error in the notes and IR dumps that follow it."""

from triage.findings.parsing.form import Block
from triage.model.finding import Finding
from triage.text.regex import regex

# // -----// IR Dump After ConvertToHALPass Failed: iree-hal-conversion //----- //
DUMP_AFTER_FAILURE = r"// (?:-----// |\*\*\* )IR Dump After (?P<name>\S+) Failed\b.*"
_DUMP_AFTER_FAILURE = regex(DUMP_AFTER_FAILURE)
# Pipeline failed while executing [`ConvertWarpPipeline` on 'builtin.module' operation]
_PIPELINE = regex(r"Pipeline failed while executing (?=\[?`)")
_PASS_IN_PIPELINE = regex(r"`(?P<name>[\w:.-]+)` on '")
# on 'tt.func' operation: @softmax    on 'hal.executable' operation: @f_dispatch_0
_KERNEL_IN_PIPELINE = regex(r"on '(?:tt\.func|hal\.executable)' operation: @([\w$.]+)")
# m.mlir:2:8: error: text    loc("k.py":4:0): error: text
_DIAGNOSTIC = regex(
    r"(?:(?P<file>[^\s\"]+?):(?P<line>\d{1,9})(?::(?P<column>\d{1,9}))?: |loc\(.*?\): )?"
    r"(?P<severity>error|warning|note): (?P<message>.*)"
)
# What each enclosing pass adds as the failure travels outward.
_ENCLOSING = regex(
    r"failed to (?:translate|serialize|run (?:translation|configuration)|configure|link) .*(?:executable"
    r"|llvm::Module)"
    r"|conversion (?:from input dialects|to vm.module) failed|Failures have been detected while processing"
)
# A line of IR, of a quoted source or of a reproducer. "def k(p):" and "^" are Triton's quotation.
_IR = regex(r"[ \t\"#%!})^]|$|\{-#|// |def |(?:module|\w+\.[\w.]+) ")
# hal.executable.export public @f_dispatch_0    "llvm.func"() <{sym_name = "f_dispatch_0"}>
# tt.func public @k
_KERNEL = regex(
    r"(?:(?:hal\.executable\.export|tt\.func) public|llvm\.func|func\.func) @(?P<name>[\w$.]+)"
    r"|\"(?:hal\.executable\.export|llvm\.func|func\.func)\"\(.*?sym_name = \"(?P<quoted>[^\"]+)\""
)
_WHOLE_MODULE = regex(r"module\b|\"builtin\.module\"")
# ... for op: math.erf    'linalg.matmul' op ...    failed to legalize operation 'math.erf'
_OPERATION = regex(r"(?:for op: |^'|operation ')(\w+\.[\w.]+)")


class _Kernels:
    """Tracks the kernels in the IR that comes with an error, and which of them hold the failed operation."""

    def __init__(self, message: str) -> None:
        operation = _OPERATION.search(message)
        self._operation = operation and operation[1]
        self._lines: dict[str, str] = {}  # the line that first names each
        self._suspects: set[str] = set()
        self._in_pipeline: set[str] = set()  # those that a pass was running on
        self._current: str | None = None
        self._in_whole_module = False

    def read(self, text: str) -> None:
        if _PIPELINE.search(text):
            self._in_pipeline.update(_KERNEL_IN_PIPELINE.findall(text))
        if text[:1] not in ("", " ", "#"):
            self._in_whole_module = bool(_WHOLE_MODULE.match(text))
        if found := _KERNEL.search(text) if "func" in text or "export" in text else None:
            name = found["name"] or found["quoted"]
            # A dump of IREE's whole module lists every dispatch, wherever the error is.
            is_dispatch = ("dispatch" in name or "export" in found[0]) and not self._in_whole_module
            self._current = name if is_dispatch or found[0].startswith("tt.") else None
            if self._current:
                self._lines.setdefault(name, text)
        elif self._current and self._operation and self._operation in text:
            self._suspects.add(self._current)

    def at_fault(self) -> tuple[str, str] | None:
        """Return the kernel's name and the line that names it, unless several are possible."""
        for names in (list(self._suspects), list(self._lines), list(self._in_pipeline)):
            if len(names) == 1:
                return names[0], self._lines.get(names[0], "")
        return None


def _failed_pass(text: str) -> str | None:
    if dump := _DUMP_AFTER_FAILURE.search(text):
        return dump["name"]
    passes = _PASS_IN_PIPELINE.findall(text) if _PIPELINE.search(text) else []
    return passes[-1] if passes else None


def add_pass_and_kernel(block: Block, finding: Finding) -> None:
    """Name the error's pass and kernel, and take the errors with which enclosing passes repeat it."""
    kernels = _Kernels(finding.message)
    for text in block.lines:
        kernels.read(text)
        finding.failed_pass = finding.failed_pass or _failed_pass(text)
    quoted_lines = 0
    for line in block.after():
        text = line.text
        diagnostic = _DIAGNOSTIC.match(text)
        if diagnostic and diagnostic["severity"] != "note":
            if not _ENCLOSING.match(diagnostic["message"]):
                break
            block.take(line)
            if not finding.file and diagnostic["file"] not in (None, "<unknown>"):
                finding.file, finding.line = diagnostic["file"], int(diagnostic["line"]) or None
                finding.column = int(diagnostic["column"] or 0) or None
        elif name := _failed_pass(text):
            block.take(line, show=not finding.failed_pass)
            finding.failed_pass = finding.failed_pass or name
        elif not (diagnostic or quoted_lines or _IR.match(text)):
            break
        quoted_lines = int(bool(diagnostic))
        kernels.read(text)
    if kernel := kernels.at_fault():
        finding.kernel = kernel[0]
        block.lines += filter(None, [kernel[1]])
