"""Defines stages that are made of settings, or that add settings to code."""

import re
from collections.abc import Hashable, Mapping, Sequence

from msgspec import Struct

from triage.kernels.canonical.graph import digest
from triage.model.kernel import Part, Stage


class SettingsStage(Struct, Stage, eq=False):
    """A stage that is a list of settings, such as Triton's options."""

    name: str
    settings: Mapping[str, str]

    def fingerprint(self) -> int:
        """Return a hash of the settings, whatever their order."""
        return digest(repr(sorted(self.settings.items())))

    def parts(self) -> list[Part]:
        """Return one line for each setting, so that a diff names those that differ."""
        return [Part("body", "", "\n".join(f"{key} = {value}" for key, value in self.settings.items()))]


class AdaptedStage(Struct, Stage, eq=False):
    """Wraps another stage to give it a new name, or to add settings that count like its code."""

    name: str
    _stage: Stage
    settings: Mapping[str, str] | None = None
    title: str = "the launch"  # what a diff calls the settings

    @property
    def _settings(self) -> SettingsStage | None:
        return SettingsStage(self.name, self.settings) if self.settings else None

    @property
    def numbered(self) -> re.Pattern[str] | None:
        """Return the wrapped stage's pattern for numbered values."""
        return self._stage.numbered

    def quick_hash(self) -> Hashable:
        """Return the wrapped stage's quick hash, together with that of the settings."""
        code = self._stage.quick_hash()
        return (code, self._settings.quick_hash()) if self._settings else code

    def fingerprint(self) -> int:
        """Return a hash of the wrapped stage and the settings."""
        return self._stage.fingerprint() ^ (self._settings.fingerprint() if self._settings else 0)

    def parts(self) -> list[Part]:
        """Return the wrapped stage's text, followed by the settings."""
        settings = self._settings.parts() if self._settings else []
        return [*self._stage.parts(), *(Part("attributes", self.title, part.text) for part in settings)]

    def omission(self) -> str | None:
        """Return what the wrapped stage's dump leaves out."""
        return self._stage.omission()

    def possible_tables(self) -> Mapping[str, int]:
        """Return the tables that the wrapped stage might read."""
        return self._stage.possible_tables()

    def expect_parts(self) -> None:
        """Tell the wrapped stage that its text will be asked for."""
        self._stage.expect_parts()

    def sketch(self) -> Sequence[Hashable]:
        """Return the wrapped stage's sketch."""
        return self._stage.sketch()

    def standalone(self) -> str | None:
        """Return the wrapped stage's standalone module."""
        return self._stage.standalone()
