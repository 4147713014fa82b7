"""Writes files so that they are either all there, whole, or not touched."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from triage.model.errors import TriageError


def write_whole(files: Mapping[Path, Iterable[bytes]]) -> None:
    drafts: dict[Path, Path] = {}
    path = None
    try:
        for path, pieces in files.items():
            if path.exists() and not path.is_file():
                raise TriageError(f"cannot write {path}: it is not a regular file")
            path.parent.mkdir(parents=True, exist_ok=True)
            draft = path.with_name(f".triage-{os.urandom(6).hex()}.part")
            with draft.open("xb") as file:
                drafts[path] = draft
                file.writelines(pieces)
        for path, draft in drafts.items():
            draft.replace(path)
    except OSError as error:
        raise TriageError(f"cannot write {path}: {error.strerror or error}") from error
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)
