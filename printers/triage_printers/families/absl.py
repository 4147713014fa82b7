"""Status and StatusOr, from Abseil and from TensorFlow before it took Abseil's."""

from __future__ import annotations

import re

from triage_printers.display import Display
from triage_printers.errors import BadValue
from triage_printers.memory import Memory, address_of, type_argument, words
from triage_printers.registry import printer
from triage_printers.rendering import text_of
from triage_printers.status_codes import CANONICAL_CODES
from triage_printers.values import Value

# absl::lts_20240116::Status
LTS_RELEASE = re.compile(r"absl::lts_(\d{8})::")
# From this release on, the low bit marks an inline code. Before, it marked a pointer.
FIRST_INVERTED = "20240116"
LARGEST_INLINE = 0xFFFF
MOVED_FROM = 2


def _code_text(code: int, message: str = "") -> str:
    if code >= len(CANONICAL_CODES):
        raise BadValue(f"invalid status code {code}")
    return CANONICAL_CODES[code] + (f": {message}" if message else "")


def _abseil_text(status: Value, rep: int) -> str:
    """Describe an absl::Status.

    No address is as small as an inline code, which tells them apart in both layouts.
    """
    is_inline = rep <= LARGEST_INLINE
    release = LTS_RELEASE.match(status.type.name)
    if release and bool(rep & 1) != (is_inline == (release.group(1) >= FIRST_INVERTED)):
        raise BadValue("invalid status")
    if is_inline:
        return "<moved from>" if rep & MOVED_FROM else _code_text(rep >> 2)
    memory = Memory(status.program)
    references, code = memory.unpack("iI", rep & ~1)
    if not 0 < references < 1 << 24 or not code:
        raise BadValue("invalid status")
    return _code_text(code, memory.std_string((rep & ~1) + 8))


@printer("(?:absl|tensorflow|tsl)::Status")
def status(value: Value) -> Display:
    """Show a Status as its code and message."""
    is_abseil = value.type.name.startswith("absl::")
    # TensorFlow's own was a unique_ptr to a code and a message.
    word = words(value, 1, "rep_" if is_abseil else "state_")[0]
    if is_abseil:
        return Display(_abseil_text(value, word))
    memory = Memory(value.program)
    return Display(_code_text(memory.u32(word), memory.std_string(word + 8)) if word else "OK")


@printer("(?:absl|tensorflow|tsl)::StatusOr")
def status_or(value: Value) -> Display:
    """Show a StatusOr as its value or its error."""
    if value.get("status_"):
        text, data = status(value["status_"]).summary, value["data_"]
    else:  # incomplete
        text = _abseil_text(value, words(value, 1, "status_")[0])
        data = value.program.value_at(address_of(value) + 8, type_argument(value, 0))
    return Display(f"OK: {text_of(data)}" if text == "OK" else text)
