"""Finds the files that a source's text asks for, without running a preprocessor."""

import os
import re

# #embed "weights.bin"
# asm(".include \"steps.inc\"");
READS_OTHER_FILES = re.compile(rb'#[ \t]*embed[ \t<"]|\.inc(?:lude|bin)[ \t]*\\?"')
NAME = rb'(?:<([^>\n]*)>|"([^"\n]*)"|(\w))'  # the last group is the start of a macro
SPACE = rb"(?:[ \t\f\v]|/\*.*?\*/)*"
# #include <hip/hip_runtime.h>, # include_next "a.h", #include CONFIG_HEADER
INCLUDE = re.compile(
    rb"(?:^|\*/|\A\xef\xbb\xbf|\r)[ \t\f\v]*(?:#|%:)"
    + SPACE
    + rb"(?:include_next|include|import)\b"
    + SPACE
    + NAME,
    re.MULTILINE | re.DOTALL,
)
# __has_include(<tbb/tbb.h>), but not the stand-in for old compilers: #define __has_include(x) 0
HAS_INCLUDE = re.compile(rb"(?<!define )__has_(?:include|include_next|embed)\s*\(\s*" + NAME)
# A backslash at the end of a line
CONTINUATION = re.compile(rb"\\[ \t]*\r?\n")


def reads_other_files(text: bytes) -> bool:
    """Return whether a source makes the compiler read a file that is no header."""
    return (b"embed" in text or b".inc" in text) and bool(READS_OTHER_FILES.search(text))


def probed_names(text: bytes) -> list[str] | None:
    """Return the headers whose existence a source asks about, or None if a macro names one."""
    return _names(HAS_INCLUDE, text) if b"__has_" in text else []


def included_names(text: bytes) -> list[str] | None:
    """Return the headers that a source may include, whatever its conditions. None if a macro names one."""
    return _names(INCLUDE, text)


def _names(pattern: re.Pattern[bytes], text: bytes) -> list[str] | None:
    found = pattern.findall(CONTINUATION.sub(b"", text))
    if any(macro for _, _, macro in found):
        return None
    return [os.fsdecode(angled or quoted) for angled, quoted, _ in found]
