"""Writes a buffer in NumPy's .npy format, version 1.0."""

from __future__ import annotations

import os
import struct
from contextlib import suppress

from triage_printers.buffers.buffer import Buffer
from triage_printers.errors import CommandError
from triage_printers.number_formats import Format

MAGIC = b"\x93NUMPY\x01\x00"
ALIGNMENT = 64
# The header is a Python literal, so it can end in a comment. This one marks the files that we may replace.
SIGNATURE = b" # triage save"
LONGEST_HEADER = 1 << 16


def write_npy(buffer: Buffer, path: str) -> Format:
    """Write the whole file or none of it, and return the format in which the numbers were stored."""
    stored = buffer.format.native
    kind = "b" if stored.name == "bool" else stored.name[0]
    description = f"{'<' if stored.width > 1 else '|'}{kind}{stored.width}"
    header = repr({"descr": description, "fortran_order": False, "shape": buffer.shape}).encode() + SIGNATURE
    header += b" " * (-(len(MAGIC) + 2 + len(header) + 1) % ALIGNMENT) + b"\n"
    if not _is_replaceable(path):
        raise CommandError(f"{path} exists and triage did not write it; choose another name")
    partial = f"{path}.{os.getpid()}.partial"
    with open(partial, "xb") as file:
        try:
            file.write(MAGIC + struct.pack("<H", len(header)) + header)
            for _, data in buffer.chunks():
                file.write(buffer.format.to_native(data))
            file.flush()
            os.replace(partial, path)
        finally:
            with suppress(FileNotFoundError):
                os.unlink(partial)
    return stored


def _is_replaceable(path: str) -> bool:
    if not os.path.isfile(path) or os.path.islink(path):
        return not os.path.lexists(path)
    with open(path, "rb") as file:
        start = file.read(len(MAGIC) + 2)
        return not start or (start.startswith(MAGIC) and SIGNATURE in file.readline(LONGEST_HEADER))
