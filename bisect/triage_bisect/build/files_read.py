"""Works out which files a build's compilers read, from all the places where that can be seen."""

import filecmp
import json
import os
import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress

from triage_bisect.build.artifacts import Listing
from triage_bisect.build.interception import GCC_LOG, HEADER_LOG, JOB_LOG
from triage_bisect.cache.workspace import Workspace
from triage_bisect.launcher.arguments import Arguments
from triage_bisect.launcher.headers import read_log, read_rules
from triage_bisect.launcher.main import CALLS, RECORDS, Call, Record
from triage_bisect.system.stamps import is_under

# Only a CUDA compile includes this header.
CUDA_HEADER = b"crt/device_functions.h"


def launcher_records(workspace: Workspace) -> list[Record]:
    """Return what the launcher noted of each compile, in the order in which they ended."""
    paths = sorted((workspace.scratch / RECORDS).glob("*.json"), key=lambda path: path.stat().st_mtime_ns)
    return [json.loads(path.read_text()) for path in paths]


def sources_of(record: Record) -> list[str]:
    """Return the absolute path of each source of a compile."""
    return [os.path.normpath(os.path.join(record["folder"], source)) for source in record["sources"]]


def read_calls(workspace: Workspace) -> list[Call]:
    """Return what the launcher noted of the commands that compile no C++."""
    return [json.loads(path.read_text()) for path in (workspace.scratch / CALLS).glob("*.json")]


def files_read(records: list[Record], calls: list[Call], workspace: Workspace, files: Listing) -> set[str]:
    """Return the real path of each file that a compiler was seen to read. `files` lists the workspace."""
    paths = {
        os.path.join(record["folder"], path)
        for record in records
        for path in (*record["sources"], *record["headers"], *record["probe"]["files"])
    }
    paths.update(path for call in calls if not call["status"] for path in call["files"])
    paths.update(_in_logged_jobs(workspace))
    # Compilers that left no record, such as nvcc, give no folder for a relative name to start from.
    names = {*read_rules(workspace.scratch / GCC_LOG), *read_log(workspace.scratch / HEADER_LOG)}
    relative = {*(name for name in names if not os.path.isabs(name)), *_nvcc_sources(workspace)}
    paths.update(names - relative, unique_matches(relative, workspace, files).values())
    return set(map(os.path.realpath, paths))


def copied_sources(used: Iterable[str], workspace: Workspace, checkout: Listing) -> set[str]:
    """Return the files of the checkout that the build copied, and then compiled or left as artifacts."""
    by_size: dict[int, list[str]] = defaultdict(list)
    for name, (_, size, _) in checkout.items():
        by_size[size].append(f"{workspace.root}/{name}")
    start = len(str(workspace.root)) + 1
    found: set[str] = set()
    for copy in used:
        if is_under(copy, str(workspace.root)) and copy[start:] not in checkout and os.path.isfile(copy):
            candidates = filter(os.path.isfile, by_size[os.path.getsize(copy)])
            found.update(path for path in candidates if filecmp.cmp(path, copy, shallow=False))
    return found


def _in_logged_jobs(workspace: Workspace) -> Iterator[str]:
    """Yield the files that clang's own log names, which covers a clang that is called by its path."""
    for line in read_log(workspace.scratch / JOB_LOG):
        with suppress(ValueError, IndexError):  # two compilers wrote at once
            job = shlex.split(line)
            for folder in Arguments(job).values("-fdebug-compilation-dir=")[:1]:
                yield from filter(os.path.isfile, (os.path.join(folder, word) for word in job))


def _nvcc_sources(workspace: Workspace) -> Iterator[str]:
    """gcc's log leaves out the source itself, but it names each rule after it: "k.o: ..." for k.cu."""
    with suppress(FileNotFoundError):
        for rule in set((workspace.scratch / GCC_LOG).read_bytes().replace(b"\\\n", b"").splitlines()):
            if CUDA_HEADER in rule:
                yield os.fsdecode(rule.partition(b".o:")[0]) + ".cu"


def unique_matches(names: set[str], workspace: Workspace, files: Listing) -> dict[str, str]:
    """Return the file that each relative name means, where only one file's path ends in that way."""
    by_base_name: dict[str, list[str]] = defaultdict(list)
    for name in files if names else ():
        by_base_name[os.path.basename(name)].append(name)
    found = {}
    for name in names:
        ending = "/" + os.path.normpath(name).rpartition("../")[2]
        matches = [path for path in by_base_name[os.path.basename(name)] if path.endswith(ending)]
        if len(matches) == 1:
            found[name] = f"{workspace.root}/{matches[0]}"
    return found
