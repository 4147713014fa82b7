"""Stages that are made of settings, or that add settings to code."""

import re
from collections.abc import Hashable, Mapping, Sequence

from msgspec import Struct

from triage.kernels.canonical.graph import digest
from triage.model.kernel import Part, Stage


class SettingsStage(Struct, Stage, eq=False):
    """One setting a line, so that a diff names those that differ. Their order does not count."""

    name: str
    settings: Mapping[str, str]

    def fingerprint(self) -> int:
        return digest(repr(sorted(self.settings.items())))

    def parts(self) -> list[Part]:
        return [Part("body", "", "\n".join(f"{key} = {value}" for key, value in self.settings.items()))]


class AdaptedStage(Struct, Stage, eq=False):
    """Another stage under a new name, or with settings that count like its code."""

    name: str
    _stage: Stage
    settings: Mapping[str, str] | None = None
    title: str = "the launch"  # what a diff calls the settings

    @property
    def _settings(self) -> SettingsStage | None:
        return SettingsStage(self.name, self.settings) if self.settings else None

    @property
    def numbered(self) -> re.Pattern[str] | None:
        return self._stage.numbered

    def quick_hash(self) -> Hashable:
        code = self._stage.quick_hash()
        return (code, self._settings.quick_hash()) if self._settings else code

    def fingerprint(self) -> int:
        return self._stage.fingerprint() ^ (self._settings.fingerprint() if self._settings else 0)

    def parts(self) -> list[Part]:
        settings = self._settings.parts() if self._settings else []
        return [*self._stage.parts(), *(Part("attributes", self.title, part.text) for part in settings)]

    def omission(self) -> str | None:
        return self._stage.omission()

    def possible_tables(self) -> Mapping[str, int]:
        return self._stage.possible_tables()

    def expect_parts(self) -> None:
        self._stage.expect_parts()

    def sketch(self) -> Sequence[Hashable]:
        return self._stage.sketch()

    def standalone(self) -> str | None:
        return self._stage.standalone()
