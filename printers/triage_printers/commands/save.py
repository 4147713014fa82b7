"""The debugger command `triage save`."""

from __future__ import annotations

import os
import re

from triage_printers.buffers.npy import write_npy
from triage_printers.commands.operands import buffers
from triage_printers.commands.session import Session
from triage_printers.commands.table import usage
from triage_printers.errors import CommandError

# p bf16 4x8 /tmp/p.npy, tensor "my output.npy"
ARGUMENTS = re.compile(r"""(.*?\S)\s+(?:"([^"]+\.npy)"|'([^']+\.npy)'|([^\s"']+\.npy))(\s+--\w+)?""")


def run(session: Session, argument: str) -> str:
    """Save the numbers that an expression holds or points to in a file that `numpy.load` reads."""
    match = ARGUMENTS.fullmatch(argument)
    if not match:
        raise CommandError(usage("save"))
    operand, *spellings, option = match.groups("")
    path = os.path.expanduser("".join(spellings))
    (buffer,), notes = buffers(session, "save", operand + option, 1)
    try:
        stored = write_npy(buffer, path)
    except OSError as error:
        raise CommandError(f"cannot write {path}: {error.strerror}") from None
    widened = f", as {stored.name} since NumPy has no {buffer.format.name}" * (stored != buffer.format)
    return "\n".join([f"Saved {buffer.title} in {path}{widened}", *notes])
