"""The YAML between .amdgpu_metadata and its end, split by kernel.

It is split by indentation and compared as text, so that a key that is new here still counts.
"""

import re

from msgspec import Struct

# "  - .agpr_count:     0"
ENTRY = re.compile(r"( *+)(- ++)?(.*+)")
# The name of an argument that is written on one line: { .name: out, .size: 8 } or { .size: 8, .name: out }
INLINE_NAME = re.compile(r"\.name ?:[^,}]*+, ?|, ?\.name ?:[^,}]*+(?=\})")


class Record(Struct):
    """One kernel's metadata."""

    entries: list[list[str]] = []  # each is a key, or an item of a list with all its keys
    values: dict[str, str] = {}

    @property
    def lines(self) -> list[str]:
        """Return a line of text for each field and each argument."""
        return list(map(" ".join, self.entries))

    def number(self, key: str) -> int | None:
        """Return the value of a field if it is a whole number, or else None."""
        value = self.values.get(key, "")
        return int(value) if value.isdecimal() and len(value) < 20 else None


class Metadata:
    """A module's metadata: a record for each kernel, and the lines that hold for all of them."""

    def __init__(self, lines: list[str]) -> None:
        self.kernels: dict[str, Record] = {}
        self.shared: list[str] = []
        sections: dict[str, list[str]] = {}
        key = ""
        for line in filter(str.strip, lines):
            if line.lstrip().startswith("amdhsa."):
                key, _, line = line.strip().partition(":")
            if line.strip() not in ("", "---", "...", "[]"):
                sections.setdefault(key, []).append(line)
        self._add_kernels(sections.pop("amdhsa.kernels", []))
        self.formats = [line.strip() for line in sections.pop("amdhsa.printf", [])]  # printf's
        self.shared += (" ".join(f"{key}: {' '.join(lines)}".split()) for key, lines in sections.items())

    def _add_kernels(self, lines: list[str]) -> None:
        records = [Record()]
        key_column = None
        for match in filter(None, map(ENTRY.match, lines)):
            column, text = match.start(3), " ".join(match[3].split())
            key_column = column if key_column is None else key_column
            if match[2] and column == key_column:
                records.append(Record())
            _add_line(records[-1], text, is_nested=column > key_column, begins_item=bool(match[2]))
        for record in records:
            name = record.values.get(".symbol", "").removesuffix(".kd")
            if name and name not in self.kernels:
                self.kernels[name] = record
            else:
                self.shared += record.lines


def _add_line(record: Record, text: str, is_nested: bool, begins_item: bool) -> None:
    if "{" in text:
        text = INLINE_NAME.sub("", text).replace(" }", "}")
    key, _, value = text.partition(":")
    key = key.rstrip()
    if not is_nested:
        record.values[key] = value.strip(" '\"")
    elif begins_item or not record.entries:
        record.entries.append(["  -"])
    # The names of the kernel and of its arguments are not code.
    if key in (".name", ".symbol"):
        return
    if is_nested:
        record.entries[-1].append(text)
    else:
        record.entries.append([text])
