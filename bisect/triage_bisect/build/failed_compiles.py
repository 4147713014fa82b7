"""Lists the compiles that may have made a build fail."""

import json
from collections.abc import Mapping
from typing import NamedTuple

from triage_bisect.build.compile_commands import logged_jobs
from triage_bisect.build.files_read import read_calls
from triage_bisect.build.python.failed_kernels import FailedKernel, failed_kernels
from triage_bisect.build.python.instrumentation import shim_home
from triage_bisect.build.python.observations import PythonObservations
from triage_bisect.build.spec import BuildSpec
from triage_bisect.cache.workspace import Workspace
from triage_bisect.launcher.main import RECORDS, Record
from triage_bisect.system.stamps import is_under

LATEST = 4  # of the commands whose exit status is not known


class Command(NamedTuple):
    """A command that a build ran."""

    words: list[str]
    folder: str
    environment: dict[str, str]


def suspects_of_failure(workspace: Workspace, spec: BuildSpec) -> tuple[list[Command], list[FailedKernel]]:
    """Return the commands and the Triton kernels. The workspace must still hold the build."""
    environment: Mapping[str, str] = workspace.environment(spec.environment, spec.settings.env)
    paths = sorted((workspace.scratch / RECORDS).glob("*.json"), key=lambda path: path.stat().st_mtime_ns)
    records: list[Record] = [json.loads(path.read_text()) for path in paths]
    failed = [
        Command(each["command"], each["folder"], each["environment"]) for each in records if each["status"]
    ]
    others = PythonObservations(workspace, spec.settings).programs_run()[-LATEST:]
    others += [(call["command"], call["folder"]) for call in read_calls(workspace) if call["status"]]
    logged = list(logged_jobs(workspace, dict(environment)))
    others += [(each["command"], each["folder"]) for each in logged[::-1][:LATEST]]
    # A wrapper of triage's own goes with the workspace, and the program behind it is listed too.
    real = [(words, folder) for words, folder in others if not is_under(words[0], str(workspace.scratch))]
    commands = [*failed, *(Command(words, folder, dict(environment)) for words, folder in real)]
    return commands, failed_kernels(shim_home(workspace))
