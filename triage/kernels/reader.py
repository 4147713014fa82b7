"""What a kernel format provides, and what it is handed."""

from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec import Struct, field

from triage.containers.member import Member
from triage.kernels.includes import Includes
from triage.model.kernel import Snapshot


def no_programs(name: str) -> Sequence[Path]:
    return ()


class Context(Struct, frozen=True):
    # Every install of a program such as "llvm-objdump", "llvm-dis" or "nvdisasm", best first.
    programs: Callable[[str], Sequence[Path]] = no_programs
    # The build's folders and what stands for each, longest first: ("/x/src", "$SOURCE").
    roots: tuple[tuple[str, str], ...] = ()
    # The targets that the user named. Assembly that names none is assembled for these.
    targets: tuple[str, ...] = ()
    includes: Includes = field(default_factory=Includes)

    def without_roots(self, text: str) -> str:
        for root, stand_in in self.roots:
            text = text.replace(root, stand_in)
        return text


class Format(Struct, frozen=True):
    name: str
    # By content. No two formats may claim one member, so their order never matters.
    recognises: Callable[[Member], bool]
    # Returns the whole kernels and a gap for a file that is cut short; raises Unreadable for none.
    read: Callable[[Member, Context], Snapshot]
    # A file with one of these endings that no format recognises is a gap, not a bystander.
    suffixes: tuple[str, ...] = ()
    # Its stage, if a file that is cut between two kernels can pass for a whole one.
    unterminated: str | None = None
    # Its files are read last, when all the files that they can include are known.
    has_includes: bool = False
