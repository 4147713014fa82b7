"""Tells the launcher what one side changes in its device compiles, and checks that it reached them all."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from triage_bisect.build.interception import write_wrapper
from triage_bisect.cache.workspace import Workspace
from triage_bisect.launcher.main import Record
from triage_bisect.launcher.overrides import Compiler, OverridePlan
from triage_bisect.launcher.probe import compiler_version
from triage_bisect.model.settings import Overrides
from triage_bisect.system.errors import DriverError
from triage_bisect.system.text import printable
from triage_bisect.toolchain.hip import clangs_behind, hip_compiler, probe_hip

CLANG_FOLDER = "chosen-clang"
# "15" in "Debian clang version 15.0.6"
MAJOR_VERSION = re.compile(r"version (\d+)")
HOW_TO_BE_SEEN = "call hipcc or clang by its bare name, so that it is found on PATH"


def plan_overrides(
    overrides: Overrides, workspace: Workspace, environment: Mapping[str, str]
) -> OverridePlan | None:
    """Return the launcher's plan, and put the files that it names into the workspace."""
    if overrides == Overrides():
        return None
    return OverridePlan(
        flags=list(overrides.flags),
        flags_by_output={
            str(workspace.root / output): list(flags) for output, flags in overrides.flags_by_output.items()
        },
        compiler=_compiler(Path(overrides.compiler), workspace, environment) if overrides.compiler else None,
        target=overrides.target,
    )


def _compiler(path: Path, workspace: Workspace, environment: Mapping[str, str]) -> Compiler:
    is_hipcc = path.name.startswith("hipcc")
    clangs = clangs_behind(probe_hip(path, environment)) if is_hipcc else [path]
    if not clangs:
        raise DriverError(f"{path} does not work: it could not say which clang it runs")
    folder = workspace.scratch / CLANG_FOLDER
    folder.mkdir(exist_ok=True)
    # Debian's hipcc calls a clang with the version in its name.
    own = hip_compiler(environment)
    major = MAJOR_VERSION.search(probe_hip(own, environment)["version"]) if own else None
    for name in ("clang", "clang++", *([f"clang++-{major[1]}"] if major else [])):
        write_wrapper(folder / name, clangs[0])
    return Compiler(
        hipcc=str(path) if is_hipcc else None,
        clang=str(clangs[0]),
        clang_folder=str(folder),
        version=compiler_version(str(clangs[0]), environment),
    )


def missed_compiles(overrides: Overrides, records: list[Record]) -> Iterator[str]:
    """Yield the reasons why some of a build's kernels may lack its side's flags or compiler.

    Raise DriverError if no compile got them.
    """
    if not overrides.flags and not overrides.compiler:
        return
    asked = "compiler" if overrides.compiler else "flags"
    device = [record for record in records if record["probe"]["targets"]]
    if not any(record["was_overridden"] for record in device):
        raise DriverError(
            f"triage saw no device compile of hipcc or clang to which it could give this side's {asked}; "
            f"{HOW_TO_BE_SEEN}, or set a variable with --old-env and --new-env"
        )
    missed = sorted(
        source for record in device if not record["was_overridden"] for source in record["sources"]
    )
    if missed:
        name = printable(os.path.basename(missed[0]))
        yield f"{name} was compiled without this side's {asked}; {HOW_TO_BE_SEEN}"
    generates_code = overrides.compiler or any("-mllvm" in flag for flag in overrides.flags)
    if generates_code and any("-fgpu-rdc" in record["command"] for record in device):
        yield (
            f"with -fgpu-rdc the linker generates the code, and it did not get this side's {asked}; "
            "set that in the build, with --old-env and --new-env"
        )
