"""Escapes and shortens untrusted text, such as kernel names, log lines and commit subjects, for display."""

import re
import shlex
from collections.abc import Iterable

# "\x1b[2J", "\u202e": control codes, marks that reorder text, and bytes that were not valid UTF-8
CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
# HF_TOKEN=$HF_TOKEN, --new-env=HF_TOKEN=$NEW_HF_TOKEN: how the redactor records a setting that was a secret
FROM_THE_ENVIRONMENT = re.compile(
    r"((?:--[\w-]+=)?(?:-D)?([A-Za-z_]\w*)(?::[A-Z]+)?=)(\$(?:OLD_|NEW_)?\2)", re.ASCII
)


def block(text: str) -> str:
    """Spell out the control codes in a text, but keep its line breaks and tabs."""
    return text if text.isprintable() else CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def line(text: str) -> str:
    """Spell out the control codes in a text, and put it on one line."""
    return text if text.isprintable() else block(text).replace("\n", " ").replace("\t", " ")


def cut(text: str, limit: int) -> str:
    """Shorten a text to `limit` characters by putting "..." in place of its end."""
    return text if len(text) <= limit else text[: max(limit - 3, 0)] + "..."


def cut_middle(text: str, limit: int) -> str:
    """Shorten a text to `limit` characters by putting "..." in place of its middle."""
    if len(text) <= limit:
        return text
    end = limit // 3
    return f"{text[: limit - end - 3]}...{text[len(text) - end :]}"


def quote(argument: str) -> str:
    """Quote an argument as one shell word on one line.

    A redacted setting expands to the variable that holds it.
    """
    if setting := FROM_THE_ENVIRONMENT.fullmatch(argument):
        return f'{setting[1]}"{setting[3]}"'
    if argument.isprintable():
        return shlex.quote(argument)
    data = argument.encode("utf-8", "surrogateescape")
    return "$'" + "".join(chr(b) if 32 <= b < 127 and b not in b"'\\" else f"\\{b:03o}" for b in data) + "'"


def shell(arguments: Iterable[str]) -> str:
    """Join the arguments into a command that can be pasted into a shell."""
    return " ".join(map(quote, arguments))
