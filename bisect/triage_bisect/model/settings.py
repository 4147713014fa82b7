"""How to build. Plain data, so that it can be hashed and sent to another machine."""

from msgspec import Struct

from triage_bisect.model.recipe import Recipe
from triage_bisect.model.survey import Shortcut


class Overrides(Struct, frozen=True, kw_only=True):
    """What one side of a comparison changes in each device compile of the build."""

    flags: tuple[str, ...] = ()  # appended
    flags_by_output: dict[str, tuple[str, ...]] = {}  # in place of `flags`, by `Unit.output`
    compiler: str | None = None  # the absolute path of a hipcc or a clang
    target: str | None = None


class PassLog(Struct, frozen=True):
    """The one compilation of a recipe's compiler that is to log its passes."""

    of: str  # the name of a Triton kernel, or of a program's $TRIAGE_CALL folder
    arguments: tuple[str, ...] = ()  # that make the program print the log


class Settings(Struct, frozen=True, kw_only=True):
    """The build options and triage.toml, merged."""

    directory: str = ""  # of the project, relative to the top of the repository
    build: str | None = None  # a shell command; None for a CMake project
    run: str | None = None
    arch: tuple[str, ...] = ()
    cmake_args: tuple[str, ...] = ()
    cmake_targets: tuple[str, ...] = ()  # if any, only these are built
    overrides: Overrides = Overrides()
    shortcut: Shortcut | None = None
    artifacts: tuple[str, ...] = ()
    env: dict[str, str] = {}
    recipes: dict[str, Recipe] = {}
    hooks: tuple[str, ...] = ()  # MODULE:FUNCTION
    paths: tuple[str, ...] = ()  # if any, commits that agree on these share one build
    skip_submodules: tuple[str, ...] = ()
    pass_log: PassLog | None = None
    # These cannot change what a finished build holds, so they stay out of its key.
    timeout: float | None = None
    ccache: bool = True
    recompile: bool = False  # take nothing from the compile cache

    @property
    def follows_python(self) -> bool:
        """Whether the shim must follow the build's compilers and tests, for a recipe or a hook."""
        return bool(self.recipes or self.hooks)
