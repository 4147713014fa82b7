"""Writes files so that they are either all there, whole, or not touched."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

from triage.model.errors import TriageError


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Yield a new file that takes the place of `path` if the block ends without an error."""
    if path.exists() and not path.is_file():
        raise TriageError(f"cannot write {path}: it is not a regular file")
    draft = path.with_name(f".triage-{os.urandom(6).hex()}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("xb") as file:
                yield file
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise TriageError(f"cannot write {path}: {error.strerror or error}") from error


def write_whole(files: Mapping[Path, Iterable[bytes]]) -> None:
    """Write each file from its pieces. None of them replaces an old one until all have been written."""
    with ExitStack() as drafts:
        for path, pieces in files.items():
            file = drafts.enter_context(replacing(path))
            file.writelines(pieces)
            file.flush()
