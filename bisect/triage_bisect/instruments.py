"""Sets a workspace up for its recipes and hooks, and puts the shim into the build's Python."""

import json
import os
import re
import shlex
import shutil
import sys
from collections.abc import Iterable
from pathlib import Path

from triage_bisect import shim
from triage_bisect.interception import mirror_surroundings, write_script
from triage_bisect.order import Order
from triage_bisect.packages import Providers, providers
from triage_bisect.programs import find
from triage_bisect.shim.plan import CALL, NOTES, PLAN_FILE, TEXTS, Addition, Plan
from triage_bisect.workspace import Workspace

PYTHONS = ("python", "python3", "pytest")
# PYTHONPATH=src pytest
SETS_PYTHONPATH = re.compile(r"(?<![\w${])PYTHONPATH=(?=([^\s;]?))")
STAND_IN = '#!/bin/sh\nexec {} "$@"\n'


def shim_home(workspace: Workspace) -> Path:
    return workspace.scratch / "python"


def install(order: Order, workspace: Workspace, files: Iterable[str]) -> None:
    """`files` are those of the checkout, from its top."""
    home = shim_home(workspace)
    for folder in (NOTES, TEXTS, "triage_shim"):
        (home / folder).mkdir(parents=True)
    for module in Path(shim.__file__).parent.glob("*.py"):
        shutil.copyfile(
            module, home / ("" if module.stem == "sitecustomize" else "triage_shim") / module.name
        )
    (home / PLAN_FILE).write_text(json.dumps(_plan(order, workspace, files)))
    for name in order.settings.recipes:
        (workspace.out / name).mkdir()
    for name, program in _stood_in_for(order).items():
        _write_stand_in(_stand_in_folder(workspace, name), program, home)


def environment(order: Order, workspace: Workspace) -> dict[str, str]:
    """Of any command that runs in a workspace after `install`."""
    settings = order.settings
    variables = workspace.environment(order.environment, settings.env)
    for name, recipe in settings.recipes.items():
        values = {key: value for key, value in recipe.defaults.items() if not variables.get(key)}
        values |= {key: value for key, value in recipe.env.items() if key not in settings.env}
        variables |= {key: workspace.expand(value) for key, value in values.items()}
        variables = {key: value for key, value in variables.items() if values.get(key) != ""}
        for key, flags in recipe.flags.items():
            added = workspace.expand(flags).replace(CALL, str(workspace.out / name))
            variables[key] = f"{variables.get(key, '')} {added}".lstrip()
    stand_ins = (str(_stand_in_folder(workspace, name)) for name in _stood_in_for(order))
    variables["PATH"] = os.pathsep.join([*stand_ins, variables["PATH"]])
    python_path = str(shim_home(workspace)), variables.get("PYTHONPATH")
    variables["PYTHONPATH"] = os.pathsep.join(filter(None, python_path))
    # Revisions take turns at one path, and bytecode is trusted by its source's size and second.
    variables.pop("PYTHONPYCACHEPREFIX", None)
    return variables


def keeping_the_shim(command: str, workspace: Workspace) -> str:
    """A shell command in which a new PYTHONPATH still starts with the shim."""
    home = shim_home(workspace)
    return SETS_PYTHONPATH.sub(lambda match: f"{match[0]}{home}{os.pathsep if match[1] else ''}", command)


def _plan(order: Order, workspace: Workspace, files: Iterable[str]) -> Plan:
    settings, repository = order.settings, order.source.repository

    def absolute(found: Providers) -> Providers:
        return {name: [str(workspace.source / root) for root in roots] for name, roots in found.items()}

    def addition(name: str, words: Iterable[str]) -> Addition:
        return Addition(words=list(map(workspace.expand, words)), folder=str(workspace.out / name))

    packages, namesakes = providers(files, settings.directory)
    recipes = settings.recipes.items()
    return Plan(
        workspace=str(workspace.root),
        checkout=str(workspace.source),
        working_tree=None if repository.bare else os.path.realpath(repository.root),
        packages=absolute(packages),
        namesakes=absolute(namesakes),
        observes=settings.observes,
        hooks=list(dict.fromkeys([*settings.hooks, *(hook for _, r in recipes for hook in r.hooks)])),
        flags={key: addition(name, [flags]) for name, r in recipes for key, flags in r.flags.items()},
        arguments={key: addition(name, words) for name, r in recipes for key, words in r.arguments.items()},
    )


def _stood_in_for(order: Order) -> dict[str, Path]:
    """The recipes' programs, and Python, for the sake of scripts that replace PYTHONPATH."""
    path = order.environment["PATH"]
    names = [name for recipe in order.settings.recipes.values() for name in recipe.arguments]
    found = {name: shutil.which(name, path=path) for name in PYTHONS if order.settings.observes}
    for name in names:
        found[name] = shutil.which(name, path=path) or next(map(str, find(name, order.environment)), None)
    return {name: Path(program) for name, program in found.items() if program}


def _stand_in_folder(workspace: Workspace, name: str) -> Path:
    return workspace.scratch / "stand-ins" / name / "bin"


def _write_stand_in(folder: Path, program: Path, home: Path) -> None:
    mirror_surroundings(program, folder)
    code = f"import sys; sys.path.append({str(home)!r}); from triage_shim.stand_in import main; main()"
    command = [sys.executable, "-IS", "-c", code, str(folder), str(program)]
    write_script(folder / program.name, STAND_IN.format(shlex.join(command)))
