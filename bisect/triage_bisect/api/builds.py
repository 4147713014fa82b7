"""Building a revision, and reading what the build left."""

from triage_bisect.build.builder import Builder
from triage_bisect.build.compile_commands import compile_flags
from triage_bisect.build.device_compiler import (
    Compiled,
    DeviceCompiler,
    Option,
    Variation,
    device_jobs_of,
    options_of,
)
from triage_bisect.build.failed_compiles import suspects_of_failure
from triage_bisect.build.replay import replay_for_ir, replay_for_warnings
from triage_bisect.build.single_source import SingleSource, SourceResult
from triage_bisect.build.spec import BuildSpec
from triage_bisect.cache.folder import Cache, cache_folder
from triage_bisect.cache.store import Build
from triage_bisect.model.manifest import (
    ARTIFACTS,
    AUDIT_LOG,
    BUILD_LOG,
    FORMAT_VERSION,
    MANIFEST_FILE,
    RUN_LOG,
    Manifest,
    Unit,
    ir_name,
)
from triage_bisect.model.recipe import checked_hooks, select_recipes
from triage_bisect.model.settings import Overrides, PassLog, Settings
from triage_bisect.model.survey import DEVICE_CODE_SUFFIX, Shortcut, SurveyedSource
from triage_bisect.shim.pass_logs import LOG_NAME as PASS_LOG_NAME
from triage_bisect.system.errors import DriverError
from triage_bisect.system.progress import Progress
