"""Reads all that a kernel's metadata says, except for the names of the kernel and its arguments."""

from collections.abc import Hashable, Iterator
from functools import lru_cache
from itertools import chain
from typing import Any, NamedTuple

import msgspec
from msgspec import Raw, Struct
from xxhash import xxh3_128_intdigest

from triage.containers.elf import Elf
from triage.containers.messagepack import unpack
from triage.kernels.formats.codeobject import metadata

encode = msgspec.msgpack.Encoder(order="deterministic").encode  # the order of the keys does not count


class _Note(Struct):
    kernels: list[dict[str, Raw]] = msgspec.field(name="amdhsa.kernels", default=[])
    formats: list[str] = msgspec.field(name="amdhsa.printf", default=[])


@lru_cache(maxsize=1 << 12)  # the instances of a template mostly have the same arguments
def _without_names(arguments: bytes) -> Raw:
    if b"\xa5.name" not in arguments:
        return Raw(arguments)
    each = unpack(arguments, list[dict[str, Raw]])
    return Raw(encode([{key: raw for key, raw in one.items() if key != ".name"} for one in each]))


def _fields(data: memoryview) -> Iterator[tuple[str, bytes]]:
    """Yield the symbol of each kernel in a note, and its fields as a MessagePack map."""
    note, sections = unpack(data, _Note), unpack(data, dict[str, Raw])
    # What a generator adds for its own launcher, such as Tensile's custom.config, holds for every kernel.
    added = {key: sections[key] for key in sorted(sections) if not key.startswith("amdhsa.")}
    for kernel in note.kernels:
        symbol = unpack(kernel.pop(".symbol", b""), str).removesuffix(".kd")
        kernel.pop(".name", None)
        if arguments := bytes(kernel.get(".args", b"")):
            kernel[".args"] = _without_names(arguments)
        if note.formats and b"hidden_printf_buffer" in arguments:
            kernel[".printf"] = Raw(encode(note.formats))
        yield symbol, encode(kernel | added)


class Attributes(NamedTuple):
    """The metadata of each kernel as a MessagePack map, and a hash of that, both by the kernel's symbol."""

    fields: dict[str, bytes]
    digests: dict[str, int]


_latest: dict[Hashable, Attributes] = {}  # the two sides often have the same notes


def read_attributes(file: Elf, notes_digest: Hashable) -> Attributes:
    """Return the metadata of the kernels in a file whose notes have this hash."""
    if notes_digest not in _latest:
        fields = dict(chain.from_iterable(map(_fields, metadata.raw_notes(file))))
        _latest.clear()
        _latest[notes_digest] = Attributes(
            fields, dict(zip(fields, map(xxh3_128_intdigest, fields.values()), strict=True))
        )
    return _latest[notes_digest]


def describe(attributes: bytes) -> Iterator[str]:
    """Yield a line of text for each field and each argument in one kernel's metadata."""
    for key, value in unpack(attributes, dict[str, Any]).items() if attributes else ():
        if isinstance(value, list) and all(isinstance(item, dict) for item in value):
            for item in value:
                yield f"{key} " + " ".join(f"{str(name).lstrip('.')}={field}" for name, field in item.items())
        elif isinstance(value, dict):
            yield from (f"{key} {name}={field}" for name, field in value.items())
        else:
            yield f"{key} {value}"
