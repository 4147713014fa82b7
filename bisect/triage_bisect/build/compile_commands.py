"""Gathers the compile commands that a build ran.

They come from the launcher's records, from compile_commands.json, and from clang's own log of its jobs.
"""

import json
import os
import re
import shlex
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path

from triage_bisect.build.artifacts import Listing
from triage_bisect.build.files_read import launcher_records, sources_of, unique_matches
from triage_bisect.build.interception import HEADER_LOG, JOB_LOG
from triage_bisect.build.spec import BuildSpec
from triage_bisect.cache.store import Build
from triage_bisect.cache.workspace import Workspace
from triage_bisect.launcher.arguments import Arguments, listed_command
from triage_bisect.launcher.headers import read_log
from triage_bisect.launcher.main import Record, without_job_logs
from triage_bisect.launcher.probe import Probe, compiler_version, device_target, optimization
from triage_bisect.launcher.probe_cache import probe_once
from triage_bisect.model.manifest import BUILD_LOG, RUN_LOG, Unit
from triage_bisect.system.stamps import (
    content_stamp,
    digest,
    is_under,
    with_compiler_libraries,
    workspace_stamp,
)
from triage_bisect.system.text import printable

# ../include/tile.h:12:5: warning: unused variable
RELATIVE_PLACE = re.compile(rb"([^/:\s\0][^:\0]{0,500}):\d+:")


def read_records(workspace: Workspace, written: list[str], environment: Mapping[str, str]) -> list[Record]:
    """Return each compile command of a build. `written` names the files that the build wrote."""
    databases = [str(workspace.root / name) for name in written if name.endswith("/compile_commands.json")]
    records, plain = launcher_records(workspace), without_job_logs(environment)
    seen = {output for record in records for output in _outputs(record["command"], record["folder"])}
    listed = [record for path in databases for record in _listed(path, seen, workspace, plain)]
    known = {source for record in listed for source in sources_of(record)}
    logged = [record for record in logged_jobs(workspace, plain) if known.isdisjoint(sources_of(record))]
    # These compilers share one log, so any of their folders may be the one that a name starts from.
    headers = sorted(read_log(workspace.scratch / HEADER_LOG))
    for record in {record["folder"]: record for record in (*listed, *logged)}.values():
        record["headers"] = headers
    return sorted([*records, *listed, *logged], key=lambda record: (record["folder"], record["command"]))


def record_units(
    records: list[Record], spec: BuildSpec, workspace: Workspace, files: Listing, build: Build
) -> None:
    """Record in the build each source that was compiled, and which files the names in its logs stand for."""
    manifest, details = build.manifest, build.details
    checkout, real_path = f"{workspace.source}/", cache(os.path.realpath)
    for record in records:
        set_by_build = sorted(record["environment"].items() - spec.environment.items())
        for unit in _units_of(record, workspace):
            names = (unit.source, *record["headers"]) if record["headers_are_known"] else ()
            for path in {real_path(os.path.join(record["folder"], name)) for name in names}:
                if path.startswith(checkout):
                    readers = details.readers.setdefault(printable(path.removeprefix(checkout)), [])
                    readers.append(len(manifest.units))
            manifest.units.append(unit)
            details.unit_inputs.append(_digest_of_inputs(record, workspace))
            details.environments.append({printable(name): printable(value) for name, value in set_by_build})
    logs = [log for name in (BUILD_LOG, RUN_LOG) if (log := build.folder / name).exists()]
    folders = {str(workspace.source / spec.settings.directory), *(record["folder"] for record in records)}
    manifest.spellings = _resolve_log_paths(logs, folders, workspace, files)
    details.compile_cache = [record["cache"] for record in records]
    probes = sorted((record["probe"] for record in records), key=lambda about: not about["targets"])
    manifest.compiler = next((about["version"] for about in probes if about["version"]), None)


def compile_flags(unit: Unit, root: str) -> list[str]:
    """Return each option of a unit's command with its value, and without the path of the workspace."""
    options = Arguments(Arguments(unit.effective_command).flags()).groups
    return [
        " ".join(option).replace(f"{root}/src", "$TRIAGE_SOURCE").replace(root, "$WORKSPACE")
        for option in options
    ]


def _units_of(record: Record, workspace: Workspace) -> list[Unit]:
    """Return a unit for each source of a compile command."""
    arguments, about = Arguments(record["command"]), record["probe"]
    through_hipcc = os.path.basename(arguments.program).startswith("hipcc")
    appended = record["environment"].get("HIPCC_COMPILE_FLAGS_APPEND", "") if through_hipcc else ""
    # A wrapper or a configuration file can add these, and the front end's own flags have the last word.
    added = [flag for flag in about["flags"] if flag == "-w" or flag.startswith("-std=")]
    return [
        Unit(
            command=list(map(printable, record["command"])),
            folder=printable(record["folder"]),
            source=printable(source),
            output=printable(
                os.path.relpath(_absolute(record["folder"], arguments.output(source)), workspace.root)
            ),
            targets=about["targets"],
            stamp=source_stamp,
            appended=[*printable(appended).split(), *dict.fromkeys(added)],
            compiler=about["version"] or None,
            optimization=about["optimization"],
        )
        for source, source_stamp in record["sources"].items()
    ]


def _digest_of_inputs(record: Record, workspace: Workspace) -> str | None:
    """Return a digest that is equal for two compiles of the same text, in any workspace.

    It is None where the headers are not known.
    """
    about, root = record["probe"], str(workspace.root)
    if not record["headers_are_known"]:
        return None
    paths = sorted({_absolute(record["folder"], name) for name in record["headers"]})
    stamps = [workspace_stamp(path, root) for path in paths]
    inputs = [record["command"], record["sources"], about["version"], about["flags"], paths, stamps]
    return digest(ascii(inputs).replace(root, ""))


def _resolve_log_paths(
    logs: list[Path], folders: set[str], workspace: Workspace, files: Listing
) -> dict[str, str]:
    """Find the one file that each relative name in the logs means.

    A compiler names files from the folder that it runs in. `folders` has those that are known.
    """
    names: set[str] = set()
    for log in logs:
        with log.open("rb") as lines:
            names.update(os.fsdecode(match[1]) for line in lines if (match := RELATIVE_PLACE.match(line)))
    found = {
        name: {p for folder in folders if os.path.isfile(p := _absolute(folder, name))} for name in names
    }
    unplaced = {name for name in names if not found[name]}
    found |= {name: {path} for name, path in unique_matches(unplaced, workspace, files).items()}
    return {
        printable(os.path.normpath(name)): printable(os.path.relpath(path, workspace.root))
        for name, paths in sorted(found.items())
        for path in paths
        if len(paths) == 1 and is_under(path, str(workspace.root))
    }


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
        headers_are_known=False,
        status=0,
        diagnostics="",
        probe=about,
        was_overridden=False,
        cache="did without the compile cache, as the build does not let triage run the compiler",
    )


def _listed(path: str, seen: set[str], workspace: Workspace, environment: dict[str, str]) -> Iterator[Record]:
    """Yield the commands in a compile_commands.json, for a project whose own launcher displaces ours."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        for entry in json.loads(Path(path).read_bytes()):
            folder = entry["directory"]
            command = listed_command(entry, folder)
            # The list also holds the sources of targets that were not built.
            if outputs := set(filter(os.path.exists, _outputs(command, folder))) - seen:
                seen.update(outputs)
                about = probe_once(workspace.scratch, Arguments(command), folder, environment)
                yield _record(command, folder, environment, about)


def logged_jobs(workspace: Workspace, environment: dict[str, str]) -> Iterator[Record]:
    """Yield the device jobs of each clang that was called by its absolute path."""
    log = workspace.scratch / JOB_LOG
    version_of = cache(lambda program: compiler_version(program, environment))
    for line in dict.fromkeys(os.fsdecode(log.read_bytes()).splitlines()) if log.exists() else ():
        try:
            job = shlex.split(line) if '"-fcuda-is-device"' in line else []
        except ValueError:
            continue  # two compilers wrote at once
        target = device_target(job)
        folders = Arguments(job).values("-fdebug-compilation-dir=") if target else []
        if target and folders and "/CMakeFiles/" not in folders[0] and Arguments(job).compiles:
            tools = with_compiler_libraries(
                [job[0], *(word for word in job if word.endswith((".bc", ".so")))]
            )
            about = Probe(
                version=version_of(job[0]),
                flags=[],
                files=list(filter(os.path.isfile, tools)),
                targets=[target],
                optimization=optimization(job),
                passes=1,
                preprocessor=None,
            )
            yield _record(job, folders[0], environment, about)
