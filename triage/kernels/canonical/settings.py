"""Stages that are made of settings, or that add settings to code."""

import re
from collections.abc import Hashable, Mapping, Sequence

from triage.kernels.canonical.graph import digest
from triage.model.kernel import Part, Stage


class SettingsStage(Stage):
    """One setting a line, so that a diff names those that differ. Their order does not count."""

    __slots__ = ("_name", "settings")

    def __init__(self, name: str, settings: Mapping[str, str]) -> None:
        self._name = name
        self.settings = settings

    @property
    def name(self) -> str:
        return self._name

    def fingerprint(self) -> int:
        return digest(repr(sorted(self.settings.items())))

    def parts(self) -> list[Part]:
        return [Part("body", "", "\n".join(f"{key} = {value}" for key, value in self.settings.items()))]


class AdaptedStage(Stage):
    """Another stage under a new name, or with settings that count like its code."""

    __slots__ = ("_name", "_settings", "_stage", "_title")

    def __init__(
        self, name: str, stage: Stage, settings: Mapping[str, str] | None = None, title: str = "the launch"
    ) -> None:
        self._name = name
        self._title = title  # what a diff calls the settings
        self._stage = stage
        self._settings = SettingsStage(name, settings) if settings else None

    @property
    def name(self) -> str:
        return self._name

    @property
    def numbered(self) -> re.Pattern[str] | None:
        return self._stage.numbered

    def quick_hash(self) -> Hashable:
        return (
            (self._stage.quick_hash(), self._settings.quick_hash())
            if self._settings
            else self._stage.quick_hash()
        )

    def fingerprint(self) -> int:
        return self._stage.fingerprint() ^ (self._settings.fingerprint() if self._settings else 0)

    def parts(self) -> list[Part]:
        settings = self._settings.parts() if self._settings else []
        return [*self._stage.parts(), *(Part("attributes", self._title, part.text) for part in settings)]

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
