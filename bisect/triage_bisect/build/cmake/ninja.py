"""Asks ninja for the steps of a configured CMake project."""

import json
import os
import shlex
import subprocess
from collections.abc import Mapping, Sequence
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from triage_bisect.launcher.arguments import Arguments, with_response_files

# CMake names its rules like CXX_COMPILER__kernels_Release and HIP_SHARED_LIBRARY_LINKER__kernels_Release.
COMPILE_RULES = ("C_COMPILER__", "CXX_COMPILER__", "HIP_COMPILER__")
LINK_RULE, SYMLINK_RULE = "_LINKER__", "CMAKE_SYMLINK_"
# CMake puts the shell's empty command where a link has no step before it or after it.
PLAIN_LINK = (": && ", " && :")


class Steps(NamedTuple):
    """What building some targets takes. Outputs are named as ninja names them."""

    compiles: dict[str, list[str]]  # the command of each object, which runs in the build folder
    links: list[str]  # the shell command of each library and program
    others: list[str]  # the outputs of custom commands, of other languages, and of links with added steps
    outputs: set[str]  # of all those
    launchers: set[str]  # the words that stand in front of a compiler


def read_steps(
    ninja: str, build: Path, targets: Sequence[str], environment: Mapping[str, str]
) -> Steps | None:
    """Return the steps of these targets, or None if they cannot all be accounted for."""

    def tool(*arguments: str) -> str:
        done = subprocess.run(
            [ninja, "-t", *arguments], cwd=build, env=environment, capture_output=True, check=True
        )
        return os.fsdecode(done.stdout)

    try:
        # `-t inputs` would be more direct, but in ninja 1.11 it leaves out some of the graph.
        needed = set(tool("commands", *targets).split("\n")) - {""}
        edges = [edge for edge in json.loads(tool("compdb"), strict=False) if edge["command"] in needed]
        expanded = {
            edge["output"]: edge["command"] for edge in json.loads(tool("compdb", "-x"), strict=False)
        }
        rules = dict(line.rsplit(": ", 1) for line in tool("targets", "all").splitlines())
        listed = json.loads(os.fsdecode((build / "compile_commands.json").read_bytes()))
        compiles = {_object_of(entry, build): entry["command"] for entry in listed}
    except (subprocess.CalledProcessError, OSError, ValueError, KeyError):
        return None
    steps = Steps({}, [], [], {edge["output"] for edge in edges}, set())
    # compdb has no step that lacks inputs, which a custom command often does.
    if unlisted := needed - {edge["command"] for edge in edges}:
        custom = [name for name, rule in rules.items() if rule == "CUSTOM_COMMAND" and name not in expanded]
        found = {
            name: tool("commands", "-s", name).rstrip("\n") for name in custom if not os.path.isabs(name)
        }
        if not unlisted.issubset(found.values()):
            return None
        steps.others.extend(name for name, command in found.items() if command in unlisted)
    for output in sorted(steps.outputs):
        rule, command = rules[output], expanded[output]
        if rule.startswith(COMPILE_RULES) and output in compiles:
            steps.compiles[output] = with_response_files(shlex.split(compiles[output]), str(build))
            # compile_commands.json leaves a launcher out, and one can change the command.
            steps.launchers.update(takewhile(steps.compiles[output][0].__ne__, shlex.split(command)))
            continue
        is_link = LINK_RULE in rule
        steps.links.extend([command] if is_link else [])
        is_plain_link = is_link and command.startswith(PLAIN_LINK[0]) and command.endswith(PLAIN_LINK[1])
        if not is_plain_link and not rule.startswith(SYMLINK_RULE):
            steps.others.append(output)
    return steps


def _object_of(entry: dict[str, str], build: Path) -> str:
    output = Arguments(shlex.split(entry["command"])).output(entry["file"])
    return os.path.relpath(os.path.join(entry["directory"], output), build)
