"""All that a kernel's metadata says, less the names of the kernel and its arguments."""

import re
from functools import cached_property, lru_cache
from typing import Any

import msgspec
from msgspec import Raw, Struct
from xxhash import xxh3_128_intdigest

from triage.containers.elf import Elf
from triage.kernels.canonical.graph import digest
from triage.kernels.formats.codeobject import metadata
from triage.model.errors import Unreadable

KERNELS, FORMATS = "amdhsa.kernels", "amdhsa.printf"
NAMED_FIELDS = {".args": "arguments", ".name": "name", ".symbol": "symbol"}
# .vgpr_count
KEY = re.compile(r'[^\0-\x1f"\\]*')
MAX_KEYS = 256  # the format has about 30
ABSENT = Raw()
# The size of a MessagePack map's header by its first byte, where that is not 1.
MAP_HEADER_BYTES = {0xDE: 3, 0xDF: 5}
encode = msgspec.msgpack.Encoder().encode


class AnyNote(Struct):
    kernels: list[dict[str, Raw]] = msgspec.field(name=KERNELS, default=[])


@lru_cache(maxsize=16)
def _note_type(keys: frozenset[str]) -> type[Any]:
    """For a note whose kernels have no other keys. It decodes four times as fast as dictionaries do."""
    if len(keys) > MAX_KEYS or not all(map(KEY.fullmatch, keys)):
        raise Unreadable("its kernel metadata is damaged: its keys are not those of a kernel")
    names = {NAMED_FIELDS.get(key, f"field_{n}"): key for n, key in enumerate(sorted({*keys, *NAMED_FIELDS}))}
    fields = [(name, str, "") if name == "symbol" else (name, Raw, ABSENT) for name in names]
    kernel: Any = msgspec.defstruct(
        "Kernel", fields, rename=names, forbid_unknown_fields=True, omit_defaults=True, gc=False
    )
    parts: Any = [("kernels", list[kernel], []), ("formats", list[str], [])]
    return msgspec.defstruct("Note", parts, rename={"kernels": KERNELS, "formats": FORMATS})


_keys: set[str] = set()  # those of the latest note, which the next most likely has too


def _decode(data: memoryview) -> Any:
    try:
        return metadata.unpack(data, _note_type(frozenset(_keys)))
    except Unreadable:
        keys = frozenset().union(*metadata.unpack(data, AnyNote).kernels)
        note = metadata.unpack(data, _note_type(keys))
        _keys.clear()
        _keys.update(keys)
        return note


@lru_cache(maxsize=1 << 12)  # the instances of a template mostly have the same arguments
def _without_names(arguments: bytes) -> Raw:
    if b"\xa5.name" not in arguments:
        return Raw(arguments) if arguments else ABSENT
    each = metadata.unpack(arguments, list[dict[str, Raw]])
    return Raw(encode([{key: raw for key, raw in one.items() if key != ".name"} for one in each]))


def _fields(data: memoryview) -> dict[str, bytes]:
    """By kernel, a MessagePack map of its fields in order of their keys."""
    note = _decode(data)
    # What a generator adds for its own launcher, such as Tensile's custom.config, holds for every kernel.
    sections = metadata.unpack(data, dict[str, Raw])
    added = {key: sections[key] for key in sorted(sections) if not key.startswith("amdhsa.")}
    found = {}
    for kernel in note.kernels:
        symbol = kernel.symbol.removesuffix(".kd")
        kernel.symbol, kernel.name, kernel.arguments = "", ABSENT, _without_names(bytes(kernel.arguments))
        fields = encode(kernel)
        if note.formats and b"hidden_printf_buffer" in fields:
            fields = encode({**metadata.unpack(fields, dict[str, Raw]), ".printf": note.formats})
        if added:
            fields = encode(metadata.unpack(fields, dict[str, Raw]) | added)
        found[symbol] = fields
    return found


_latest: dict[tuple[int, ...], dict[str, int]] = {}  # the two sides often have the same notes


class Attributes:
    def __init__(self, file: Elf) -> None:
        self._file = file
        notes = metadata.raw_notes(file)
        key = tuple(map(digest, notes))
        if key not in _latest:
            _latest.clear()
            # msgspec sizes a header by the keys that other kernels have, so it is left out.
            _latest[key] = {
                symbol: xxh3_128_intdigest(fields[MAP_HEADER_BYTES.get(fields[0], 1) :])
                for data in notes
                for symbol, fields in _fields(data).items()
            }
        self.digests = _latest[key]  # by kernel

    @cached_property
    def _kernels(self) -> dict[str, bytes]:
        notes = metadata.raw_notes(self._file)
        return {symbol: fields for data in notes for symbol, fields in _fields(data).items()}

    def describe(self, kernel: str) -> list[str]:
        """A line for each field and argument."""
        lines = []
        fields = metadata.unpack(self._kernels[kernel], dict[str, Any]) if kernel in self._kernels else {}
        for key, value in fields.items():
            if isinstance(value, list) and all(isinstance(item, dict) for item in value):
                rows = (
                    " ".join(f"{str(name).lstrip('.')}={field}" for name, field in item.items())
                    for item in value
                )
                lines += [f"{key} {row}" for row in rows]
            elif isinstance(value, dict):
                lines += [f"{key} {name}={field}" for name, field in value.items()]
            else:
                lines.append(f"{key} {value}")
        return lines
