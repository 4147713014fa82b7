"""An assembly file with the text of its includes in place. Macros and conditionals are left as written."""

import re
from collections import Counter
from functools import cached_property

from triage.containers import limits
from triage.containers.member import Member
from triage.kernels.canonical.brackets import STRING
from triage.kernels.formats.amdasm.module import BLOCK_COMMENT, NAME, PREPROCESSOR, tidy
from triage.kernels.includes import Includes
from triage.model.errors import Unreadable

LABELS = rf"(?:(?>(?:{NAME}|\d++):[ \t]*+))*+"
# .include "macros.inc", table: .incbin "table.bin", 16, or #include "tiles.h"
INCLUDE = re.compile(
    rf"^([ \t]*+{LABELS})(\.include|\.incbin|#[ \t]*+include)\b[ \t]*+({STRING}|\S*+)(.*+)",
    re.MULTILINE | re.IGNORECASE,
)
# What only an assembler can expand: .macro step, .if TILE > 4, .rept 8, .include "macros.inc"
EXPANDED = re.compile(
    rf"^[ \t]*+(?:{LABELS}\.(?:macro|if\w*+|rept?|irpc?|include|incbin)\b(?!:)|{PREPROCESSOR.pattern})",
    re.MULTILINE | re.IGNORECASE,
)
PREPROCESSOR_LINE = re.compile(rf"^[ \t]*+{PREPROCESSOR.pattern}", re.MULTILINE)
# .ifndef TILE, but not the assembler's own symbols: .ifdef .amdgcn.gfx_generation_number
DEFINED_TEST = re.compile(r"\.if(?:n|not)?def[ \t]++(?!\.amdgcn\.|\.option\.)(\S++)", re.IGNORECASE)
# .set MACROS_INCLUDED, 1    or    MACROS_INCLUDED = 1, as the line after the test of an include guard
GUARD = re.compile(rf"\.if(?:n|not)def ({NAME})\n(?:\.(?:set|equ) \1 ?,|\1 ?=)")
WORD = re.compile(NAME)
MAX_DEPTH = 50
MAX_INCLUDES = 10_000


class Source:
    """An assembly file whose `text` has its includes in place and no block comments.

    An include that was not found becomes an `.error` in the text, and is listed in `missing`.
    """

    def __init__(self, member: Member, text: str, includes: Includes) -> None:
        self.missing: list[str] = []
        self._includes = includes
        self._count = self._size = 0
        self.text = self._with_includes(text, [member])

    def _with_includes(self, text: str, chain: list[Member]) -> str:
        """Return the text with its includes in place.

        `chain` ends with its file, after those that include it.
        """
        text = BLOCK_COMMENT.sub(r"\1", text) if "/*" in text else text
        self._count, self._size = self._count + 1, self._size + len(text)
        if len(chain) > MAX_DEPTH or self._count > MAX_INCLUDES or self._size > limits.TEXT_BYTES:
            raise Unreadable("its includes are too many, or nested too deeply")
        return INCLUDE.sub(lambda match: f"{match[1]}\n{self._included(match, chain)}\n", text)

    def _included(self, directive: re.Match[str], chain: list[Member]) -> str:
        name, kind = directive[3].strip('"<>'), directive[2].lower()
        found = self._includes.find(name, chain[-1], chain[0])
        if found is None or (kind == ".incbin" and tidy(directive[4])):
            self.missing.append(name)
            return f'.error "an included file was not found"\n.error {directive[3]} {directive[4]}'
        if kind == ".incbin":
            return "\n".join(f".byte {', '.join(map(str, row))}" for row in found.blob.chunks(32))
        # A file can include itself only under a guard, which makes the inner copy empty.
        is_cycle = any(found.origin == each.origin for each in chain)
        return "" if is_cycle else self._with_includes(found.text(), [*chain, found])

    @cached_property
    def statements(self) -> str:
        """Return the text without comments, blank lines and indentation."""
        lines = map(tidy, self.text.split("\n"))
        return "\n".join(line for line in lines if line and (line[0] != "#" or PREPROCESSOR.match(line)))

    @property
    def uses_preprocessor(self) -> bool:
        """Return whether it has lines for the C preprocessor."""
        return PREPROCESSOR_LINE.search(self.text) is not None

    @property
    def takes_symbols(self) -> bool:
        """Return whether it tests for a symbol that its build may define with -defsym.

        Include guards do not count.
        """
        if not DEFINED_TEST.search(self.text):
            return False
        tests, guards = (Counter(pattern.findall(self.statements)) for pattern in (DEFINED_TEST, GUARD))
        uses = Counter(WORD.findall(self.statements))
        return any(guards[name] != count or uses[name] != 2 * count for name, count in tests.items())
