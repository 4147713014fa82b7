"""Changes a device compile as one side of a comparison asks: more flags, another compiler, another target."""

import os
from typing import TypedDict

from triage_bisect.launcher.arguments import TARGET_OPTIONS, Arguments


class Compiler(TypedDict):
    """The programs that take the place of the build's own."""

    hipcc: str | None
    clang: str
    clang_folder: str  # it holds that clang under each name by which a hipcc may call it
    version: str  # of that clang


class OverridePlan(TypedDict):
    """What the builder tells the launcher to change."""

    flags: list[str]
    flags_by_output: dict[str, list[str]]  # in place of `flags`, by the absolute path of an object
    compiler: Compiler | None
    target: str | None


def took_effect(plan: OverridePlan, version: str) -> bool:
    """Return whether a changed command, whose clang has this version, is as the plan wants it."""
    return plan["compiler"] is None or plan["compiler"]["version"] == version


def overridden(
    plan: OverridePlan, arguments: Arguments, environment: dict[str, str]
) -> tuple[list[str], dict[str, str]]:
    """Return a device compile's command and environment with the plan's changes."""
    program, groups = arguments.program, arguments.groups
    if target := plan["target"]:
        groups = [group for group in groups if not group[0].startswith(TARGET_OPTIONS)]
        groups.append([f"--offload-arch={target}"])
    if compiler := plan["compiler"]:
        if not os.path.basename(program).startswith("hipcc"):
            program = compiler["clang"]
        elif compiler["hipcc"]:
            program = compiler["hipcc"]
        else:
            # hipcc adds flags such as -O3, and the two sides must differ in the compiler alone.
            environment = environment | {"HIP_CLANG_PATH": compiler["clang_folder"]}
    output = os.path.abspath(arguments.output(arguments.sources[0]))
    flags = plan["flags_by_output"].get(output, plan["flags"])
    return [program, *(word for group in groups for word in group), *flags], environment
