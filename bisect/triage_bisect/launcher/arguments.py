"""Takes a compiler's command line apart."""

import os
import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

SOURCE_SUFFIXES = (".hip", ".cu", ".cpp", ".cc", ".cxx", ".c++", ".C", ".c")
INCLUDE_OPTIONS = ("-I", "-isystem", "-iquote", "-idirafter", "-cxx-isystem")
TARGET_OPTIONS = ("--offload-arch=", "--amdgpu-target=", "--cuda-gpu-arch=")
# Options whose value is the next argument.
OUTPUT_OPTIONS = ("-o", "-MF", "-MT", "-MQ", "-MJ", "-dependency-file", "--serialize-diagnostics")
VALUE_OPTIONS = frozenset(
    (
        *OUTPUT_OPTIONS,
        *INCLUDE_OPTIONS,
        *(
            "-x",
            "-D",
            "-U",
            "-L",
            "-include",
            "-imacros",
            "-isysroot",
            "-target",
            "-mllvm",
            "-main-file-name",
            "-internal-isystem",
            "-internal-externc-isystem",
        ),
        *("-Xclang", "-Xlinker", "-Xcompiler", "-Xarch_device", "-Xarch_host", "-Xoffload-linker"),
    )
)
STEP_OPTIONS = ("-c", "-S", "-MD", "-MMD", "-MP", "--genco")
NOT_COMPILING = frozenset(("-E", "-M", "-MM", "-###", "-fsyntax-only", "--version"))
LINKER_INPUTS = (".o", ".a", ".so", ".obj", ".lo")


class Arguments:
    """A compiler command as groups of words. A group is an option with its value, or one word."""

    def __init__(self, command: Sequence[str]) -> None:
        self.program = command[0]
        self.groups: list[list[str]] = []
        words = iter(command[1:])
        for word in words:
            self.groups.append([word, next(words, "")] if word in VALUE_OPTIONS else [word])

    def has(self, option: str) -> bool:
        """Return whether the command has this option, as a word of its own."""
        return [option] in self.groups

    def values(self, *options: str) -> list[str]:
        """Return the values of these options, whether they are joined to them or not."""
        return [
            group[1] if len(group) == 2 else group[0][len(option) :]
            for group in self.groups
            for option in options
            if group[0] == option or (len(group) == 1 and group[0].startswith(option))
        ]

    @property
    def compiles(self) -> bool:
        """Whether the command generates code from a source, as opposed to only linking or preprocessing."""
        return bool(self.sources) and not any(group[0] in NOT_COMPILING for group in self.groups)

    @property
    def sources(self) -> list[str]:
        """The C, C++, HIP and CUDA files that the command names."""
        return [group[0] for group in self.groups if _is_source(group)]

    @property
    def targets(self) -> list[str]:
        """The GPU targets that the command names."""
        return [target for value in self.values(*TARGET_OPTIONS) for target in value.split(",")]

    def output(self, source: str) -> str:
        """Return the file that the command writes for one of its sources."""
        if named := self.values("-o"):
            return named[-1]
        return os.path.splitext(os.path.basename(source))[0] + ".o" if self.has("-c") else "a.out"

    def flags(self, *dropped: str) -> list[str]:
        """Return the program and its options, without sources, outputs, linker inputs and these prefixes."""
        kept = (g for g in self.groups if not (_is_source(g) or _is_output(g) or g[0].startswith(dropped)))
        return [self.program, *(word for group in kept if not _is_linking(group) for word in group)]


def with_response_files(command: Sequence[str], folder: str) -> list[str]:
    """Return the command with each @file replaced by its words, since such files do not outlive the build."""
    return [word for word, is_file in _expanded(command, folder, ()) if not is_file]


def listed_command(entry: Mapping[str, Any], folder: str) -> list[str]:
    """Return the command of an entry of compile_commands.json."""
    return with_response_files(entry.get("arguments") or shlex.split(entry["command"]), folder)


def response_files(command: Sequence[str], folder: str) -> list[str]:
    """Return the name of each @file of a command, and of those that they name in turn."""
    return [word[1:] for word, is_file in _expanded(command, folder, ()) if is_file]


def _expanded(words: Sequence[str], folder: str, enclosing: tuple[str, ...]) -> Iterator[tuple[str, bool]]:
    """Yield each word, and whether it is a response file, whose own words then follow."""
    for word in words:
        inner = None
        if word.startswith("@") and word not in enclosing:
            with suppress(OSError, ValueError), open(os.path.join(folder, word[1:]), "rb") as file:
                inner = shlex.split(os.fsdecode(file.read()))
        yield word, inner is not None
        yield from _expanded(inner or (), folder, (*enclosing, word))


def _is_source(group: list[str]) -> bool:
    return not group[0].startswith("-") and group[0].endswith(SOURCE_SUFFIXES)


def _is_output(group: list[str]) -> bool:
    word = group[0]
    return word in STEP_OPTIONS or word.startswith((*OUTPUT_OPTIONS, "-save-temps", "--save-temps", "-Wp,-M"))


def _is_linking(group: list[str]) -> bool:
    word = group[0]
    if word.startswith("-"):
        return word.startswith(("-l", "-L", "-Wl,")) or word in ("-Xlinker", "-shared", "--hip-link")
    return word.endswith(LINKER_INPUTS)
