"""One thing to build, and the key that it is cached under."""

import os
from functools import cache
from importlib.metadata import version

import msgspec
from msgspec import Struct, structs

from triage_bisect.environment import stable
from triage_bisect.manifest import FORMAT_VERSION
from triage_bisect.probe import wrapper_fingerprint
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
    setup: str  # a digest of the settings, environment and toolchain
    key: str

    @classmethod
    def of(cls, label: str, source: Source, settings: Settings) -> "Order":
        environment = build_environment(settings)
        decisive = structs.replace(settings, timeout=None, ccache=True)
        setup = digest(
            (FORMAT_VERSION, version("gpu-triage"), os.uname().machine),
            msgspec.to_builtins(decisive, order="sorted"),
            stable(environment),
            local_identity(settings, environment),
        )
        return cls(
            label, source, settings, environment, setup, digest(setup, source.identity(settings.paths))
        )

    def wrapper_fingerprint(self, script: str) -> str:
        return _fingerprint_once(script, tuple(sorted(self.environment.items())))


@cache
def _fingerprint_once(script: str, environment: tuple[tuple[str, str], ...]) -> str:
    """Asking hipcc takes a fifth of a second, and a bisection looks up many builds."""
    return wrapper_fingerprint(script, dict(environment))
