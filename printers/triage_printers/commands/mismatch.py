"""The debugger command `triage mismatch`."""

from __future__ import annotations

import math
import re

from triage_printers.buffers.buffer import Buffer
from triage_printers.buffers.mismatches import Mismatches
from triage_printers.buffers.patterns import describe
from triage_printers.commands.operands import buffers
from triage_printers.commands.session import Session
from triage_printers.errors import CommandError

# --rtol 1e-3, --atol=0.5
TOLERANCE = re.compile(r"(?:^|\s+)--(rtol|atol)(?:=|\s+|$)(\S*)")


def run(session: Session, argument: str) -> str:
    """Say how many numbers of two buffers differ, which is the first and the worst, and how they lie."""
    given = dict(TOLERANCE.findall(argument))
    rtol, atol = (_tolerance(name, given.get(name, "0")) for name in ("rtol", "atol"))
    (actual, expected), notes = buffers(session, "mismatch", TOLERANCE.sub("", argument), 2)
    if actual.shape != expected.shape:
        raise CommandError(
            f"{actual.title} and {expected.title} differ in shape; give a SHAPE, or slice them"
        )
    found = Mismatches(actual, expected, rtol, atol)
    title = " and ".join(dict.fromkeys([actual.title, expected.title]))
    bad, total = found.cells.count, actual.count
    verdict = f"{bad} of {total} differ" if bad else f"all {total} match"
    lines = [f"{title}: {verdict} (rtol {rtol:g}, atol {atol:g})"]
    if bad:
        difference = f", off by {found.worst_difference:.6g}" * math.isfinite(found.worst_difference)
        lines += [
            f"first at {_pair(actual, expected, found.cells.first)}",
            f"worst at {_pair(actual, expected, found.worst)}{difference}",
            f"pattern: {describe(found.cells, actual.axes)}",
        ]
    if found.shared_nans:
        lines.append(f"note: both hold NaN at {found.shared_nans} of the places that match")
    return "\n".join(lines + notes)


def _tolerance(name: str, text: str) -> float:
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not 0 <= number < math.inf:
        raise CommandError(f"--{name} takes a number that is 0 or more, such as 1e-3")
    return number


def _pair(actual: Buffer, expected: Buffer, position: int) -> str:
    left, right = (each.format.exact(each.numbers(position, 1)[0]) for each in (actual, expected))
    return f"{actual.index_text(position)}: {left} vs {right}"
