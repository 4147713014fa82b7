"""What one step of a bisection gave, and its form as a zip, for a journal or for a cluster's client."""

import zipfile
from pathlib import Path
from typing import BinaryIO

import msgspec
from msgspec import Struct

from triage_bisect.cache.store import Build, Store
from triage_bisect.search.user_test import TestRun
from triage_bisect.system.folders import entries

SUMMARY_FILE = "result.json"


class TrialResult(Struct, frozen=True):
    """A build, and the runs of the user's test in it."""

    build: Build
    runs: list[TestRun] = []
    cached: bool = False  # nothing was built or run for it
    inputs: dict[str, str] = {}  # stamps of the outside files that the build and test commands name


def write_result(result: TrialResult, file: Path | BinaryIO) -> None:
    """Write a result with its build's logs and artifacts."""
    build = result.build
    with zipfile.ZipFile(file, "w", strict_timestamps=False) as archive:
        for path, _ in entries(build.folder):
            if (name := Path(path).relative_to(build.folder)) != Path(SUMMARY_FILE):
                archive.write(path, name)
        archive.writestr(SUMMARY_FILE, msgspec.json.encode(result, enc_hook=lambda folder: None))


def read_result(file: Path | BinaryIO, store: Store) -> TrialResult:
    """Unpack a result into the store. zipfile checks each checksum, and keeps each path inside the folder."""
    folder = store.new_folder()
    with zipfile.ZipFile(file) as archive:
        archive.extractall(folder)
        # The one path in a result is its build's folder, which is now this one.
        return msgspec.json.decode(archive.read(SUMMARY_FILE), type=TrialResult, dec_hook=lambda *_: folder)
