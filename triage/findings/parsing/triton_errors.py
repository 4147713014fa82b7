"""Locates Triton's CompilationError, which quotes the kernel but does not name its file."""

from collections.abc import Sequence

from triage.findings.parsing.stacks import Frame
from triage.findings.parsing.tracebacks import first_user_frame
from triage.model.finding import Finding
from triage.text.regex import regex

# triton.compiler.errors.CompilationError: at 4:20:
_POSITION = regex(
    r"(?:CompilationError|CompileTimeAssertionFailure|UnsupportedLanguageConstruct): at (\d+):\d+:"
)
_DEFINITION = regex(r"(?:.*:\d+:)?\s*def (\w+)\(")
_CARET = regex(r" *\^+$")


def place_in_kernel(finding: Finding, lines: Sequence[str], frames: Sequence[Frame]) -> None:
    """Name the kernel and its line, and move the finding out of Triton's own files, if it is such an error.

    In a chain, the first error is that of the innermost kernel.
    """
    if not _POSITION.search(finding.message):
        return
    for start, text in enumerate(lines):
        if position := _POSITION.search(text):
            quoted = lines[start:]
            end = next((at for at, each in enumerate(quoted) if _CARET.match(each)), 0)
            names = [found[1] for found in map(_DEFINITION.match, quoted[:end]) if found]
            finding.kernel = names[0] if names else None
            finding.source = quoted[end - 1].strip()[:300] if end > 1 else None
            kernel = f"kernel {finding.kernel}" if names else "the kernel"
            finding.hint = f"See line {position[1]} of {kernel}, counting from its `def`"
            break
    if launch := first_user_frame(frames):
        finding.file, finding.line = launch.file, int(launch.line or 0) or None
        finding.hint = finding.hint and f"{finding.hint}; the place above is its launch"
