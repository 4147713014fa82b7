"""Runs in place of each compiler in a build: notes the command, and sends it through the compile cache.

The compiler's arguments stay as they are, unless the user asked to change those of device compiles.
"""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TypedDict

from triage_bisect.launcher.arguments import Arguments, response_files, with_response_files
from triage_bisect.launcher.compile_cache import CacheSettings, compile_with_cache
from triage_bisect.launcher.headers import GCC_LOG_VARIABLE, HEADER_LOG_VARIABLES, read_rules, shell_status
from triage_bisect.launcher.overrides import OverridePlan, overridden, took_effect
from triage_bisect.launcher.probe import Probe
from triage_bisect.launcher.probe_cache import probe_once
from triage_bisect.system.folders import write_atomically
from triage_bisect.system.stamps import content_stamp, digest

PLAN_FILE = "plan.json"
RECORDS, CALLS = "records", "calls"
JOB_LOG_VARIABLES = ("CC_PRINT_OPTIONS", "CC_PRINT_OPTIONS_FILE", GCC_LOG_VARIABLE, *HEADER_LOG_VARIABLES)


class Plan(TypedDict):
    """What the builder tells the launcher."""

    shim_folders: list[str]  # the folders of wrappers on PATH
    shims: dict[str, str]  # each wrapper, and the compiler that it stands for
    cache: CacheSettings | None
    overrides: OverridePlan | None


class Record(TypedDict):
    """What the launcher tells the builder about a command that compiles C, C++, HIP or CUDA."""

    command: list[str]
    folder: str
    environment: dict[str, str]
    sources: dict[str, str]  # with a stamp of each one's content
    headers: list[str]  # and response files
    headers_are_known: bool  # if not, `headers` may lack some of this compile's, and hold those of others
    status: int
    diagnostics: str
    probe: Probe
    was_overridden: bool  # it got its side's flags, compiler and target
    cache: str  # what the compile cache did


class Call(TypedDict):
    """What the launcher tells the builder about any other command, such as llc, or clang on OpenCL."""

    files: list[str]  # those that its arguments name, and its standard input
    status: int
    command: list[str]
    folder: str


def without_job_logs(environment: Mapping[str, str]) -> dict[str, str]:
    """Return an environment in which compilers add nothing to the build's shared logs."""
    return {name: value for name, value in environment.items() if name not in JOB_LOG_VARIABLES}


def main(scratch: Path, command: list[str]) -> int:
    """Run one compiler command, leave a record of it in `scratch`, and return its exit status."""
    plan: Plan = json.loads((scratch / PLAN_FILE).read_text())
    path = os.pathsep.join(folder for folder in os.get_exec_path() if folder not in plan["shim_folders"])
    program = plan["shims"].get(command[0]) or shutil.which(command[0], path=path) or command[0]
    command = [program, *command[1:]]
    arguments = Arguments(with_response_files(command, "."))
    if not arguments.compiles:
        return _note_call(scratch, command, os.environ | {"PATH": path})
    environment = without_job_logs(os.environ) | {"PATH": path}
    ccache_folder = plan["cache"]["environment"]["CCACHE_DIR"] if plan["cache"] else None
    about = probe_once(scratch, arguments, os.getcwd(), environment, ccache_folder)
    argument_files = response_files(command, ".")
    if overrides := plan["overrides"] if about["targets"] else None:
        command, environment = overridden(overrides, arguments, environment)
        arguments = Arguments(with_response_files(command, "."))
        about = probe_once(scratch, arguments, os.getcwd(), environment, ccache_folder)
    sources = {source: content_stamp(source) for source in arguments.sources}
    result, cache = compile_with_cache(plan["cache"], command, about, environment, scratch)
    with suppress(BrokenPipeError), open(sys.stderr.fileno(), "wb", closefd=False) as stream:
        stream.write(result.diagnostics)  # in one piece, for a parallel build
    dependencies = _dependencies(arguments)
    record = Record(
        command=with_response_files(command, "."),
        folder=os.getcwd(),
        environment=environment,
        sources=sources,
        headers=sorted({*result.headers, *dependencies, *argument_files}),
        # Only clang logs its headers, and gcc needs a dependency file.
        headers_are_known="clang" in about["version"] or bool(dependencies),
        status=result.status,
        diagnostics=os.fsdecode(result.diagnostics),
        probe=about,
        was_overridden=overrides is not None and took_effect(overrides, about["version"]),
        cache=cache,
    )
    write_atomically(scratch / RECORDS / f"{digest(command, os.getcwd(), sources)}.json", json.dumps(record))
    return result.status


def _note_call(scratch: Path, command: list[str], environment: dict[str, str]) -> int:
    """Run a command as it is, and note its input files and whether it failed."""
    words = [word.rpartition("=")[2] for word in with_response_files(command, ".")[1:]]
    files = [os.path.realpath(word) for word in (*words, "/dev/stdin") if os.path.isfile(word)]
    status = shell_status(subprocess.call(command, env=environment, close_fds=False))
    call = Call(files=files, status=status, command=command, folder=os.getcwd())
    write_atomically(scratch / CALLS / f"{digest(call)}.json", json.dumps(call))
    return status


def _dependencies(arguments: Arguments) -> set[str]:
    """Return the headers in the dependency file, since gcc logs none. Ninja deletes that file at once."""
    return next((read_rules(Path(path)) for path in arguments.values("-MF") if os.path.isfile(path)), set())


def run() -> None:
    """Act as the launcher. The arguments are the workspace's scratch folder and the compiler's command."""
    try:
        sys.exit(main(Path(sys.argv[1]), sys.argv[2:]))
    except OSError as error:
        sys.exit(f"triage: error: cannot run {sys.argv[2]}: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
