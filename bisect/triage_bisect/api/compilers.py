"""Running and watching compilers outside a build."""

from triage_bisect.build.python.failed_kernels import FailedKernel, failed_kernels
from triage_bisect.build.python.instrumentation import watch_triton
from triage_bisect.launcher.arguments import Arguments, with_response_files
from triage_bisect.launcher.probe import device_target, list_jobs, optimization
from triage_bisect.system.process import execute
from triage_bisect.system.queries import query
from triage_bisect.toolchain.hip import (
    SAMPLE_KERNEL,
    build_environment,
    compile_sample,
    hip_compiler,
    installed_gpus,
    probe_hip,
    require_hip_compiler,
)
from triage_bisect.toolchain.versions import program_version
