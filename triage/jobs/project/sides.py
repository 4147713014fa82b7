"""The settings in which the two sides of a comparison can differ, besides their revisions."""

import os
import re
import shlex
import shutil
from pathlib import Path

from msgspec import Struct, structs

from triage.model.errors import TriageError
from triage_bisect.api.builds import Overrides, Settings

# gfx90a:xnack-, gfx10-3-generic, sm_90a
TARGET = re.compile(r"gfx[0-9a-z-]+(:[a-z]+[+-])*|sm_\d+[a-z]?")
COMPILERS_IN_PREFIX = (
    "bin/hipcc",
    "bin/amdclang++",
    "lib/llvm/bin/clang++",
    "llvm/bin/clang++",
    "bin/clang++",
)


class SideOptions(Struct, frozen=True, kw_only=True):
    """The --old- or the --new- options, as the user gave them."""

    env: dict[str, str] = {}
    flags: tuple[str, ...] = ()  # each may hold several, as a shell would split them
    compiler: str | None = None
    arch: str | None = None

    def applied_to(self, settings: Settings) -> Settings:
        """Return the project's settings as this side changes them."""
        env, compiler = dict(settings.env), None
        if self.compiler is not None and os.path.isdir(self.compiler):
            prefix = Path(self.compiler).absolute()
            compiler = _compiler_in(prefix)
            if (prefix / "include/hip").is_dir():
                env |= {"ROCM_PATH": str(prefix), "HIP_PATH": str(prefix)}
        elif self.compiler is not None:
            compiler = _program(self.compiler)
        target = None if self.arch is None else checked_target(self.arch)
        return structs.replace(
            settings,
            env=env | self.env,
            arch=(target,) if target else settings.arch,
            overrides=Overrides(flags=_split(self.flags), compiler=compiler, target=target),
        )


SAME_SETTINGS = SideOptions()
BothSides = tuple[SideOptions, SideOptions]


def checked_target(target: str) -> str:
    """Return the name of a GPU target, or raise TriageError if it is none."""
    if not TARGET.fullmatch(target):
        raise TriageError(f"'{target}' is no GPU target; name one such as gfx90a, gfx942:xnack- or sm_90")
    return target


def _split(texts: tuple[str, ...]) -> tuple[str, ...]:
    try:
        return tuple(word for text in texts for word in shlex.split(text))
    except ValueError as error:
        raise TriageError(f"cannot split the flags {' '.join(texts)}: {str(error).lower()}") from error


def _compiler_in(prefix: Path) -> str:
    if found := next(filter(None, (shutil.which(prefix / name) for name in COMPILERS_IN_PREFIX)), None):
        return str(found)
    raise TriageError(f"{prefix} holds no HIP compiler; it has none of {', '.join(COMPILERS_IN_PREFIX)}")


def _program(name: str) -> str:
    if not (found := shutil.which(name)):
        raise TriageError(f"the compiler {name} was not found; name a hipcc, a clang or the folder of a ROCm")
    return os.path.abspath(found)
