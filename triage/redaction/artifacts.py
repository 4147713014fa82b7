"""Takes known secrets out of compiled code, without changing what a comparison of that code finds."""

import hashlib
import mmap
import os
from collections.abc import Iterable
from functools import cache
from pathlib import Path


@cache
def _substitute(secret: bytes) -> bytes:
    """Return a stand-in of the same length, so that no offset moves. Only equal secrets get equal stand-ins.

    scrypt is slow on purpose, which keeps a password from being guessed from its stand-in.
    """
    digest = hashlib.scrypt(secret, salt=b"gpu-triage", n=1 << 14, r=8, p=1, dklen=len(secret))
    return (b"xx" + digest.hex().encode())[: len(secret)]


def masked(data: bytes, secrets: Iterable[str]) -> bytes:
    """Return the data with a stand-in in place of each of these secrets."""
    for secret in map(os.fsencode, secrets):
        if secret in data:
            data = data.replace(secret, _substitute(secret))
    return data


def holds_any(path: Path, secrets: Iterable[str]) -> bool:
    """Return whether one of these secrets is in the file, which may be too large to read into memory."""
    if not path.stat().st_size:
        return False
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return any(data.find(os.fsencode(secret)) >= 0 for secret in secrets)
