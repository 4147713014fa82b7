"""Asks CMake what it configured, through its file API (see the cmake-file-api manual)."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

API_FOLDER = ".cmake/api/v1"
QUERIES = ("codemodel-v2", "cache-v2", "cmakeFiles-v1")
DEVICE_LANGUAGES = ("HIP", "CUDA")


def request_reply(build: Path) -> None:
    """Make the next configure step in this build folder write its replies."""
    folder = build / API_FOLDER / "query/client-gpu-triage"
    folder.mkdir(parents=True, exist_ok=True)
    for query in QUERIES:
        (folder / query).touch()


class Reply:
    """What CMake wrote after a successful configure step."""

    def __init__(self, build: Path) -> None:
        self._folder = build / API_FOLDER / "reply"
        index = self._read(max(self._folder.glob("index-*.json")).name)
        replies = index["reply"]["client-gpu-triage"]
        self._model, cache, self._files = (self._read(replies[query]["jsonFile"]) for query in QUERIES)
        self.is_multi_config: bool = index["cmake"]["generator"].get("multiConfig", False)
        self.cache: dict[str, str] = {entry["name"]: entry["value"] for entry in cache["entries"]}

    @property
    def configurations(self) -> list[str]:
        """The build types that were generated. A project with none has the one named ""."""
        return [configuration["name"] for configuration in self._model["configurations"]]

    def scripts(self) -> list[str]:
        """Return the path of each file that the configure step read."""
        source = self._files["paths"]["source"]
        return [os.path.join(source, entry["path"]) for entry in self._files["inputs"]]

    def sets_optimization(self) -> bool:
        """Return whether every source that may hold device code is given an -O flag."""
        groups = list(self._compile_groups())
        device = [group for group in groups if group["language"] in DEVICE_LANGUAGES]
        return all(map(_has_optimization_flag, device or [g for g in groups if g["language"] == "CXX"]))

    def _compile_groups(self) -> Iterator[Any]:
        for target in self._model["configurations"][0]["targets"]:
            yield from self._read(target["jsonFile"]).get("compileGroups", [])

    def _read(self, name: str) -> Any:
        return json.loads((self._folder / name).read_text(errors="surrogateescape"))


def _has_optimization_flag(group: Any) -> bool:
    fragments = (entry["fragment"] for entry in group.get("compileCommandFragments", []))
    return any(word.startswith("-O") for fragment in fragments for word in fragment.split())
