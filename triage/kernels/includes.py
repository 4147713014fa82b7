"""Finds the files that a source includes, among those that the user asked triage to read."""

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator

from triage.containers.blob import Blob, File
from triage.containers.member import Member

# The files that are remembered, since one that comes later in an archive may include them: macros.inc
INCLUDABLE = re.compile(r"\.(?:inc|s|asm|h|bin|mac|macros)$", re.IGNORECASE)


class Includes:
    """The files that assembly may include.

    Nothing outside the folder or archive being read is ever returned.
    """

    def __init__(self) -> None:
        self._blobs: dict[str, Blob] = {}
        self._includers: defaultdict[str, set[str]] = defaultdict(set)  # by origin, direct or not

    def remember(self, member: Member) -> None:
        """Note a file that another may include."""
        if INCLUDABLE.search(member.origin):
            self._blobs[member.origin] = member.blob

    def is_part_of_another(self, origin: str) -> bool:
        """Return whether the file is included by one that is not included itself."""
        return any(includer not in self._includers for includer in self._includers.get(origin, ()))

    def find(self, name: str, includer: Member, source: Member) -> Member | None:
        """Return the file that `includer` names, while `source`, the outermost file, is being read."""
        found = self._near(name, includer) or self._near(name, source)
        if found and found.origin != source.origin:
            self._includers[found.origin].add(source.origin)
        return found

    def _near(self, name: str, includer: Member) -> Member | None:
        """Return `name` from the includer's folder or one above, or else the only file of that name."""
        if posixpath.isabs(name) or "\0" in name:
            return None
        for origin in self._candidates(name, includer.origin):
            if (blob := self._blobs.get(origin) or _on_disk(origin, includer)) is not None:
                return Member(origin, blob)
        return None

    def _candidates(self, name: str, includer: str) -> Iterator[str]:
        container, mark, path = includer.rpartition("!")
        folders = path.split("/")[:-1]
        for depth in range(len(folders), -1, -1):
            yield container + mark + posixpath.normpath(posixpath.join(*folders[:depth], name))
        # The build may name any folder with -I.
        elsewhere = [origin for origin in self._blobs if origin.endswith(f"/{name}")]
        yield from elsewhere if len(elsewhere) == 1 else ()


def _on_disk(origin: str, includer: Member) -> File | None:
    """Return a file of any name from the folder that is being read, or from that of a single file."""
    if not isinstance(includer.blob, File) or not includer.blob.path.endswith(includer.origin):
        return None
    root = includer.blob.path.removesuffix(includer.origin)
    path = os.path.join(root, origin)
    is_inside = os.path.realpath(path).startswith(os.path.join(os.path.realpath(root), ""))
    return File(path) if is_inside and os.path.isfile(path) else None
