"""Learns which kernels Triton failed to compile, in a build or in any other command."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from triage_bisect.shim.plan import NOTES


class FailedKernel(Struct, kw_only=True):
    """A compile that Triton started and did not finish."""

    time: int
    folder: str  # in Triton's cache, with the stages that it got through
    kernel: str
    target: str  # "hip:gfx942:64"
    options: dict[str, Any]
    python: str
    version: str
    environment: dict[str, str]
    script: str | None = None  # the kernel as a Python module of its own, if the process lived to write it


def failed_kernels(home: Path) -> list[FailedKernel]:
    """Return the unfinished compiles, the latest first. An autotuner goes on after those that it expects."""
    failed: list[FailedKernel] = []
    for file in home.glob(f"{NOTES}/*"):
        started: dict[str, FailedKernel] = {}
        for line in file.read_bytes().splitlines():
            with suppress(ValueError, KeyError):  # the process died while it wrote the line
                note = json.loads(line)
                if note["kind"] == "triton-compile":
                    started[note["folder"]] = msgspec.convert(note, FailedKernel)
                elif note["kind"] == "triton-source":
                    started[note["folder"]].script = note["text"]
                elif note["kind"] == "triton-done":
                    del started[note["folder"]]
        failed += started.values()
    return sorted(failed, key=lambda kernel: -kernel.time)
