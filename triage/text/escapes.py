"""Removes the escape sequences and control characters that a terminal would act on."""

import re

# Colour, cursor movement or a character set: ESC[0;1;35m   ESC[K   ESC(B
_STYLE = r"\[[0-?]{0,64}[ -/]?[@-~]|[()][0-~]"
# A link or a window title: ESC]8;;https://gcc.gnu.org/...BEL
_WITH_TEXT = r"[\]_P][^\0\a\x1b\n]{0,2000}(?:\a|\x1b\\)"
# Any sequence, or a stray ESC. This is the pattern's source, so that a reader of bytes can compile it too.
ANSI_ESCAPE = rf"\x1b(?:{_STYLE}|{_WITH_TEXT}|[78=>M])?"


def strip_ansi(text: str) -> str:
    """Return the text without its ANSI escape sequences."""
    return re.sub(ANSI_ESCAPE, "", text)


def strip_colour(text: str) -> str:
    """Like `strip_ansi`, but keep links and titles, whose hidden text a redactor has to see."""
    return re.sub(rf"\x1b(?:{_STYLE})", "", text) if "\x1b" in text else text


def blank_controls(text: str) -> str:
    """Replace every unprintable character with a space, except for line feeds."""
    return "".join(character if character.isprintable() or character == "\n" else " " for character in text)
