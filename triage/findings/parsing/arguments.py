"""Parses the arguments of the library calls in an API trace."""

from collections.abc import Iterable, Iterator

from triage.text.regex import regex

# 0x7f20c4200000, POINTER (IN HEX:0x0x7f196b8b58d0), 000001F4A3C2B0E0. A null pointer means something.
_POINTER = regex(r"(?:POINTER \(IN HEX:0x)?0[xX]0*[1-9a-fA-F][0-9a-fA-F]{4,}\)?$|0000[0-9A-F]{12}$")
_HANDLE = regex(r"(?i)(?:handle|stream|streamId|comm)(?:\[out\])?$")
# Adesc=[   rows=512   dims=[2, 3]   ]
_SETTING = regex(r"(?<![\w.])([\w.]+(?:\[(?:in|out)\])?)=(?:(\[(?=\w+=))|(\[[^\]]{0,500}\]|[^\s\]]*))|\]")
# --lda, -m; not -1
_OPTION = regex(r"--?[A-Za-z]")
# transA: 'N', M: 1024
_YAML_FIELD = regex(r"\b(\w+): ([^,}]*)")


def stable_arguments(arguments: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Return the arguments without pointers, handles and streams, which differ from run to run."""
    return {name: value for name, value in arguments if not _POINTER.match(value) and not _HANDLE.match(name)}


def parse_settings(text: str) -> Iterator[tuple[str, str]]:
    """Yield the names and values in `A=0x7f20 Adesc=[rows=512]`, here for A and Adesc.rows."""
    scope: list[str] = []
    for name, opens, value in _SETTING.findall(text):
        if opens:
            scope.append(name)
        elif name:
            yield ".".join([*scope[:4], name]), value.rstrip(",")
        elif scope:
            scope.pop()


def parse_options(command_line: str) -> dict[str, str]:
    """Return the names and values of options such as `-m 512 --alpha -1 --bias_vector`."""
    found: dict[str, str] = {}
    name = None
    for word in command_line.split():
        if _OPTION.match(word):
            found.setdefault(name := word.lstrip("-"), "")
        elif name:
            found[name] = f"{found[name]} {word}".lstrip()
    return {name: value or "true" for name, value in found.items()}


def profile_entry(fields: str) -> tuple[dict[str, str], int]:
    """Return the arguments and the number of calls in `transA: 'N', M: 1024, call_count: 3`."""
    found = {name: value.strip("'\" ") for name, value in _YAML_FIELD.findall(fields)}
    count = found.pop("call_count", "1")
    return stable_arguments(found.items()), int(count) if count.isdecimal() and len(count) < 19 else 1
