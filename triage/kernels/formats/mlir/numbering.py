"""Numbers the values and blocks of one MLIR operation, and indents it."""

import re
from collections.abc import Iterable

from triage.kernels.canonical.brackets import STRING
from triage.kernels.canonical.value_numbers import ValueNumbers

# %12, ^bb3
NUMBERED = re.compile(r"%\d+|\^bb\d+")
TOKEN = re.compile(rf"{STRING}|%[\w$.-]++|\^[\w$.-]++|\{{|\}}")
# The start of a line that defines values: "%a, %b:2 =" or "^bb1(%a: f32, %b: f32):"
RESULTS = re.compile(r"(?:(?>%[\w$.-]++(?::\d++)?,? ?))++=|\^[\w$.-]++(?:\(.*\))?:")
# What follows a region's argument in a header: "%i = %c0", "%arg0: f32", "%i, %j) in (4, 4)"
ARGUMENT = re.compile(r" ?=(?!>)|:|(?:, ?%[\w$.-]++){0,16}\) ?(?:in\b|=(?!>))")
MAX_INDENT = 40


class _Numbering:
    def __init__(self) -> None:
        self.values = ValueNumbers("%")
        self.blocks = ValueNumbers("^bb", first=1)
        # Even levels are regions. The odd level above a region holds the arguments named in its header,
        # which all the regions of that operation see.
        self.level = 0
        self.results_end = 0
        self.opens = False
        self.at_entry = False

    def line(self, line: str) -> str:
        results = RESULTS.match(line)
        self.results_end = results.end() if results else 0
        self.at_entry, self.opens = self.opens, line.endswith("{")
        indent = self.level // 2 - line.startswith(("}", "^"))
        text = TOKEN.sub(self._token, line)
        self.values.leave(self.level)
        return "  " * min(indent, MAX_INDENT) + text

    def _token(self, match: re.Match[str]) -> str:
        token = match[0]
        if token[0] == "%":
            if match.start() < self.results_end:
                return self.values.define(token, self.level)
            if not self.values.known(token) and ARGUMENT.match(match.string, match.end()):
                return self.values.define(token, self.level + self.opens)
            return self.values.use(token)
        if token[0] == "^":
            # Nothing can branch to an entry block, so it needs no number of its own.
            return "^bb0" if self.at_entry and match.start() == 0 else self.blocks.use(token)
        if token == "{":
            self.level += 2
        elif token == "}" and self.level:
            self.level -= 2
            self.values.leave(self.level + 1)
        return token


def numbered(lines: Iterable[str]) -> list[str]:
    """Return an operation's lines, indented, with its values and blocks numbered in order of appearance."""
    return list(map(_Numbering().line, lines))
