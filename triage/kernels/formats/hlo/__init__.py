"""XLA's HLO text, with or without %, signatures and operand types."""

import re

from triage.containers.member import Member
from triage.kernels.reader import Format, Level, reader_in

# After any comments: "HloModule jit_f, ..." or "ENTRY %main.1 (...) -> f32[] {"
START = re.compile(r"(?:(?>\s++|//.*))*+(?:HloModule [\w%]|ENTRY %?[\w.-]+ [({])")


def recognises(member: Member) -> bool:
    """Return whether the member starts with an HLO module or an entry computation."""
    return bool(START.match(member.head))


FORMAT = Format(
    "HLO", recognises, reader_in(__name__), {"hlo": Level.FUSION_IR}, (".hlo", "_optimizations.txt")
)
