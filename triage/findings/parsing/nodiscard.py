"""Recognises a dropped result in every compiler's wording, and finds the call that was dropped."""

from triage.model.finding import Finding
from triage.text.regex import regex

_WORDINGS = regex(
    r"ignoring (?:return(?:ed)? value|temporary (?:created by a constructor|of type))"  # gcc, clang, nvcc
    r"|result of call is not used|(?:constructor used to create|type of) discarded object"  # nvcc
    r"|discarding return value|[Rr]eturn value ignored"  # MSVC C4834, C4858, C6031
)
_QUOTED = "['\u2018`]([^'\u2019]+)['\u2019]"
# ignoring return value of type 'hipError_t' declared with
_TYPE = regex(rf"(?:value|temporary) of type {_QUOTED}")
# ignoring return value of 'bool reserve(unsigned int)', declared with    note: in call to 'Lease borrow()'
_DECLARATION = regex(rf"(?:ignoring return value of|note: in call to|[Rr]eturn value ignored:) {_QUOTED}")
# Pool<int>::trim in "int Pool<int>::trim(int) const"
_DECLARED_NAME = regex(
    r"(?<![\w{])((?:[\w{}]++(?:<[^()]{0,200}>)?::)*(?:operator ?(?:\(\)|[^(]{1,20})|~?\w+))(?:\(|$)"
)
# pool.get()->trim<2>(
_CALL = regex(r"(?<![\w:])((?:\w+::)*[A-Za-z_]\w*+)\s*+(?:<[^();]{0,200}>\s*)?[({]")
_NOT_CALLS = {"if", "for", "while", "switch", "else", "do", "try", "sizeof", "decltype", "static_cast"}
# hipFree, cudaMemcpy; not hipblasCreate
_RUNTIME_CALL = regex(r"(hip|cuda)[A-Z]")
# <scratch space>:46:1: note: expanded from here
_EXPANSION = regex(r"note: expanded from")


def _calls(code: str) -> list[tuple[int, str]]:
    return [(found.start(), found[1]) for found in _CALL.finditer(code) if found[1] not in _NOT_CALLS]


def _statement(code: str, column: int) -> tuple[int, int]:
    """Return the start and the end of the statement that a column is in."""
    end = code.find(";", column)
    return max(code.rfind(";", 0, column), code.rfind("{ ", 0, column)) + 1, len(code) if end < 0 else end


def _outermost(calls: list[tuple[int, str]], code: str) -> list[tuple[int, str]]:
    return [(at, name) for at, name in calls if code.count("(", 0, at) <= code.count(")", 0, at)]


def called_at(code: str, column: int) -> str | None:
    """Return the function called at a column.

    clang points at the expression's start, nvcc and MSVC also at its parenthesis.
    """
    start, end = _statement(code, column)
    if code[column : column + 1].isidentifier():
        rest = code[column : min(end, column + 500)]
        chain = _outermost(_calls(rest), rest)
        chained = [name for at, name in chain[1:] if rest[:at].rstrip().endswith((".", "->"))]
        return chained[-1] if chained else chain[0][1] if chain else None
    before = _calls(code[max(start, column - 500) : column + 1])
    return before[-1][1] if before else None


def _pointed_call(code: str, marker: str) -> str | None:
    column = marker.find("^")
    if column < 0:
        return None
    # A name pasted together by a macro stands alone on its line.
    return code.strip() if code.strip().isidentifier() else called_at(code, column)


def _from_declaration(finding: Finding, declaration: str) -> None:
    name = _DECLARED_NAME.search(declaration[:600])
    if name:
        finding.callee = name[1]
        result = declaration[: name.start()].removeprefix("static ").removeprefix("virtual ")
        finding.dropped_type = finding.dropped_type or result.removeprefix("constexpr ").strip() or None


def _from_source(finding: Finding, lines: list[str]) -> None:
    """Name the callee from the quoted source, preferring the deepest macro expansion that shows a call."""
    for at, text in enumerate(lines[:-2]):
        if at == 0 or _EXPANSION.search(text):
            finding.callee = _pointed_call(lines[at + 1], lines[at + 2]) or finding.callee


def classify(finding: Finding, lines: list[str]) -> None:
    """Mark a compiler's finding as nodiscard, if it is. `lines` are those of its diagnostic."""
    has_no_effect = finding.message.endswith(("pure attribute", "const attribute"))  # another warning
    if has_no_effect or not _WORDINGS.match(finding.message):
        return
    finding.category = "nodiscard"
    if dropped := _TYPE.search(finding.message):
        finding.dropped_type = dropped[1]
    if declaration := next(filter(None, map(_DECLARATION.search, lines[:12])), None):
        _from_declaration(finding, declaration[1])
    else:
        _from_source(finding, lines[:40])
    if not finding.dropped_type and (runtime := _RUNTIME_CALL.match(finding.callee or "")):
        finding.dropped_type = f"{runtime[1]}Error_t"
