"""What to build and how, with the key by which a run knows that it has built it already."""

import os

import msgspec
from msgspec import Struct, structs

from triage_bisect.git.source import Source
from triage_bisect.model.manifest import FORMAT_VERSION
from triage_bisect.model.settings import Settings
from triage_bisect.system.environment import cache_key_variables
from triage_bisect.system.stamps import digest
from triage_bisect.toolchain.hip import build_environment
from triage_bisect.toolchain.identity import local_identity


class BuildSpec(Struct, frozen=True):
    """A revision with its settings and this machine's environment. A cluster's worker makes its own."""

    label: str  # as the user wrote it
    source: Source
    settings: Settings
    environment: dict[str, str]
    key: str  # a digest of the source, settings, environment and toolchain

    @classmethod
    def of(cls, label: str, source: Source, settings: Settings) -> "BuildSpec":
        """Return the specification for building a source with these settings on this machine."""
        from importlib.metadata import version  # slow to import, and most commands build nothing

        environment = build_environment(settings)
        decisive = structs.replace(settings, timeout=None, ccache=True, recompile=False)
        key = digest(
            (FORMAT_VERSION, version("gpu-triage"), os.uname().machine),
            msgspec.to_builtins(decisive, order="sorted"),
            cache_key_variables(environment),
            local_identity(settings, environment),
            source.identity(settings.paths),
        )
        return cls(label, source, settings, environment, key)

    def varied(self, label: str, **settings: object) -> "BuildSpec":
        """Return the specification for building the same source with some other settings."""
        return self.of(label, self.source, structs.replace(self.settings, **settings))
