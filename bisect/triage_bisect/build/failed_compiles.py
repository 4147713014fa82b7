"""Lists the compiles that may have made a build fail."""

from triage_bisect.build.compile_commands import logged_jobs
from triage_bisect.build.files_read import launcher_records, read_calls
from triage_bisect.build.python.failed_kernels import FailedKernel, failed_kernels
from triage_bisect.build.python.instrumentation import shim_home
from triage_bisect.build.python.observations import PythonObservations
from triage_bisect.build.spec import BuildSpec
from triage_bisect.cache.workspace import Workspace
from triage_bisect.system.stamps import is_under

LATEST = 4  # of the commands whose exit status is not known
Command = tuple[list[str], str, dict[str, str]]  # its words, its folder and its environment


def suspects_of_failure(workspace: Workspace, spec: BuildSpec) -> tuple[list[Command], list[FailedKernel]]:
    """Return the commands and the Triton kernels. The workspace must still hold the build."""
    environment = workspace.environment(spec.environment, spec.settings.env)
    records = (each for each in launcher_records(workspace) if each["status"])
    failed = [(each["command"], each["folder"], each["environment"]) for each in records]
    others = PythonObservations(workspace, spec.settings).programs_run()[-LATEST:]
    others += [(call["command"], call["folder"]) for call in read_calls(workspace) if call["status"]]
    logged = list(logged_jobs(workspace, environment))
    others += [(each["command"], each["folder"]) for each in logged[::-1][:LATEST]]
    # A wrapper of triage's own goes with the workspace, and the program behind it is listed too.
    scratch = str(workspace.scratch)
    real = [(words, folder, environment) for words, folder in others if not is_under(words[0], scratch)]
    return [*failed, *real], failed_kernels(shim_home(workspace))
