"""The user's repository with its settings: triage.toml, overridden by the options."""

import errno
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec import Struct, structs

from triage.findings.ignore import Ignore
from triage.jobs.project.config import Config, Pin, find_config, load_config
from triage.jobs.project.secrets import learn_configured_secrets
from triage.jobs.project.sides import SAME_SETTINGS, SideOptions, checked_target
from triage.model.errors import TriageError
from triage.text.decoding import printable
from triage_bisect.api.builds import (
    BuildSpec,
    Cache,
    DriverError,
    Settings,
    cache_folder,
    checked_hooks,
    select_recipes,
)
from triage_bisect.api.revisions import Repository, Source, Sources

WORKTREE = "WORKTREE"
# project(rocrand CXX)
CMAKE_PROJECT = re.compile(rb"^[ \t]*project\s*\(", re.IGNORECASE | re.MULTILINE)


class BuildOptions(Struct, frozen=True, kw_only=True):
    """The build options of the command line. None or empty leaves the choice to triage.toml."""

    start: Path = Path()
    build: str | None = None
    run: str | None = None
    recipes: tuple[str, ...] = ()
    hooks: tuple[str, ...] = ()
    arch: tuple[str, ...] = ()
    cmake_args: tuple[str, ...] = ()
    cmake_targets: tuple[str, ...] = ()
    artifacts: tuple[str, ...] = ()
    env: dict[str, str] = {}
    timeout: float | None = None
    ccache: bool | None = None
    skip_submodules: tuple[str, ...] = ()
    audit_nodiscard: bool | None = None
    rebuild: bool = False
    verbose: bool = False


class Project(Struct, frozen=True, kw_only=True):
    """A repository, with the settings and the cache to build it with."""

    repository: Repository
    settings: Settings
    cache: Cache
    ignores: list[Ignore]
    pins: list[Pin]
    audit_nodiscard: bool | None  # None audits where the build's flags call for it
    verbose: bool

    @classmethod
    def open(cls, options: BuildOptions) -> "Project":
        """Find the repository and its triage.toml, and merge the options into the settings."""
        learn_configured_secrets(options.start)
        repository = Repository.around(options.start)
        file = find_config(options.start)
        config = load_config(file)
        settings = _settings(options, config)
        directory = _directory(Path(repository.root), options.start.resolve(), file, config, settings)
        audit = config.audit_nodiscard if options.audit_nodiscard is None else options.audit_nodiscard
        return cls(
            repository=repository,
            settings=structs.replace(settings, directory=directory),
            cache=Cache.from_environment(),
            ignores=config.ignore,
            pins=config.pins,
            audit_nodiscard=audit,
            verbose=options.verbose,
        )

    @property
    def sources(self) -> Sources:
        """What makes the source of each revision."""
        return Sources(self.repository, self.cache.mirrors, self.settings.skip_submodules)

    def source(self, revision: str) -> Source:
        """Return the source of a revision, which may be WORKTREE."""
        if revision == WORKTREE:
            return self.sources.worktree()
        return self.sources.at(revision)

    def spec(self, label: str, source: Source, side: SideOptions = SAME_SETTINGS) -> BuildSpec:
        """Return the specification for building a source, with the settings that only its side has."""
        return BuildSpec.of(printable(label), source, side.applied_to(self.settings))


@contextmanager
def driver_errors() -> Iterator[None]:
    """Turn the driver's errors into TriageError, so that they reach the user as messages."""
    try:
        yield
    except DriverError as error:
        raise TriageError(printable(str(error))) from error
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        advice = f"the cache is in {cache_folder()} (`triage cache clear`, or TRIAGE_CACHE)"
        raise TriageError(f"{error.filename or 'cannot write'}: {error.strerror}; {advice}") from error


def _listed(value: str | list[str]) -> tuple[str, ...]:
    return (value,) if isinstance(value, str) else tuple(value)


def _settings(options: BuildOptions, config: Config) -> Settings:
    targets = " ".join(options.arch or _listed(config.arch)).replace(",", " ").replace(";", " ").split()
    arch = tuple(map(checked_target, dict.fromkeys(targets)))
    build = config.build if options.build is None else options.build
    if build is not None and (options.cmake_args or options.cmake_targets):
        option = "--cmake-arg" if options.cmake_args else "--cmake-target"
        raise TriageError(f"{option} has no effect with a build command; put the argument in that command")
    return Settings(
        build=build,
        run=config.run if options.run is None else options.run,
        recipes=select_recipes(options.recipes or _listed(config.recipe), config.recipes),
        hooks=checked_hooks(options.hooks or _listed(config.hook)),
        arch=arch,
        # CMake lets the last of two definitions win.
        cmake_args=(*config.cmake_args, *options.cmake_args),
        cmake_targets=options.cmake_targets,
        artifacts=options.artifacts or _listed(config.artifacts),
        env={name: str(value) for name, value in config.env.items()} | options.env,
        paths=tuple(config.paths),
        skip_submodules=(*config.skip_submodules, *options.skip_submodules),
        timeout=options.timeout or config.timeout,
        ccache=config.ccache if options.ccache is None else options.ccache,
        recompile=options.rebuild,
    )


def _directory(root: Path, start: Path, file: Path | None, config: Config, settings: Settings) -> str:
    """Return the project's folder: that of triage.toml, the CMake project around the start, or the top."""
    folder = root
    if file is not None and file.is_relative_to(root):
        folder = Path(os.path.normpath(file.parent / (config.directory or ".")))
        if not folder.is_relative_to(root):
            raise TriageError(f"{file}: `directory` must lie inside the repository")
    elif settings.build is None:
        inside = (path for path in (start, *start.parents) if path.is_relative_to(root))
        folder = next(filter(_is_cmake_project, inside), root)
    return "" if folder == root else str(folder.relative_to(root))


def _is_cmake_project(folder: Path) -> bool:
    script = folder / "CMakeLists.txt"
    return script.is_file() and bool(CMAKE_PROJECT.search(script.read_bytes()))
