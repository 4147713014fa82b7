"""One clean build in a workspace, from checkout to manifest."""

import os
import shlex
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec import structs

from triage_bisect import harvest, instruments, records
from triage_bisect.accidents import OUT_OF_SPACE, Signs, was_killed
from triage_bisect.cache import Cache
from triage_bisect.checkout import check_out
from triage_bisect.cmake import build_with_cmake, plan_cmake
from triage_bisect.detection import Detections
from triage_bisect.files_read import files_read, originals, read_calls
from triage_bisect.git import printable
from triage_bisect.interception import intercept
from triage_bisect.launcher import Call, Record
from triage_bisect.leftovers import backdate_untracked
from triage_bisect.manifest import ARTIFACTS, BUILD_LOG, RUN_LOG, Local, Manifest
from triage_bisect.observations import Observations
from triage_bisect.order import Order
from triage_bisect.oversights import Oversights
from triage_bisect.process import Outcome, execute, shell
from triage_bisect.progress import Progress
from triage_bisect.stamps import digest, is_under
from triage_bisect.toolchain import named_files, named_paths
from triage_bisect.workspace import Workspace

GENERATED = "generated"
TESTS_FAILED = 1  # the exit status of pytest and of unittest


class Attempt:
    def __init__(
        self,
        order: Order,
        workspace: Workspace,
        cache: Cache,
        detections: Detections,
        staged: Path,
        progress: Progress,
    ) -> None:
        self._order = order
        self._settings = order.settings
        self._workspace = workspace
        self._cache = cache
        self._staged = staged
        self._progress = progress
        self._project = workspace.source / order.settings.directory
        self._environment = instruments.environment(order, workspace)
        self._deadline: float | None = None
        self._signs = Signs()
        self._detections = detections
        self._cmake_scripts: list[str] = []
        self.local = Local()
        self.manifest = Manifest(
            root=str(workspace.root),
            arch=list(order.settings.arch),
            environment={printable(name): printable(value) for name, value in order.settings.env.items()},
            missing_submodules=order.source.all_missing(),
            recipes=list(order.settings.recipes),
        )

    def run(self, inspect: harvest.Inspect) -> None:
        self._workspace.reset()
        check_out(self._order.source, self._workspace.source)
        backdate_untracked(self._order.source, self._workspace.source)
        fresh = harvest.listing(self._workspace)
        names = [name.partition("/")[2] for name in fresh]
        self.local.files = list(map(printable, names))
        instruments.install(self._order, self._workspace, names)
        self.manifest.failure = self._build(digest(list(fresh)))
        built = finished = harvest.listing(self._workspace)
        if self._settings.run and not self.manifest.failure:
            self.manifest.run_failure = self._run(self._settings.run)
        observed = Observations(self._workspace, self._settings)
        self._note_python(observed)
        if self._settings.run or self._settings.observes:
            finished = harvest.listing(self._workspace)
        made = harvest.made(fresh, finished)
        found = self._records(made)
        calls = read_calls(self._workspace)
        calls += [Call(files=[script], status=1) for script in observed.failed_scripts()]
        self._note_accidents(found, calls)
        read = files_read(found, calls, self._workspace, finished)
        oversights = Oversights(found, calls, read, self._workspace, fresh, self._staged)
        oversights.complete_the_log()
        self._note_commands(found, finished)
        if not self.manifest.failure:
            self._keep_artifacts(made, finished, inspect)
            self._keep_generated(made)
            self._note_oversights(oversights, inspect)
            artifacts = (str(self._workspace.root / name) for name in self.manifest.artifacts)
            used = {*read, *observed.files_read(), *artifacts}
            self.local.read = oversights.in_checkout(used | originals(used, self._workspace, fresh))
            outside = (path for path in read if not is_under(path, str(self._workspace.root)))
            self.local.read_outside = sorted(map(printable, outside))
            self.manifest.run_made_artifacts = any(
                built.get(n) != finished.get(n) for n in self.manifest.artifacts
            )

    def _note_accidents(self, found: list[Record], calls: list[Call]) -> None:
        """A script may carry on, and exit with 0, with half of its files written."""
        for record in (record for record in found if record["status"]):
            self._signs.read(os.fsencode(record["diagnostics"]))  # the build may have hidden them
            self.local.accident |= was_killed(record["status"])
        self.local.accident |= any(was_killed(call["status"]) for call in calls)
        if self._signs.disk_full(self._workspace.root):
            self.manifest.failure, self.local.accident = OUT_OF_SPACE, True
        self.local.accident |= self._signs.cut_short

    def _note_python(self, observed: Observations) -> None:
        manifest = self.manifest
        manifest.failed_tests, manifest.skipped_tests = observed.failed_tests(), observed.skipped_tests()
        if manifest.failed_tests and manifest.failure == str(Outcome(TESTS_FAILED)):
            # A change to a kernel often fails a test, and the kernels are then what the user wants to see.
            manifest.failure, manifest.run_failure = None, manifest.failure
        if not manifest.failure:
            manifest.scopes = observed.write_captures()
            manifest.blind_spots = observed.blind_spots()
            observed.name_triton_constants()

    def _build(self, file_names: str) -> str | None:
        (self._staged / BUILD_LOG).touch()
        if self._settings.build is None and not (self._project / "CMakeLists.txt").is_file():
            if self._settings.observes and self._settings.run and self._project.is_dir():
                return None  # a Python project needs no building before it runs
            where = os.path.join(self._settings.directory, "CMakeLists.txt")
            return f"has no {where}; give the build command with --build{self._project_below()}"
        if not self._project.is_dir():
            return f"has no folder {self._settings.directory}"
        self._start_clock()
        if self._settings.build is None:
            outcome = self._build_with_cmake(file_names)
        else:
            self._intercept(self._environment, file_names)
            outcome = self._execute_shell(self._settings.build, BUILD_LOG)
        return self._failure(outcome)

    def _project_below(self) -> str:
        below = [*self._project.glob("*/CMakeLists.txt")] or [*self._project.glob("*/*/CMakeLists.txt")]
        folder = min(below).parent.relative_to(self._project) if below else None
        return printable(f", or pick a project: -C {folder}") if folder else ""

    def _build_with_cmake(self, file_names: str) -> Outcome:
        plan = plan_cmake(self._workspace, self._settings, self._environment, self._order.source.repository)
        self._intercept(plan.environment, file_names)

        def run(command: list[str]) -> Outcome:
            return self._execute(command, BUILD_LOG, shlex.join(command))

        result = build_with_cmake(plan, self._workspace, self._detections, run)
        self.manifest.build_type, self._cmake_scripts = result.build_type, result.scripts
        return result.outcome

    def _intercept(self, environment: Mapping[str, str], file_names: str) -> None:
        ccache = self._cache.ccache_environment() | (
            {"CCACHE_RECACHE": "1"} if self._settings.recompile else {}
        )
        self._environment = intercept(
            self._workspace,
            environment,
            on_path=self._settings.build is not None,
            ccache=ccache if self._settings.ccache else None,
            file_names=file_names,
        )

    def _run(self, command: str) -> str | None:
        self._progress.step(f"{self._order.label}: running {command}")
        self._start_clock()
        return self._failure(self._execute_shell(command, RUN_LOG))

    def _start_clock(self) -> None:
        self._deadline = self._settings.timeout and time.monotonic() + self._settings.timeout

    def _failure(self, outcome: Outcome) -> str | None:
        if outcome.timed_out:
            return f"timed out after {self._settings.timeout:g} s"
        if outcome.succeeded:
            return None
        self.local.accident |= was_killed(outcome.status) or self._signs.may_be_an_accident
        return str(outcome)

    def _execute_shell(self, command: str, log_name: str) -> Outcome:
        return self._execute(shell(instruments.keeping_the_shim(command, self._workspace)), log_name, command)

    def _execute(self, command: Sequence[str], log_name: str, spelling: str) -> Outcome:
        spelling = spelling.replace(str(self._workspace.source), ".").replace(f"{self._workspace.root}/", "")
        self.manifest.commands.append(printable(spelling))
        with (self._staged / log_name).open("ab") as log:
            return execute(
                command,
                folder=self._project,
                environment=self._environment,
                log=log,
                deadline=self._deadline,
                on_output=self._watch,
                lock=self._workspace.lock,
            )

    def _watch(self, output: bytes) -> None:
        self._progress.output(output)
        self._signs.read(output)

    def _records(self, made: list[str]) -> list[Record]:
        if not self.manifest.commands:
            return []
        databases = [
            str(self._workspace.root / name) for name in made if name.endswith("/compile_commands.json")
        ]
        return records.read_records(self._workspace, databases, self._environment)

    def _note_commands(self, found: list[Record], files: harvest.Listing) -> None:
        for record in found:
            for unit in records.units_of(record, self._workspace):
                self.manifest.units.append(unit)
                self.local.unit_inputs.append(records.digest_of_inputs(record, self._workspace))
                self.local.environments.append(self._set_by_the_build(record))
        logs = [log for name in (BUILD_LOG, RUN_LOG) if (log := self._staged / name).exists()]
        folders = {str(self._project), *(record["folder"] for record in found)}
        self.manifest.spellings = records.spellings(logs, folders, self._workspace, files)
        self.local.compile_cache = [record["cache"] for record in found]
        probes = sorted((record["probe"] for record in found), key=lambda about: not about["targets"])
        self.manifest.compiler = next((about["version"] for about in probes if about["version"]), None)

    def _note_oversights(self, oversights: Oversights, inspect: harvest.Inspect) -> None:
        settings, environment, repository = (
            self._settings,
            self._order.environment,
            self._order.source.repository,
        )
        spots = [*oversights.working_tree_use(repository, named_files(settings, environment))]
        # CMake itself says which scripts it read; an argument for it may have been pointed at the checkout.
        texts = (settings.build or "", settings.run or "", *settings.env.values())
        named = [path for text in texts for path in named_paths(text, environment)]
        used = [
            *named,
            *self._cmake_scripts,
            *named_files(structs.replace(settings, cmake_args=()), environment),
        ]
        self.local.working_tree_paths = oversights.working_tree_paths(repository, used)
        if not self._settings.artifacts:
            spots += oversights.stray_kernels(self.manifest, inspect)
        # CMake stops at a failure, and a failed run is reported as such.
        if self._settings.build is not None and not self.manifest.run_failure:
            spots += oversights.failed_steps()
        self.manifest.blind_spots += map(printable, spots)

    def _set_by_the_build(self, record: Record) -> dict[str, str]:
        changed = record["environment"].items() - self._order.environment.items()
        return {printable(name): printable(value) for name, value in sorted(changed)}

    def _keep_artifacts(self, made: list[str], finished: harvest.Listing, inspect: harvest.Inspect) -> None:
        workspace = self._workspace
        files = [n for n in harvest.regular_files(workspace, made) if harvest.is_wanted(n, self._settings)]
        dumps = {name for name in files if name.startswith(f"{workspace.out.name}/")}
        outputs = {unit.output for unit in self.manifest.units if unit.targets}
        wanted = (
            name for name in files if name in outputs or not (self._settings.artifacts or name in dumps)
        )
        symbols = {name: inspect(workspace.root / name) for name in wanted}
        for unit in self.manifest.units:
            unit.symbols = (symbols[unit.output] or []) if unit.output in symbols else None
        if self._settings.artifacts:
            matches = {
                p: harvest.matching(workspace, finished, p, self._settings) for p in self._settings.artifacts
            }
            self.manifest.unmatched = [pattern for pattern, names in matches.items() if not names]
            artifacts = {name for names in matches.values() for name in names}
            artifacts |= {name for name in dumps if os.path.dirname(name) in self.manifest.scopes}
        else:
            artifacts = dumps | {name for name, found in symbols.items() if found is not None}
        self.manifest.artifacts = sorted(map(printable, artifacts))
        harvest.keep(workspace, artifacts, self._staged / ARTIFACTS)

    def _keep_generated(self, made: list[str]) -> None:
        """So that the IR can be had later without building again."""
        if not any(unit.targets for unit in self.manifest.units):
            return
        root = self._workspace.root
        files = harvest.regular_files(self._workspace, made)
        text = harvest.generated_text(self._workspace, sorted(set(files) - set(self.manifest.artifacts)))
        if text is not None:
            harvest.keep(self._workspace, text, self._staged / GENERATED)
            self.local.links = {
                printable(n): printable(os.readlink(root / n)) for n in made if (root / n).is_symlink()
            }
            self.local.restorable = True
