"""What is recorded about a build. A saved build holds the manifest, so its fields are a promise."""

import os

from msgspec import Struct

from triage_bisect.model.survey import Survey

MANIFEST_FILE = "triage-build.json"
FORMAT_VERSION = 1
BUILD_LOG, RUN_LOG, AUDIT_LOG = "build.log", "run.log", "audit.log"
ARTIFACTS = "artifacts"


class Unit(Struct, kw_only=True):
    """A translation unit: one source, as one command compiled it."""

    command: list[str]
    folder: str
    source: str  # as the command spells it
    output: str  # relative to the workspace
    targets: list[str] = []  # none for host code
    symbols: list[str] | None = None  # of the kernels in its output; None if that is gone
    stamp: str | None = None  # of the source's content
    appended: list[str] = []  # the flags that a wrapper such as hipcc adds, where they bear on warnings
    compiler: str | None = None  # as the compiler gave its version: "Debian clang version 15.0.6"
    optimization: str | None = None  # of its device code: "-O3"

    @property
    def effective_command(self) -> list[str]:
        """The command with the flags that a wrapper added to it."""
        return [*self.command, *self.appended]

    @property
    def path(self) -> str:
        """The absolute path of the source."""
        return os.path.normpath(os.path.join(self.folder, self.source))


class Manifest(Struct, kw_only=True):
    """What a build did and produced. Paths are those of the workspace that it ran in."""

    format: int = FORMAT_VERSION
    label: str = ""
    commit: str = ""
    subject: str = ""
    root: str  # the workspace: it held the checkout (src), the build folder (build) and $TRIAGE_OUT (out)
    commands: list[str] = []
    environment: dict[str, str] = {}  # only what the user set
    arch: list[str] = []
    flags: list[str] = []  # those that --old-flags or --new-flags appended to each device compile
    compiler: str | None = None
    other_compilers: list[str] = []  # of the recipes: "IREE compiler version 3.9.0", "XLA of jaxlib 0.8.1"
    used_cmake: bool = False  # triage itself ran it, since no build command was given
    failure: str | None = None  # how the build ended, if it failed: "exited with status 1"
    build_type: str | None = None  # CMake's
    run_failure: str | None = None
    run_timed_out: bool = False
    run_made_artifacts: bool = False
    units: list[Unit] = []
    spellings: dict[str, str] = {}  # relative paths in the log, and what they are relative to the workspace
    artifacts: list[str] = []  # relative to the workspace
    unmatched: list[str] = []  # the --artifacts patterns that found nothing
    missing_submodules: dict[str, str] = {}
    replay_failures: list[str] = []  # why a saved build lacks some IR
    audit_failures: list[str] = []
    recipes: list[str] = []  # each has the folder out/<name>
    scopes: dict[str, str] = {}  # the folders of --hook's captures, with their test ids; empty for no test
    blind_spots: list[str] = []  # why the kernels may not be all, or not this revision's
    failed_tests: list[str] = []
    skipped_tests: list[str] = []


class BuildDetails(Struct, kw_only=True):
    """What else is known about a build. It serves the current run, and is not in a saved build."""

    environments: list[dict[str, str]] = []  # for each unit, the variables that the build itself set
    files: list[str] = []  # those of the checkout, which lacks what sparse patterns exclude
    read: list[str] = []  # the files of the checkout that compilers were seen to read
    readers: dict[str, list[int]] = {}  # for such a file, the units that are known to have read it
    read_outside: list[str] = []  # the other files that they read, such as ROCm's headers
    working_tree_paths: list[str] = []  # what the build took from the user's working tree, from its top
    unit_inputs: list[str | None] = []  # for each unit, a digest of its command and files, if they are known
    compile_cache: list[str] = []  # for each compile, what the compile cache did, in words for the user
    transient_failure: bool = False  # a step was killed, or lacked disk, memory or network
    out_of_space: bool = False
    iree_commands: list[list[str]] = []
    triton_pythons: dict[str, dict[str, str]] = {}  # each Python that ran Triton, with Triton's variables
    links: dict[str, str] = {}  # the links that the build made
    survey: Survey | None = None  # of a partial build
    why_whole: str | None = None  # why a partial build will not do; it has then left its work undone
    restorable: bool = False  # all that the build generated was kept


def ir_name(index: int, target: str) -> str:
    """Return the name under which a build keeps the IR of one unit for one target."""
    return f"ir/{index}-{target.replace(':', '_')}.ll"
