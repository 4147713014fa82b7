"""Sets a workspace up for its recipes and hooks, and puts the shim into the build's Python."""

import json
import os
import re
import shutil
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

import msgspec

from triage_bisect import shim
from triage_bisect.build.interception import mirror_surroundings, write_wrapper
from triage_bisect.build.python.packages import Providers, providers
from triage_bisect.build.spec import BuildSpec
from triage_bisect.cache.workspace import Workspace
from triage_bisect.shim.plan import CALL, NOTES, PLAN_FILE, TEXTS, Addition, Plan
from triage_bisect.toolchain.programs import find_programs

PYTHONS = ("python", "python3", "pytest")
# PYTHONPATH=src pytest
SETS_PYTHONPATH = re.compile(r"(?<![\w${])PYTHONPATH=(?=([^\s;]?))")


def shim_home(workspace: Workspace) -> Path:
    """Return the folder that goes on the build's PYTHONPATH."""
    return workspace.scratch / "python"


def install(spec: BuildSpec, workspace: Workspace, files: Iterable[str]) -> None:
    """Copy the shim and its plan into a workspace. `files` are those of the checkout, from its top."""
    home = shim_home(workspace)
    _copy_shim(home, _plan(spec, workspace, files))
    for name in spec.settings.recipes:
        (workspace.out / name).mkdir()
    for name, program in _wrapped_programs(spec).items():
        _wrap(_wrapper_folder(workspace, name), program, home)


def watch_triton(home: Path, environment: Mapping[str, str]) -> dict[str, str]:
    """Put a shim that only follows Triton into a new folder. Return the variables that switch it on."""
    plan = Plan(
        workspace="",
        checkout="",
        working_tree=None,
        packages={},
        other_packages={},
        follows_python=False,
        hooks=[],
        flags={},
        arguments={},
        pass_log=None,
    )
    _copy_shim(home, plan)
    return _on_pythonpath(home, environment)


def _on_pythonpath(home: Path, environment: Mapping[str, str]) -> dict[str, str]:
    return {"PYTHONPATH": os.pathsep.join(filter(None, [str(home), environment.get("PYTHONPATH")]))}


def _copy_shim(home: Path, plan: Plan) -> None:
    """Make the folder that loads the shim with this plan when it is on PYTHONPATH."""
    for folder in (NOTES, TEXTS, "triage_shim"):
        (home / folder).mkdir(parents=True)
    for module in Path(shim.__file__).parent.glob("*.py"):
        shutil.copyfile(
            module, home / ("" if module.stem == "sitecustomize" else "triage_shim") / module.name
        )
    (home / PLAN_FILE).write_text(json.dumps(plan))


def environment(spec: BuildSpec, workspace: Workspace) -> dict[str, str]:
    """Return the environment for a command that runs in a workspace after `install`."""
    settings = spec.settings
    variables = workspace.environment(spec.environment, settings.env)
    for name, recipe in settings.recipes.items():
        values = {key: value for key, value in recipe.defaults.items() if not variables.get(key)}
        values |= {key: value for key, value in recipe.env.items() if key not in settings.env}
        variables |= {key: workspace.expand(value) for key, value in values.items()}
        variables = {key: value for key, value in variables.items() if values.get(key) != ""}
        for key, flags in recipe.flags.items():
            added = workspace.expand(flags).replace(CALL, str(workspace.out / name))
            variables[key] = f"{variables.get(key, '')} {added}".lstrip()
    wrappers = (str(_wrapper_folder(workspace, name)) for name in _wrapped_programs(spec))
    variables["PATH"] = os.pathsep.join([*wrappers, variables["PATH"]])
    variables |= _on_pythonpath(shim_home(workspace), variables)
    # Revisions take turns at one path, and bytecode is trusted by its source's size and second.
    variables.pop("PYTHONPYCACHEPREFIX", None)
    return variables


def with_shim_on_pythonpath(command: str, workspace: Workspace) -> str:
    """Rewrite a shell command so that any PYTHONPATH that it sets still starts with the shim."""
    home = shim_home(workspace)
    return SETS_PYTHONPATH.sub(lambda match: f"{match[0]}{home}{os.pathsep if match[1] else ''}", command)


def _plan(spec: BuildSpec, workspace: Workspace, files: Iterable[str]) -> Plan:
    settings, repository = spec.settings, spec.source.repository

    def absolute(found: Providers) -> Providers:
        return {name: [str(workspace.source / root) for root in roots] for name, roots in found.items()}

    def addition(name: str, words: Iterable[str]) -> Addition:
        return Addition(words=list(map(workspace.expand, words)), folder=str(workspace.out / name))

    packages, other_packages = providers(files, settings.directory)
    recipes = settings.recipes.items()
    return Plan(
        workspace=str(workspace.root),
        checkout=str(workspace.source),
        working_tree=None if repository.bare else os.path.realpath(repository.root),
        packages=absolute(packages),
        other_packages=absolute(other_packages),
        follows_python=settings.follows_python,
        hooks=list(dict.fromkeys([*settings.hooks, *(hook for _, r in recipes for hook in r.hooks)])),
        flags={key: addition(name, [flags]) for name, r in recipes for key, flags in r.flags.items()},
        arguments={key: addition(name, words) for name, r in recipes for key, words in r.arguments.items()},
        pass_log=msgspec.to_builtins(settings.pass_log),
    )


def _wrapped_programs(spec: BuildSpec) -> dict[str, Path]:
    """Return the recipes' programs, and Python, which needs a wrapper since scripts replace PYTHONPATH."""
    path = spec.environment["PATH"]
    names = [name for recipe in spec.settings.recipes.values() for name in recipe.arguments]
    found = {name: shutil.which(name, path=path) for name in PYTHONS if spec.settings.follows_python}
    for name in names:
        installs = map(str, find_programs(name, spec.environment))
        found[name] = shutil.which(name, path=path) or next(installs, None)
    return {name: Path(program) for name, program in found.items() if program}


def _wrapper_folder(workspace: Workspace, name: str) -> Path:
    return workspace.scratch / "wrappers" / name / "bin"


def _wrap(folder: Path, program: Path, home: Path) -> None:
    mirror_surroundings(program, folder)
    code = f"import sys; sys.path.append({str(home)!r}); from triage_shim.wrapper import main; main()"
    write_wrapper(folder / program.name, sys.executable, "-IS", "-c", code, folder, program)
