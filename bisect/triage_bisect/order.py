"""One thing to build, and the key by which a run knows that it has built it already."""

import os
from importlib.metadata import version

import msgspec
from msgspec import Struct, structs

from triage_bisect.environment import stable
from triage_bisect.manifest import FORMAT_VERSION
from triage_bisect.settings import Settings
from triage_bisect.source import Source
from triage_bisect.stamps import digest
from triage_bisect.toolchain import build_environment, local_identity


class Order(Struct, frozen=True):
    """Holds this machine's environment. To build elsewhere, send the settings and make an order there."""

    label: str  # as the user wrote it
    source: Source
    settings: Settings
    environment: dict[str, str]
    key: str  # a digest of the source, settings, environment and toolchain

    @classmethod
    def of(cls, label: str, source: Source, settings: Settings) -> "Order":
        environment = build_environment(settings)
        decisive = structs.replace(settings, timeout=None, ccache=True, recompile=False)
        key = digest(
            (FORMAT_VERSION, version("gpu-triage"), os.uname().machine),
            msgspec.to_builtins(decisive, order="sorted"),
            stable(environment),
            local_identity(settings, environment),
            source.identity(settings.paths),
        )
        return cls(label, source, settings, environment, key)
