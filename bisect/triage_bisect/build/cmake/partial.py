"""Builds a part of a CMake project: all that is generated, and then only the sources that are asked for.

The generators run first, so that a generated header is compared by its content like any other.
"""

import os
import shlex
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from triage_bisect.build.cmake.file_api import Reply
from triage_bisect.build.cmake.ninja import Steps, read_steps
from triage_bisect.build.cmake.survey import Surveyor
from triage_bisect.build.device_jobs import list_device_jobs, prepare
from triage_bisect.build.interception import LAUNCHER_NAME
from triage_bisect.build.spec import BuildSpec
from triage_bisect.cache.workspace import Workspace
from triage_bisect.launcher.arguments import TARGET_OPTIONS, Arguments
from triage_bisect.launcher.main import without_job_logs
from triage_bisect.model.manifest import BuildDetails
from triage_bisect.model.survey import DEVICE_CODE_SUFFIX, Shortcut, SurveyedSource
from triage_bisect.system.process import Outcome
from triage_bisect.system.stamps import is_under
from triage_bisect.system.text import first_of, printable

# With these, the code of a kernel is generated when all the objects are linked.
WHOLE_PROGRAM_FLAGS = ("-fgpu-rdc", "-fcuda-rdc", "-flto", "-foffload-lto", "-rdc=true", "-dlink")
COMPILE_CACHES = ("ccache", "sccache")  # launchers that leave a command as it is
SUCCESS = Outcome(0)
# The code objects of the compiles that a builder has run for the device side alone, by their digests.
DeviceCode = dict[str | None, list[bytes]]


class PartialBuild:
    """The build step of a configured project whose settings ask for a shortcut."""

    def __init__(
        self,
        spec: BuildSpec,
        workspace: Workspace,
        environment: Mapping[str, str],
        details: BuildDetails,
        device_code: DeviceCode,
        execute: Callable[[Sequence[str], str], Outcome],
    ) -> None:
        """`execute` runs a command of the build, and is also given the text that reports show for it."""
        self._spec, self._workspace, self._environment = spec, workspace, without_job_logs(environment)
        self._details, self._device_code, self._execute = details, device_code, execute

    def run(self, shortcut: Shortcut, cmake: str, reply: Reply) -> Outcome:
        """Build the part. If only the whole will do, build nothing and leave the reason in the details."""
        ninja = reply.cache.get("CMAKE_MAKE_PROGRAM", "")
        targets = self._spec.settings.cmake_targets or ("all",)
        is_ninja = reply.cache.get("CMAKE_GENERATOR") == "Ninja"
        steps = read_steps(ninja, self._workspace.build, targets, self._environment) if is_ninja else None
        self._details.why_whole = _obstacle(steps, self._workspace)
        if steps is None or self._details.why_whole:
            return SUCCESS
        if not (outcome := self._build(cmake, steps.others)).succeeded:
            return outcome
        surveyor = Surveyor(self._spec, self._workspace, self._environment, steps)
        self._details.survey = survey = surveyor.survey()
        known = set(shortcut.leave_out)
        wanted = [source for source in survey.sources if source.digest not in known]
        if shortcut.outputs is not None:
            wanted = [source for source in wanted if source.output in shortcut.outputs]
        if shortcut.device_only:
            sure = [source for source in wanted if source.targets and source.digest]
            sure = [each for each in sure if not shortcut.words or surveyor.could_name(each, shortcut.words)]
            if not (outcome := self._compile_device_sides(ninja, steps, sure, shortcut.processors)).succeeded:
                return outcome
            wanted = [source for source in wanted if source.targets and not source.digest]
        return self._build(cmake, [source.output for source in wanted])

    def _build(self, cmake: str, outputs: list[str]) -> Outcome:
        command = [cmake, "--build", str(self._workspace.build), "--target"]
        if not outputs:
            return SUCCESS
        return self._execute([*command, *outputs], f"{shlex.join(command)} {first_of(outputs)}")

    def _compile_device_sides(
        self, ninja: str, steps: Steps, sources: list[SurveyedSource], processors: Sequence[str]
    ) -> Outcome:
        """Put each source's code objects into the build folder. Only those that are new are compiled."""
        scripts, products = [], {}
        for number, source in enumerate(sources):
            targets = [
                each for each in source.targets if not processors or each.partition(":")[0] in processors
            ]
            if source.digest in self._device_code or not targets:
                continue
            arguments = Arguments(steps.compiles[source.output])
            folder = self._workspace.scratch / f"device{number}"
            command = [*arguments.flags(*TARGET_OPTIONS), *(f"--offload-arch={each}" for each in targets)]
            jobs = list_device_jobs(
                [*command, *arguments.sources], self._workspace.build, self._environment, folder
            )
            if not jobs:
                self._details.why_whole = f"the device side of {source.output} cannot be compiled by itself"
                return SUCCESS
            (_, script), products[source.digest] = prepare(jobs, folder)
            scripts.append(script)
        if scripts:
            # ninja runs them on all cores. A workspace's path needs no quoting.
            plan = self._workspace.scratch / "device-sides.ninja"
            rules = "".join(f"build {script}.done: compile {script}\n" for script in scripts)
            plan.write_text(
                f"rule compile\n  command = /bin/sh $in\n  description = Compiling device code\n{rules}"
            )
            command = [ninja, "-C", str(self._workspace.build), "-f", str(plan)]
            if not (outcome := self._execute(command, "(the device side of some sources)")).succeeded:
                return outcome
        self._device_code.update(
            {key: [path.read_bytes() for path in paths] for key, paths in products.items()}
        )
        for source in sources:
            folder = Path(os.path.normpath(self._workspace.build / f"{source.output}{DEVICE_CODE_SUFFIX}"))
            folder.mkdir(parents=True)
            for number, code in enumerate(self._device_code.get(source.digest, ())):
                (folder / str(number)).write_bytes(code)
        return SUCCESS


def _obstacle(steps: Steps | None, workspace: Workspace) -> str | None:
    if steps is None:
        return "the steps of the build are not known in advance; that takes CMake's Ninja generator"
    for launcher in sorted(steps.launchers - {str(workspace.scratch / LAUNCHER_NAME)}):
        if os.path.basename(launcher) not in COMPILE_CACHES or is_under(launcher, str(workspace.root)):
            return f"the project runs its compiler through {printable(os.path.basename(launcher))}"
    if any("&&" in command for command in steps.compiles.values()):
        return "the project adds steps of its own to a compile"
    words = (word for command in (*steps.compiles.values(), *map(str.split, steps.links)) for word in command)
    flag = next((word for word in words if word.startswith(WHOLE_PROGRAM_FLAGS)), None)
    return flag and f"with {flag}, code is generated from all the sources together"
