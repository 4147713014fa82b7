"""Proof that ccache gave back what it was given. Standard library only: the launcher imports it.

ccache checks that an entry is whole, but not that it lies under its own name.
"""

import re
from contextlib import suppress
from pathlib import Path

from triage_bisect.stamps import content_stamp, digest

# [2025-01-01T10:00:00.000000 4242] Result key: dc305scjgvie6a4ktpaaf3mvhorr48bgc
KEY = re.compile(rb"\] (Manifest|Result) key: (\w+)$", re.MULTILINE)
HIT = re.compile(rb"\] Result: (direct|preprocessed)_cache_hit$", re.MULTILINE)
NAME_DIGITS = 3
KEPT = 64  # in each of 4,096 files, so that the folder does not grow for ever


def vouch(folder: Path, log: bytes, output: str, diagnostics: bytes) -> bool:
    """Notes what ccache's log says it stored. False for a hit on something that was never noted."""
    keys = dict(KEY.findall(log))
    if b"Result" not in keys:
        return True
    result = digest(keys[b"Result"], content_stamp(output), diagnostics)
    route = digest(keys[b"Result"], keys.get(b"Manifest"))
    hit = HIT.search(log)
    claimed = {result, route} if hit and hit[1] == b"direct" else {result} if hit else set()
    if not all(receipt in _read(folder, receipt) for receipt in claimed):
        return False
    for receipt in {result, route} - claimed:
        with suppress(OSError):  # a lost receipt costs one compile
            folder.mkdir(parents=True, exist_ok=True)
            (folder / receipt[:NAME_DIGITS]).write_text(" ".join([receipt, *_read(folder, receipt)][:KEPT]))
    return True


def _read(folder: Path, receipt: str) -> list[str]:
    with suppress(OSError, ValueError):
        return (folder / receipt[:NAME_DIGITS]).read_text().split()
    return []
