"""Kernel names, log lines and commit subjects come from anywhere. These functions keep them text."""

import re
import shlex
from collections.abc import Iterable, Sequence

# "\x1b[2J", "\u202e": control codes, marks that reorder text, and bytes that were not valid UTF-8
CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
# HF_TOKEN=$HF_TOKEN, --new-env=HF_TOKEN=$NEW_HF_TOKEN: how the redactor records a setting that was a secret
FROM_THE_ENVIRONMENT = re.compile(
    r"((?:--[\w-]+=)?(?:-D)?([A-Za-z_]\w*)(?::[A-Z]+)?=)(\$(?:OLD_|NEW_)?\2)", re.ASCII
)


def _escape(match: re.Match[str]) -> str:
    return match[0].encode("unicode_escape").decode()


def block(text: str) -> str:
    """Text of many lines, with its control codes spelled out."""
    return text if text.isprintable() else CONTROL.sub(_escape, text)


def line(text: str) -> str:
    """Text that must stay on one line."""
    return text if text.isprintable() else block(text).replace("\n", " ").replace("\t", " ")


def cut(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: max(limit - 3, 0)] + "..."


def cut_middle(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    end = limit // 3
    return f"{text[: limit - end - 3]}...{text[len(text) - end :]}"


def shared_start(texts: Sequence[str]) -> int:
    """How many characters all the texts begin with."""
    first, last = min(texts), max(texts)
    return next((at for at, (a, b) in enumerate(zip(first, last, strict=False)) if a != b), len(first))


def quote(argument: str) -> str:
    """One shell word, on one line, that stands for exactly this argument, or for the secret that it held."""
    if setting := FROM_THE_ENVIRONMENT.fullmatch(argument):
        return f'{setting[1]}"{setting[3]}"'
    if argument.isprintable():
        return shlex.quote(argument)
    data = argument.encode("utf-8", "surrogateescape")
    return "$'" + "".join(chr(b) if 32 <= b < 127 and b not in b"'\\" else f"\\{b:03o}" for b in data) + "'"


def shell(arguments: Iterable[str]) -> str:
    return " ".join(map(quote, arguments))
