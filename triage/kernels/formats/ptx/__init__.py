"""PTX, from nvcc, clang, Triton or a fatbin."""

import re

from triage.containers.member import Member
from triage.kernels.reader import Format, Level, reader_in

# .version 8.4, after any comments
FIRST_LINE = re.compile(r"(?:(?>\s*+(?://.*+|/\*(?s:.*?)\*/)))*+\s*+\.version\s++\d++\.\d")


def recognises(member: Member) -> bool:
    """Return whether the member's first statement is PTX's .version."""
    return FIRST_LINE.match(member.head) is not None


FORMAT = Format(
    "PTX", recognises, reader_in(__name__), {"ptx": Level.ASSEMBLY}, (".ptx",), unterminated="ptx"
)
