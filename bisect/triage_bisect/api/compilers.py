"""Running and watching compilers outside a build."""

from triage_bisect.build.python.failed_kernels import FailedKernel, failed_kernels, watch_triton
from triage_bisect.launcher.arguments import Arguments, with_response_files
from triage_bisect.launcher.probe import device_target, list_jobs, optimization
from triage_bisect.system.process import execute
from triage_bisect.toolchain.versions import program_version
