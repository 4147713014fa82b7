"""Gives text its colour and its link on a terminal. Only a terminal pays for importing this, and so rich."""

from functools import cache
from pathlib import Path

from rich.color import ColorSystem
from rich.style import Style

MEANINGS = {"bad": "red", "good": "green", "changed": "yellow", "hunk": "cyan"}


@cache
def style_of(words: str, path: Path | None = None) -> Style:
    """Return the style for words such as "bold bad", with a link to a file if there is one."""
    style = Style.parse(" ".join(MEANINGS.get(word, word) for word in words.split()))
    return style + Style(link=path.absolute().as_uri()) if path else style


def styled(text: str, words: str, path: Path | None) -> str:
    """Return a text with the escape codes for its style and its link."""
    return style_of(words, path).render(text, color_system=ColorSystem.STANDARD)
