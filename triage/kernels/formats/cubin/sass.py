"""The text of a cubin's functions, through nvdisasm."""

import re
from functools import cached_property

from triage.containers.blob import Blob
from triage.kernels.naming.mangling import without_hashes
from triage.kernels.programs import ProgramFailed, first_output
from triage.kernels.reader import Context
from triage.model.errors import NoDetail

# What the canonical text numbers: .L3
NUMBERED = re.compile(r"\.L\d+\b")
# \t.section\t.text.scale,"ax",@progbits
SECTION = re.compile(r"\n\s*+\.section\s++([^,\s]++).*+")
# /*00a0*/   LDC R0, c[0x3][R0+0x20] ;
INSTRUCTION = re.compile(r"\s*+/\*([0-9a-f]{4,})\*/(.*+)")
# //## File "/src/dsp.cu", line 28
LOCATION = re.compile(r'\s*+//## File "([^"]*+)", line (\d++)')
# `(.L_x_12), `($tone$_Z4kneef), 32@lo(table), and the cases of a switch: (*"BRANCH_TARGETS .L_x_19,.L_x_89"*)
TARGET = re.compile(r"(?:(?<=[`oi]\()\(?+|(?<=BRANCH_TARGETS )|(?<=\d,)(?=\.L))([^()\s,\"]++)")
# c[0x3][R0+0x20], c[0x4][0x8]
BANK_OPERAND = re.compile(r"(c\[0x[34]\] ?\[)(U?R\w++)?[^\]]*+\]")
# MOV R6, 0x110, which holds where the next call returns to
RETURN_ADDRESS = re.compile(r"(\bMOV R\d++, )0x([0-9a-f]++)")


class Disassembly:
    """The SASS of a cubin. nvdisasm runs once, when the first function is asked for."""

    def __init__(self, blob: Blob, context: Context) -> None:
        self._blob = blob
        self._context = context

    @cached_property
    def _sections(self) -> tuple[dict[str, str], str]:
        """The text of each section, and the reason to give for one that is missing."""
        installs = self._context.programs("nvdisasm")
        arguments = ["--print-code", "--print-line-info", "{file}"]
        try:
            text = first_output("nvdisasm", installs, arguments, file=[(0, self._blob.read())])
        except ProgramFailed as error:
            return {}, str(error)
        pieces = SECTION.split(text)
        return dict(zip(pieces[1::2], pieces[2::2], strict=True)), "nvdisasm left a function out"

    def function(
        self, section: str, symbol: str, names: dict[int, str]
    ) -> tuple[list[str], list[str | None]]:
        """Return a function's lines and their source locations, or raise NoDetail.

        `names` maps an instruction's offset to the variable that it reads from a constant bank.
        """
        sections, reason = self._sections
        if (text := sections.get(section)) is None:
            raise NoDetail(f"no SASS: {reason}")
        used = set(TARGET.findall(text))
        labels = [line[:-1] for line in text.split("\n") if line.endswith(":") and line[:-1] in used]
        renamed = {label: f".L{number}" for number, label in enumerate(labels) if label != symbol}
        renamed[symbol] = "<self>"
        returns = {
            int(m[1], 16) + 16 for m in map(INSTRUCTION.match, text.split("\n")) if m and "CALL" in m[2]
        }

        lines: list[str] = []
        locations: list[str | None] = []
        location = None
        for line in text.split("\n"):
            if match := LOCATION.match(line):
                location = f"{self._context.without_roots(match[1])}:{match[2]}"
            elif match := INSTRUCTION.match(line):
                lines.append("  " + _instruction(match[2], renamed, names.get(int(match[1], 16)), returns))
                locations.append(location)
            elif line.endswith(":") and line[:-1] in renamed and line[:-1] != symbol:
                lines.append(renamed[line[:-1]] + ":")
                locations.append(location)
        while lines[-1:] == ["  NOP"]:  # padding
            del lines[-1], locations[-1]
        return lines, locations


def _instruction(text: str, renamed: dict[str, str], name: str | None, returns: set[int]) -> str:
    text = " ".join(text.rstrip("; ").split())
    text = TARGET.sub(lambda match: renamed.get(match[0]) or without_hashes(match[0]), text)
    if name:
        text = BANK_OPERAND.sub(lambda match: f"{match[1]}{match[2] + '+' if match[2] else ''}{name}]", text)
    return RETURN_ADDRESS.sub(lambda m: m[1] + "<return>" if int(m[2], 16) in returns else m[0], text)
