"""What one step of a bisection gave, and its form as a zip, for a journal or for a cluster's client."""

import zipfile
from pathlib import Path
from typing import BinaryIO

import msgspec
from msgspec import Struct

from triage_bisect.folders import entries
from triage_bisect.manifest import Local, Manifest
from triage_bisect.store import Build, Store
from triage_bisect.testing import Run

SUMMARY_FILE = "result.json"


class Result(Struct, frozen=True):
    build: Build
    runs: list[Run] = []
    cached: bool = False  # nothing was built or run for it
    inputs: dict[str, str] = {}  # stamps of the outside files that the build and test commands name


class _Summary(Struct):
    manifest: Manifest
    local: Local
    runs: list[Run]
    inputs: dict[str, str]


def write_result(result: Result, file: Path | BinaryIO) -> None:
    """Write a result with its build's logs and artifacts."""
    build = result.build
    summary = _Summary(build.manifest, build.local, result.runs, result.inputs)
    with zipfile.ZipFile(file, "w", strict_timestamps=False) as archive:
        for path, _ in entries(build.folder):
            if (name := Path(path).relative_to(build.folder)) != Path(SUMMARY_FILE):
                archive.write(path, name)
        archive.writestr(SUMMARY_FILE, msgspec.json.encode(summary))


def read_result(file: Path | BinaryIO, store: Store) -> Result:
    """Unpack a result into the store. zipfile checks each checksum, and keeps each path inside the folder."""
    folder = store.new_folder()
    with zipfile.ZipFile(file) as archive:
        summary = msgspec.json.decode(archive.read(SUMMARY_FILE), type=_Summary)
        archive.extractall(folder)
    return Result(Build(folder, summary.manifest, summary.local), summary.runs, inputs=summary.inputs)
