"""Finds compile commands whose flags hide nodiscard warnings, and rewrites them to show the warnings."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from triage.model.document import Gap

_LAUNCHERS = ("ccache", "sccache", "distcc", "icecc")
_SOURCES = (".hip", ".cu", ".cpp", ".cc", ".cxx", ".c++", ".C", ".c")
# -std=gnu++14
_STANDARD = re.compile(r"--?std=(?P<dialect>c|gnu)\+\+(?P<year>\w\w)")
_BEFORE_17 = ("98", "03", "0x", "11", "1y", "14")
# AMD clang version 22.0.0git
_CLANG_VERSION = re.compile(r"clang version (\d+)")
_FIRST_CLANG_WITH_HIP_17 = 19
# clang reports a dropped call under the first, and some dropped nodiscard types under the second.
_WARNINGS = ("unused-result", "unused-value")
_GROUPS = ("unused", "most", "all", "everything")
_SILENCE_ALL = ("-w", "--no-warnings", "--disable-warnings")

_OUTPUT_OPTIONS = (
    "-o",
    "-MF",
    "-MT",
    "-MQ",
    "-MJ",
    "--serialize-diagnostics",
    "-include-pch",
    "-dependency-file",
)
# Options that write files, stop at the first error, or hide or recolour the diagnostics.
_UNWANTED = re.compile(
    r"-[cSE]|-M(?:M?D|M|P|[FTQJ].+)?|-Wp,-M.*|--?save-temps.*|--keep|-ftime-trace.*|--coverage"
    r"|-ftest-coverage"
    r"|-f(?:save-optimization-record|stack-usage|dump-|max-errors|error-limit|diagnostics-(?:format|color)).*"
    r"|-f(?:color-diagnostics|no-caret-diagnostics|no-diagnostics-show-caret)|-o(?!bj|ffload|pt).+"
    r"|--output=.*"
    r"|-Werror(?:=.*)?|-Wfatal-errors|-pedantic-errors|-Winvalid-pch|-Wno-"
    r"(?:unused(?:-result|-value)?|everything)"
)


class CompileCommand(NamedTuple):
    """A command, and what its compiler answered when it was asked for its version."""

    words: Sequence[str]
    compiler: str | None


def _without_launcher(command: Sequence[str]) -> Sequence[str]:
    while len(command) > 1 and os.path.basename(command[0]) in _LAUNCHERS:
        command = command[1:]
    return command


def _standard(command: Sequence[str]) -> re.Match[str] | None:
    return next(filter(None, map(_STANDARD.fullmatch, reversed(command))), None)


def _is_cxx(command: Sequence[str]) -> bool:
    return "hip" in command or "c++" in command or any(word.endswith(_SOURCES[:-1]) for word in command[1:])


def _uses_hip(command: Sequence[str]) -> bool:
    marks = ("-xhip", "--offload-arch=gfx", "-D__HIP_PLATFORM_AMD__", "-D__HIP_PLATFORM_HCC__")
    return _is_cxx(command) and (
        "hipcc" in os.path.basename(command[0])
        or any(word == "hip" or word.endswith(".hip") or word.startswith(marks) for word in command[1:])
    )


def _is_clang(compiler: str | None) -> bool:
    """Return whether the compiler is clang, or could be because it gave no version."""
    return compiler is None or "clang" in compiler


def _headers_drop_nodiscard(command: Sequence[str], compiler: str | None) -> bool:
    """Return whether the command uses HIP and is below C++17, or may be by its compiler's default."""
    if not _uses_hip(command):
        return False
    if standard := _standard(command):
        return standard["year"] in _BEFORE_17
    if version := _CLANG_VERSION.search(compiler or ""):
        return int(version[1]) < _FIRST_CLANG_WITH_HIP_17
    return _is_clang(compiler)


def _switched_off(command: Sequence[str], compiler: str | None, warning: str) -> str | None:
    """Return the last option that mentions a warning, if that option turns it off."""
    names = {warning, "unused-value", *_GROUPS}  # in clang, unused-value holds unused-result
    if not _is_clang(compiler):
        names = {"unused-result"}
    for word in reversed(command):
        if word.startswith("-Wno-") and word[5:] in names:
            return word
        if word.startswith("-W") and word[2:].removeprefix("error=") in names:
            break
    return None


def _causes(command: Sequence[str], compiler: str | None) -> Iterator[str]:
    """Yield each reason why the command would give no warning for a dropped result."""
    command = _without_launcher(command)
    options = {word for word in command if word in _SILENCE_ALL}
    options |= {option for warning in _WARNINGS if (option := _switched_off(command, compiler, warning))}
    for option in sorted(options):
        yield f"{option} turns the warning off"
    if _headers_drop_nodiscard(command, compiler):
        standard = _standard(command)
        why = f"the build uses {standard[0]}" if standard else "with no -std older compilers are below it"
        yield f"HIP's headers drop nodiscard below C++17, and {why}"


def hides_nodiscard(command: CompileCommand) -> bool:
    """Return whether a dropped result could give no warning under this command."""
    return any(_causes(*command))


def silenced_nodiscard(commands: Iterable[CompileCommand]) -> list[Gap]:
    """Return a gap for each reason why these compile commands could not show nodiscard violations."""
    compiles = [command for command in commands if command.words]
    causes = Counter(cause for command in compiles for cause in _causes(*command))
    return [
        Gap(
            f"nodiscard was not checked in {count} of {len(compiles)} compile commands: {cause};"
            " --audit-nodiscard checks it",
            "findings",
        )
        for cause, count in causes.items()
    ]


def _kept_arguments(arguments: Sequence[str]) -> Iterator[str]:
    words = iter(arguments)
    for word in words:
        passed = [word, next(words, "")] if word in ("-Xclang", "-Xarch_host", "-Xarch_device") else [word]
        if passed[-1] in _OUTPUT_OPTIONS:
            for _ in passed:
                next(words, None)
        elif word in ("-mllvm", "-Xcompiler", "-Xptxas", "-Xlinker", "-I", "-D", "-isystem", "-include"):
            value = next(words, "")
            if value not in _SILENCE_ALL:
                yield from (word, value)
        elif passed[-1] not in _SILENCE_ALL and not _UNWANTED.fullmatch(passed[-1]):
            yield from passed


def audit_arguments(command: Sequence[str], compiler: str | None) -> list[str]:
    """Return a version of the command that writes no file and shows the warnings that its flags hid."""
    command = _without_launcher(command)
    replay = [command[0], *_kept_arguments(command[1:])]
    if os.path.basename(command[0]).startswith("nvcc"):
        return [*replay, "--cuda", "-o", os.devnull]
    standard = _standard(command)
    if _headers_drop_nodiscard(command, compiler):
        replay = [word for word in replay if not _STANDARD.fullmatch(word)]
        dialect = standard["dialect"] if standard else "gnu"
        replay += [f"-std={dialect}++17", "-Wno-register", "-Wno-dynamic-exception-spec"]
    if _is_clang(compiler):
        replay.append("-Qunused-arguments")
    # Without -c, hipcc adds its libraries.
    return [*replay, "-c", "-fsyntax-only", *(f"-W{warning}" for warning in _WARNINGS)]
