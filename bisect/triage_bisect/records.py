"""The compile commands that a build ran, from the three places where they can be seen."""

import json
import os
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path

from triage_bisect.arguments import INCLUDE_OPTIONS, Arguments, with_response_files
from triage_bisect.folders import entries
from triage_bisect.git import printable
from triage_bisect.headers import read_log, read_rules
from triage_bisect.interception import GCC_LOG, HEADER_LOG, JOB_LOG
from triage_bisect.launcher import JOB_LOG_VARIABLES, RECORDS, Record
from triage_bisect.manifest import Unit
from triage_bisect.probe import Probe, device_target
from triage_bisect.probe_memo import probe_once
from triage_bisect.stamps import content_stamp, is_under, stamp, with_libraries
from triage_bisect.workspace import Workspace

# A new header can hide the one that was read, so include folders are stamped too, up to this size.
MOST_HEADERS = 20_000
HEADER_SUFFIXES = (".h", ".hh", ".hpp", ".hxx", ".cuh", ".inc", ".inl", ".def", ".ipp", ".tcc", ".hip")
SYSTEM_HEADERS = "/usr/include"
# ../include/tile.h:12:5: warning: unused variable
RELATIVE_PLACE = re.compile(rb"([^/:\s\0][^:\0]{0,500}):\d+:")


def read_records(
    workspace: Workspace, databases: Iterable[str], environment: Mapping[str, str]
) -> list[Record]:
    """`databases` are the compile_commands.json files that the build wrote."""
    records: list[Record] = [json.loads(p.read_text()) for p in (workspace.scratch / RECORDS).glob("*.json")]
    plain = {name: value for name, value in environment.items() if name not in JOB_LOG_VARIABLES}
    seen = {output for record in records for output in _outputs(record["command"], record["folder"])}
    listed = [record for path in databases for record in _listed(path, seen, workspace, plain)]
    known = {_absolute(record["folder"], source) for record in listed for source in record["sources"]}
    logged = [
        record
        for record in _logged(workspace, plain)
        if known.isdisjoint(_absolute(record["folder"], source) for source in record["sources"])
    ]
    # These compilers share one log, so any of their folders may be the one that a name starts from.
    headers = sorted(read_log(workspace.scratch / HEADER_LOG))
    for record in {record["folder"]: record for record in (*listed, *logged)}.values():
        record["headers"] = headers
    return sorted([*records, *listed, *logged], key=lambda record: (record["folder"], record["command"]))


def units_of(record: Record, workspace: Workspace) -> list[Unit]:
    arguments = Arguments(record["command"])
    through_hipcc = os.path.basename(arguments.program).startswith("hipcc")
    appended = record["environment"].get("HIPCC_COMPILE_FLAGS_APPEND", "") if through_hipcc else ""
    return [
        Unit(
            command=list(map(printable, record["command"])),
            folder=printable(record["folder"]),
            source=printable(source),
            output=printable(
                os.path.relpath(_absolute(record["folder"], arguments.output(source)), workspace.root)
            ),
            targets=record["probe"]["targets"],
            stamp=source_stamp,
            appended=printable(appended).split(),
        )
        for source, source_stamp in record["sources"].items()
    ]


def loose_headers(workspace: Workspace) -> set[str]:
    """Those of compilers that left no record, such as nvcc. A relative name has no folder to start from."""
    names = read_rules(workspace.scratch / GCC_LOG) | read_log(workspace.scratch / HEADER_LOG)
    return {name for name in names if os.path.isabs(name) and os.path.isfile(name)}


def files_read(records: list[Record]) -> set[str]:
    """The sources and headers, with links followed."""
    paths = {os.path.join(r["folder"], path) for r in records for path in (*r["sources"], *r["headers"])}
    return set(map(os.path.realpath, paths))


def outside_inputs(records: list[Record], loose: set[str], workspace: Workspace) -> dict[str, str]:
    """Stamps of the tools and headers that the build used, apart from its own."""
    files = set(loose)
    folders: set[str] = set()
    for record in records:
        files.update(record["probe"]["files"])
        files.update(
            os.path.join(record["folder"], path) for path in (*record["sources"], *record["headers"])
        )
        included = Arguments([*record["command"], *record["probe"]["flags"]]).values(*INCLUDE_OPTIONS)
        folders.update(os.path.realpath(os.path.join(record["folder"], folder)) for folder in included)
    for folder in folders - {SYSTEM_HEADERS}:
        if not is_under(folder, str(workspace.root)):
            paths = (path for path, _ in islice(entries(folder, (".git",)), MOST_HEADERS))
            present = [path for path in paths if path.endswith(HEADER_SUFFIXES)]
            # A folder's stamp changes when a file is added to it.
            files.update(present, map(os.path.dirname, present), [folder])
    real = {os.path.realpath(p) if is_under(p, str(workspace.root)) else p for p in files}
    return {printable(path): stamp(path) for path in real if not is_under(path, str(workspace.root))}


def wrappers(records: list[Record], workspace: Workspace) -> list[str]:
    """The compilers outside the workspace that are scripts."""
    compilers = {record["command"][0] for record in records if record["probe"]["targets"]}
    outside = (path for path in compilers if os.path.isabs(path) and not is_under(path, str(workspace.root)))
    return sorted(filter(_is_script, outside))


def _is_script(path: str) -> bool:
    with suppress(OSError), open(path, "rb") as file:
        return file.read(2) == b"#!"
    return False


def spellings(log: Path, records: list[Record], workspace: Workspace) -> dict[str, str]:
    """A compiler names files from the folder that it runs in. Finds the one file that each name means."""
    folders = {record["folder"] for record in records}
    if folders <= {str(workspace.source)}:
        return {}
    with log.open("rb") as lines:
        names = {os.fsdecode(match[1]) for line in lines if (match := RELATIVE_PLACE.match(line))}
    meanings = {}
    for name in names:
        files = set(filter(os.path.isfile, (_absolute(folder, name) for folder in folders)))
        if len(files) == 1 and is_under(file := files.pop(), str(workspace.root)):
            meanings[printable(os.path.normpath(name))] = printable(os.path.relpath(file, workspace.root))
    return meanings


def _absolute(folder: str, path: str) -> str:
    return os.path.normpath(os.path.join(folder, path))


def _outputs(command: list[str], folder: str) -> list[str]:
    arguments = Arguments(command)
    return [_absolute(folder, arguments.output(source)) for source in arguments.sources]


def _record(command: list[str], folder: str, environment: dict[str, str], about: Probe) -> Record:
    sources = {source: content_stamp(_absolute(folder, source)) for source in Arguments(command).sources}
    return Record(
        command=command,
        folder=folder,
        environment=environment,
        sources=sources,
        headers=[],
        status=0,
        diagnostics="",
        probe=about,
    )


def _listed(path: str, seen: set[str], workspace: Workspace, environment: dict[str, str]) -> Iterator[Record]:
    """A project that sets its own launcher loses ours, but still lists its commands."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        for entry in json.loads(Path(path).read_bytes()):
            folder = entry["directory"]
            command = with_response_files(entry.get("arguments") or shlex.split(entry["command"]), folder)
            # The list also holds the sources of targets that were not built.
            if outputs := set(filter(os.path.exists, _outputs(command, folder))) - seen:
                seen.update(outputs)
                about = probe_once(workspace.scratch, Arguments(command), folder, environment)
                yield _record(command, folder, environment, about)


def _logged(workspace: Workspace, environment: dict[str, str]) -> Iterator[Record]:
    """The device jobs of each clang that was called by its absolute path."""
    log = workspace.scratch / JOB_LOG
    for line in dict.fromkeys(os.fsdecode(log.read_bytes()).splitlines()) if log.exists() else ():
        try:
            job = shlex.split(line) if '"-fcuda-is-device"' in line else []
        except ValueError:
            continue  # two compilers wrote at once
        target = device_target(job)
        folders = Arguments(job).values("-fdebug-compilation-dir=") if target else []
        if target and folders and "/CMakeFiles/" not in folders[0] and Arguments(job).compiles:
            tools = with_libraries([job[0], *(word for word in job if word.endswith((".bc", ".so")))])
            about = Probe(
                version="",
                flags=[],
                files=list(filter(os.path.isfile, tools)),
                targets=[target],
                cacheable=False,
            )
            yield _record(job, folders[0], environment, about)
