"""Finds where one MLIR statement ends. MLIR ignores line breaks, so the next can begin on the same line."""

import re

from triage.kernels.canonical.brackets import STRING, Brackets, skip

BRACKETS = Brackets(rf"{STRING}|//.*", '"/')
# White space, comments, and the label of a module's only block.
BLANK = re.compile(r"(?:(?>\s++|//.*|\^bb0:))*+")
# A line that starts an operation or an alias, where any other continues the one above.
NEXT_STATEMENT = re.compile(r'%|\}|\{-#|[#!][\w$.-]++\s*+=|"?\w++\.\w|(?:module|func)\b|\Z')
# Outside all other brackets: the start of a statement (func.func, "func.func"(, module, %0 =, #map =),
# or else a string, a comment, an arrow or an angle bracket.
MIDLINE_TOKEN = re.compile(
    r"(?P<start>(?<![^\s)\]}>])"
    r'(?:[a-z_]\w*+\.[a-z_]|"[a-z_]\w*+\.[\w.]++"(?=\()|module\b|[#!][\w$.-]++\s*+=|%[\w$.:-]++\s*+=))'
    rf"|{STRING}|//.*|->|[<>]",
    re.IGNORECASE,
)
# What a statement cannot end with, as in `%0 = arith.constant` and `llvm.intr.dbg.value #x = %0`
OPEN_ENDS = ("=", ":", ",", "->")


def statement_end(text: str, start: int, is_first_word: bool = True) -> int:
    """Return the end of the statement that goes on at `start`. Raises Unclosed if the text is cut.

    `is_first_word` is false where `start` lies after the statement's first word, as after a module's body.
    """
    at, angles = start, 0
    while True:
        stop = BRACKETS.find(text, at, "\n([{")
        for token in MIDLINE_TOKEN.finditer(text, at, stop + 1):
            angles = max(0, angles + (token[0] == "<") - (token[0] == ">"))
            if token["start"] and not angles and (token.start() > start or not is_first_word):
                before = text[max(start, token.start() - 40) : token.start()].rstrip()
                if not before.endswith(OPEN_ENDS):
                    return token.start()
        if text.startswith("{-#", stop) and stop > start:
            return stop
        if text.startswith(("(", "[", "{"), stop):
            at = BRACKETS.end(text, stop)
            continue
        at = skip(BLANK, text, stop)
        if not text.startswith("\n", stop) or NEXT_STATEMENT.match(text, at):
            return stop
