"""Defines what a kernel format provides, and what its reader is given."""

import os
from collections.abc import Callable, Mapping, Sequence
from enum import IntEnum, auto
from importlib import import_module
from pathlib import Path

from msgspec import Struct, field

from triage.containers.member import Member
from triage.kernels.includes import Includes
from triage.model.kernel import Snapshot


class Context(Struct, frozen=True):
    """What a reader needs besides its member: programs to run, and facts about the build."""

    # Every install of a program such as "llvm-objdump", "llvm-dis" or "nvdisasm", best first.
    programs: Callable[[str], Sequence[Path]] = lambda name: ()
    # The build's folders and what stands for each, longest first: ("/x/src", "$SOURCE").
    roots: tuple[tuple[str, str], ...] = ()
    # The targets that the user named. Assembly that names none is assembled for these.
    targets: tuple[str, ...] = ()
    # Each location of machine code then holds the calls that it was inlined through; `frames_of` reads it.
    with_inlined_frames: bool = False
    includes: Includes = field(default_factory=Includes)
    # Reads the binaries that a file of text holds, with every format. `read_members` fills it in.
    read_members: "Callable[[list[Member], Context], Snapshot]" = lambda members, context: Snapshot()
    # Is offered each member before the formats are, and returns whether it takes it, as for a pass log.
    set_aside: Callable[[Member], bool] = lambda member: False

    def without_roots(self, text: str) -> str:
        """Replace the build's folders in a text with their stand-ins, so that two builds compare equal."""
        for root, stand_in in self.roots:
            text = text.replace(root, stand_in)
        return text

    def bytes_without_roots(self, data: bytes) -> bytes:
        """Do for the bytes of a constant what `without_roots` does for text."""
        for root, stand_in in self.roots:
            data = data.replace(os.fsencode(root), stand_in.encode())
        return data


class Level(IntEnum):
    """How far down a compiler a stage is.

    A kernel's stages are sorted by level, and the last gives the verdict.
    """

    OPTIONS = auto()
    SOURCE = auto()
    GRAPH_IR = auto()
    FUSION_IR = auto()
    TILE_IR = auto()
    LLVM_IR = auto()
    ASSEMBLY = auto()
    MACHINE_CODE = auto()
    OPAQUE_BYTES = auto()


class Format(Struct, frozen=True):
    """A format of GPU code: how to recognise it, how to read it, and which stages it makes."""

    name: str
    # By content. No two formats may claim one member, so their order never matters.
    recognises: Callable[[Member], bool]
    # Returns the whole kernels and a gap for a file that is cut short; raises Unreadable for none.
    read: Callable[[Member, Context], Snapshot]
    # The name and level of each stage that it makes. Those of one level are listed highest first.
    stages: Mapping[str, Level]
    # A file with one of these endings that no format recognises is a gap, and is not just skipped.
    suffixes: tuple[str, ...] = ()
    # Its stage, if a file that is cut between two kernels can pass for a whole one.
    unterminated: str | None = None
    # Its files are read last, when all the files that they can include are known.
    has_includes: bool = False


def reader_in(package: str) -> Callable[[Member, Context], Snapshot]:
    """Return the `read` of a package's module `reader`, which is imported only when a file needs it."""
    return lambda member, context: import_module(f"{package}.reader").read(member, context)
