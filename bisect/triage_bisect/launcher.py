"""Runs in place of each compiler in a build: notes the command, and sends it through ccache.

Standard library only, since it starts once for every source. The compiler's arguments stay as they are.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import TypedDict

from triage_bisect.arguments import INCLUDE_OPTIONS, Arguments, with_response_files
from triage_bisect.environment import stable
from triage_bisect.headers import (
    GCC_LOG_VARIABLE,
    HEADER_LOG_VARIABLES,
    Memo,
    logging_to,
    read_log,
    read_rules,
)
from triage_bisect.probe import Probe
from triage_bisect.probe_memo import probe_once, write_at_once
from triage_bisect.receipts import vouch
from triage_bisect.stamps import content_stamp, digest, is_under, stamp

PLAN_FILE = "plan.json"
RECORDS = "records"
JOB_LOG_VARIABLES = ("CC_PRINT_OPTIONS", "CC_PRINT_OPTIONS_FILE", GCC_LOG_VARIABLE, *HEADER_LOG_VARIABLES)
# These write files that ccache would not bring back, or read files that it does not hash.
UNCACHEABLE = ("-save-temps", "--save-temps", "-fsave-optimization-record", "-ftime-trace", "-fmodules")


class Plan(TypedDict):
    """What the builder tells the launcher."""

    workspace: str
    shims: dict[str, str]  # each stand-in on PATH, and the compiler that it stands for
    ccache: str | None
    ccache_environment: dict[str, str]
    file_names: str  # a digest of the names of the files in the checkout


class Record(TypedDict):
    """What the launcher tells the builder about one command."""

    command: list[str]
    folder: str
    environment: dict[str, str]
    sources: dict[str, str]  # with a stamp of each one's content
    headers: list[str]  # and response files
    status: int
    diagnostics: str
    probe: Probe


def main(scratch: Path, command: list[str]) -> int:
    plan: Plan = json.loads((scratch / PLAN_FILE).read_text())
    environment = _compiler_environment(plan)
    command = [_real_compiler(command[0], plan, environment), *command[1:]]
    arguments = Arguments(with_response_files(command, "."))
    if not arguments.compiles:
        os.execvpe(command[0], command, environment)
    ccache_folder = plan["ccache_environment"]["CCACHE_DIR"] if plan["ccache"] else None
    about = probe_once(scratch, arguments, os.getcwd(), environment, ccache_folder)
    sources = {source: content_stamp(source) for source in arguments.sources}
    if plan["ccache"] and ccache_folder and about["cacheable"] and not arguments.values(*UNCACHEABLE):
        memo = Memo(Path(ccache_folder, "headers"), digest(command, os.getcwd()))
        salt = digest(memo.salt, _outside_folders([*command, *about["flags"]], plan["workspace"]))
        cached = _ccache_environment(plan, about, environment, salt)
        status, diagnostics, headers = _call_ccache(plan["ccache"], command, cached, scratch)
        memo.save(headers)
        headers = memo.headers
    else:
        status, diagnostics, headers = _call(command, environment, scratch)
    with suppress(BrokenPipeError), open(sys.stderr.fileno(), "wb", closefd=False) as stream:
        stream.write(diagnostics)  # in one piece, for a parallel build
    record = Record(
        command=with_response_files(command, "."),
        folder=os.getcwd(),
        environment=environment,
        sources=sources,
        headers=sorted({*headers, *_dependencies(arguments), *(w[1:] for w in command if w.startswith("@"))}),
        status=status,
        diagnostics=os.fsdecode(diagnostics),
        probe=about,
    )
    write_at_once(scratch / RECORDS / f"{digest(command, os.getcwd(), sources)}.json", json.dumps(record))
    return status


def _compiler_environment(plan: Plan) -> dict[str, str]:
    environment = {name: value for name, value in os.environ.items() if name not in JOB_LOG_VARIABLES}
    shim_folders = {os.path.dirname(shim) for shim in plan["shims"]}
    environment["PATH"] = os.pathsep.join(f for f in os.get_exec_path() if f not in shim_folders)
    return environment


def _real_compiler(program: str, plan: Plan, environment: dict[str, str]) -> str:
    return plan["shims"].get(program) or shutil.which(program, path=environment["PATH"]) or program


def _ccache_environment(plan: Plan, about: Probe, environment: dict[str, str], salt: str) -> dict[str, str]:
    files = [
        (path, content_stamp(path) if is_under(path, plan["workspace"]) else stamp(path))
        for path in about["files"]
    ]
    return {
        **{name: value for name, value in environment.items() if not name.startswith("CCACHE_")},
        **plan["ccache_environment"],
        "CCACHE_COMPILERCHECK": f"string:{digest(files, about['flags'], stable(environment))}",
        # ccache's direct mode overlooks a new header that shadows an old one. It hashes this variable,
        # which only Objective-C++ reads; so when files come or go, it preprocesses before it decides.
        "OBJCPLUS_INCLUDE_PATH": f"/nonexistent/{plan['file_names']}/{salt}",
    }


def _outside_folders(command: list[str], workspace: str) -> list[str]:
    """A stamp of each include folder, which changes when a header is added to it."""
    folders = map(os.path.realpath, Arguments(with_response_files(command, ".")).values(*INCLUDE_OPTIONS))
    return [stamp(folder) for folder in folders if not is_under(folder, workspace)]


def _call_ccache(
    ccache: str, command: list[str], environment: dict[str, str], scratch: Path
) -> tuple[int, bytes, set[str]]:
    arguments = Arguments(with_response_files(command, "."))
    receipts, output = Path(environment["CCACHE_DIR"], "receipts"), arguments.output(arguments.sources[0])
    for afresh in ({}, {"CCACHE_RECACHE": "1"}):
        with tempfile.NamedTemporaryFile(dir=scratch) as log:
            logging = environment | afresh | {"CCACHE_LOGFILE": log.name}
            status, diagnostics, headers = _call([ccache, *command], logging, scratch)
            if status or vouch(receipts, log.read(), output, diagnostics):
                break
    return status, diagnostics, headers


def _call(command: list[str], environment: dict[str, str], scratch: Path) -> tuple[int, bytes, set[str]]:
    """The exit status, diagnostics and headers."""
    with tempfile.TemporaryFile(dir=scratch) as errors, tempfile.NamedTemporaryFile(dir=scratch) as log:
        logging = environment | logging_to(Path(log.name))
        status = subprocess.call(command, env=logging, stderr=errors, close_fds=False)
        errors.seek(0)
        diagnostics, headers = errors.read(), read_log(Path(log.name))
    return 128 - status if status < 0 else status, diagnostics, headers


def _dependencies(arguments: Arguments) -> set[str]:
    """For gcc, which logs no headers. Read here because Ninja deletes the dependency file at once."""
    for path in arguments.values("-MF"):
        if os.path.isfile(path):
            return read_rules(Path(path))
    return set()


def run() -> None:
    try:
        sys.exit(main(Path(sys.argv[1]), sys.argv[2:]))
    except OSError as error:
        sys.exit(f"triage: error: cannot run {sys.argv[2]}: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
