"""PTX, from nvcc, clang, Triton or a fatbin."""

import re

from triage.containers.member import Member
from triage.kernels.reader import Context, Format
from triage.model.kernel import Snapshot

# .version 8.4, after any comments
FIRST_LINE = re.compile(r"(?:(?>\s*+(?://.*+|/\*(?s:.*?)\*/)))*+\s*+\.version\s++\d++\.\d")


def read(member: Member, context: Context) -> Snapshot:
    from triage.kernels.formats.ptx.reader import read_text

    return read_text(member.text(), member, context)


FORMAT = Format(
    "PTX",
    lambda member: FIRST_LINE.match(member.head) is not None,
    read,
    suffixes=(".ptx",),
    unterminated="ptx",
)
