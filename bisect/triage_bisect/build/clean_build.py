"""The steps of one clean build, in order: check out, run the commands, and examine what they left."""

import os
from collections.abc import Mapping
from pathlib import Path

from triage_bisect.build import artifacts, compile_commands
from triage_bisect.build.artifacts import ListKernels
from triage_bisect.build.blind_spots import BlindSpots
from triage_bisect.build.commands import BuildMemory, Commands
from triage_bisect.build.files_read import copied_sources, files_read, read_calls
from triage_bisect.build.overrides import missed_compiles
from triage_bisect.build.python import instrumentation
from triage_bisect.build.python.observations import PythonObservations
from triage_bisect.build.spec import BuildSpec
from triage_bisect.cache.store import Build
from triage_bisect.cache.workspace import Workspace
from triage_bisect.git.checkout import check_out
from triage_bisect.launcher.main import Call, Record
from triage_bisect.model.manifest import BuildDetails, Manifest
from triage_bisect.system.process import Outcome
from triage_bisect.system.progress import Progress
from triage_bisect.system.stamps import is_under
from triage_bisect.system.text import printable
from triage_bisect.system.transient_failures import OUT_OF_SPACE, OutputWatcher, was_killed

TESTS_FAILED = Outcome(status=1)  # how pytest and unittest end


def run_clean_build(
    spec: BuildSpec,
    workspace: Workspace,
    folder: Path,
    *,
    memory: BuildMemory,
    ccache: Mapping[str, str] | None,
    list_kernels: ListKernels,
    progress: Progress,
) -> Build:
    """Build a revision from nothing in a workspace, and put its logs and artifacts into `folder`."""
    settings = spec.settings
    build = Build(folder, _new_manifest(spec, workspace), BuildDetails())
    manifest, details = build.manifest, build.details

    workspace.reset()
    check_out(spec.source, workspace.source)
    checked_out = artifacts.list_files(workspace)
    names = [name.partition("/")[2] for name in checked_out]
    details.files = list(map(printable, names))
    instrumentation.install(spec, workspace, names)

    commands = Commands(spec, workspace, build, progress)
    commands.build(memory, ccache, sorted(checked_out))
    after_build = at_end = artifacts.list_files(workspace)
    if settings.run and not manifest.failure:
        commands.run(settings.run)
    python = PythonObservations(workspace, settings)
    _record_python(python, commands.build_outcome, spec.environment, manifest)
    if settings.run or settings.follows_python:
        at_end = artifacts.list_files(workspace)

    written = artifacts.written_since(checked_out, at_end)
    records = (
        compile_commands.read_records(workspace, written, commands.environment) if manifest.commands else []
    )
    calls = [
        *read_calls(workspace),
        *(Call(files=[script], status=1, command=[], folder="") for script in python.failed_scripts()),
    ]
    _record_transient_failures(records, calls, commands.watcher, workspace, build)
    read = files_read(records, calls, workspace, at_end)
    blind_spots = BlindSpots(records, calls, read, workspace, checked_out, build)
    blind_spots.complete_the_log()
    compile_commands.record_units(records, spec, workspace, at_end, build)
    python.record_compilers(details)
    if manifest.failure:
        artifacts.collect_dumps(written, settings, workspace, build)
        return build

    artifacts.collect(written, at_end, settings, workspace, build, list_kernels)
    manifest.run_made_artifacts = any(
        after_build.get(name) != at_end.get(name) for name in manifest.artifacts
    )
    blind_spots.record(spec, commands.cmake_scripts, list_kernels)
    # A partial build may have been asked to compile nothing.
    if not settings.shortcut or any(record["probe"]["targets"] for record in records):
        manifest.blind_spots += missed_compiles(settings.overrides, records)
    used = {*read, *python.files_read(), *(str(workspace.root / name) for name in manifest.artifacts)}
    details.read = blind_spots.in_checkout(used | copied_sources(used, workspace, checked_out))
    details.read_outside = sorted(printable(path) for path in read if not is_under(path, str(workspace.root)))
    return build


def _new_manifest(spec: BuildSpec, workspace: Workspace) -> Manifest:
    return Manifest(
        root=str(workspace.root),
        arch=list(spec.settings.arch),
        flags=list(map(printable, spec.settings.overrides.flags)),
        environment={printable(name): printable(value) for name, value in spec.settings.env.items()},
        missing_submodules=spec.source.all_missing(),
        recipes=list(spec.settings.recipes),
        used_cmake=spec.settings.build is None,
    )


def _record_python(
    python: PythonObservations, outcome: Outcome | None, environment: Mapping[str, str], manifest: Manifest
) -> None:
    manifest.failed_tests, manifest.skipped_tests = python.failed_tests(), python.skipped_tests()
    manifest.other_compilers = python.compilers(environment)
    if manifest.failed_tests and outcome == TESTS_FAILED:
        # A change to a kernel often fails a test, and the kernels are then what the user wants to see.
        manifest.failure, manifest.run_failure = None, manifest.failure
    if not manifest.failure:
        manifest.scopes = python.write_captures()
        manifest.blind_spots = python.blind_spots()
        python.name_triton_constants()


def _record_transient_failures(
    records: list[Record], calls: list[Call], watcher: OutputWatcher, workspace: Workspace, build: Build
) -> None:
    """A script may carry on after a step was killed, and exit with 0 with half of its files written."""
    failed = [record for record in records if record["status"]]
    for record in failed:
        watcher.read(os.fsencode(record["diagnostics"]))  # the build may have kept them from its log
    statuses = [*(record["status"] for record in failed), *(call["status"] for call in calls)]
    details = build.details
    details.out_of_space = watcher.disk_full(workspace.root)
    details.transient_failure |= details.out_of_space or watcher.cut_short or any(map(was_killed, statuses))
    if details.out_of_space:
        build.manifest.failure = OUT_OF_SPACE
