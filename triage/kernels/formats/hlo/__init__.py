"""XLA's HLO text, with or without %, signatures and operand types."""

import re

from triage.containers.member import Member
from triage.kernels.reader import Context, Format
from triage.model.kernel import Snapshot

# After any comments: "HloModule jit_f, ..." or "ENTRY %main.1 (...) -> f32[] {"
START = re.compile(r"(?:(?>\s++|//.*))*+(?:HloModule [\w%]|ENTRY %?[\w.-]+ [({])")


def recognises(member: Member) -> bool:
    return bool(START.match(member.head))


def read(member: Member, context: Context) -> Snapshot:
    from triage.kernels.formats.hlo.reader import read_text

    return read_text(member, context)


FORMAT = Format("HLO", recognises, read, (".hlo", "_optimizations.txt"))
