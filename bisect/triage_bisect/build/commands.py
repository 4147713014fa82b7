"""Runs the commands of one build: CMake or the user's build command, and then the --run command."""

import os
import shlex
import time
from collections.abc import Mapping, Sequence
from functools import partial

from triage_bisect.build.cmake.configure import CMakeBuild, configure, plan_cmake
from triage_bisect.build.cmake.detection import Detections
from triage_bisect.build.cmake.partial import DeviceCode, PartialBuild
from triage_bisect.build.interception import intercept
from triage_bisect.build.overrides import plan_overrides
from triage_bisect.build.python import instrumentation
from triage_bisect.build.spec import BuildSpec
from triage_bisect.cache.store import Build
from triage_bisect.cache.workspace import Workspace
from triage_bisect.model.manifest import BUILD_LOG, RUN_LOG
from triage_bisect.system.process import Outcome, execute, shell
from triage_bisect.system.progress import Progress
from triage_bisect.system.text import printable
from triage_bisect.system.transient_failures import OutputWatcher, was_killed


class BuildMemory:
    """What the builds in one workspace keep for the later ones of the same run."""

    def __init__(self) -> None:
        self.detections = Detections()
        self.device_code: DeviceCode = {}


class Commands:
    """Runs commands in a checked-out workspace, and records in the build what ran and how it ended."""

    def __init__(self, spec: BuildSpec, workspace: Workspace, build: Build, progress: Progress) -> None:
        self.environment = instrumentation.environment(spec, workspace)
        self.folder = workspace.source / spec.settings.directory
        self.watcher = OutputWatcher()
        self.build_outcome: Outcome | None = None  # None until a build command has run
        self.cmake_scripts: list[str] = []  # the files that CMake's configure step read
        self._spec = spec
        self._settings = spec.settings
        self._workspace = workspace
        self._build = build
        self._progress = progress
        self._deadline: float | None = None

    def build(self, memory: BuildMemory, ccache: Mapping[str, str] | None, file_names: list[str]) -> None:
        """Build the project, with the launcher in front of its compilers.

        `ccache` holds ccache's variables, or is None to do without. `file_names` are those of the checkout.
        """
        settings, manifest = self._settings, self._build.manifest
        (self._build.folder / BUILD_LOG).touch()
        if settings.build is None and not (self.folder / "CMakeLists.txt").is_file():
            is_python_project = settings.follows_python and settings.run and self.folder.is_dir()
            manifest.failure = None if is_python_project else self._no_cmake_project()
            return
        if not self.folder.is_dir():
            manifest.failure = f"has no folder {settings.directory}"
            return
        self._start_clock()
        with_launcher = partial(
            intercept,
            self._workspace,
            ccache=ccache,
            file_names=file_names,
            overrides=plan_overrides(settings.overrides, self._workspace, self.environment),
        )
        if settings.build is not None:
            self.environment = with_launcher(self.environment, on_path=True)
            self.build_outcome = self._execute_shell(settings.build, BUILD_LOG)
        else:
            plan = plan_cmake(self._workspace, settings, self.environment, self._spec.source.repository)
            self.environment = with_launcher(plan.environment, on_path=False)
            self.build_outcome = self._build_with_cmake(plan, memory)
        manifest.failure = self._failure(self.build_outcome)

    def run(self, command: str) -> None:
        """Run the --run command in the built workspace."""
        self._progress.step(f"{self._spec.label}: running {command}")
        self._start_clock()
        outcome = self._execute_shell(command, RUN_LOG)
        self._build.manifest.run_failure = self._failure(outcome)
        self._build.manifest.run_timed_out = outcome.timed_out

    def _build_with_cmake(self, plan: CMakeBuild, memory: BuildMemory) -> Outcome:
        reply = configure(plan, self._workspace, memory.detections, self._execute)
        if isinstance(reply, Outcome):
            return reply
        self._build.manifest.build_type, self.cmake_scripts = plan.build_type, reply.scripts()
        if not self._settings.shortcut:
            return self._execute(plan.build)
        spec, workspace, details = self._spec, self._workspace, self._build.details
        part = PartialBuild(spec, workspace, self.environment, details, memory.device_code, self._execute)
        return part.run(self._settings.shortcut, plan.build[0], reply)

    def _no_cmake_project(self) -> str:
        script = os.path.join(self._settings.directory, "CMakeLists.txt")
        below = [*self.folder.glob("*/CMakeLists.txt")] or [*self.folder.glob("*/*/CMakeLists.txt")]
        other = f", or pick a project: -C {min(below).parent.relative_to(self.folder)}" if below else ""
        return printable(f"has no {script}; give the build command with --build{other}")

    def _start_clock(self) -> None:
        self._deadline = self._settings.timeout and time.monotonic() + self._settings.timeout

    def _failure(self, outcome: Outcome) -> str | None:
        """Return how a command failed, in words, and note whether the machine may be the cause."""
        if outcome.timed_out:
            return f"timed out after {self._settings.timeout:g} s"
        if outcome.succeeded:
            return None
        self._build.details.transient_failure |= (
            was_killed(outcome.status) or self.watcher.saw_transient_error
        )
        return str(outcome)

    def _execute_shell(self, command: str, log_name: str) -> Outcome:
        with_shim = instrumentation.with_shim_on_pythonpath(command, self._workspace)
        return self._execute(shell(with_shim), command, log_name)

    def _execute(
        self, command: Sequence[str], shown: str | None = None, log_name: str = BUILD_LOG
    ) -> Outcome:
        """`shown` stands for the command in reports."""
        shown = shlex.join(command) if shown is None else shown
        shown = shown.replace(str(self._workspace.source), ".").replace(f"{self._workspace.root}/", "")
        self._build.manifest.commands.append(printable(shown))
        with (self._build.folder / log_name).open("ab") as log:
            return execute(
                command,
                folder=self.folder,
                environment=self.environment,
                log=log,
                deadline=self._deadline,
                on_output=self._watch,
                lock=self._workspace.lock,
            )

    def _watch(self, output: bytes) -> None:
        self._progress.output(output)
        self.watcher.read(output)
