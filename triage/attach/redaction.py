"""Takes secrets and identities out of text, commands and JSON values, and counts what it took."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any
from urllib.parse import quote

import msgspec

from triage.attach import identity, secret_forms
from triage.attach.named_secrets import NEEDS, is_secret_value
from triage.attach.private_keys import private_keys
from triage.attach.secret_forms import Form

BLOCK = 1 << 15  # most blocks hold nothing that most forms need
SHORTEST_LEARNED = 6
# [17 x i8] c"/home/ann/a.hip\00"
IR_STRING = re.compile(r'(?<= x i8\] c")([^"\n]*)(?=")')
IR_ESCAPE = re.compile(rb"\\([0-9A-Fa-f]{2}|\\)")
IR_UNPRINTABLE = re.compile(rb'[^ -~]|["\\]')
# saxpy, _Z5saxpyPf.kd
IDENTIFIER = re.compile(r"[\w.$]+")
KERNEL_NAME_FIELDS = ("name", "symbol", "old_name", "old_symbol")
# ESC[01;31m, ESC[K, ESC(B
COLOUR = re.compile(r"\x1b(?:\[[0-?]{0,64}[@-~]|\([0-~])")


def _blocks(text: str) -> Iterator[str]:
    start = 0
    while start < len(text):
        end = text.find("\n", start + BLOCK) + 1 or len(text)
        yield text[start:end]
        start = end


def _secret_starts(arguments: Sequence[str]) -> Iterator[int | None]:
    """Where each word's secret starts, if it ends in one. Often only the words before it tell."""
    for index, word in enumerate(arguments):
        name, equals, value = word.partition("=")
        if equals and " " not in name and is_secret_value(name, value):
            yield len(name) + 1
            continue
        before = " ".join([*arguments[max(index - 20, 0) : index], ""])
        line = before + word
        forms = [form for form in secret_forms.FORMS if form.kind.startswith("password")]
        starts = {start - len(before) for form in forms for start, _ in form.spans(line)}
        yield 0 if 0 in starts else 2 if 2 in starts and word.startswith("-p") else None


@cache
def _free_fields(kind: type[msgspec.Struct]) -> list[str]:
    """All but those that hold one of a few fixed words, such as a status."""
    fields = msgspec.structs.fields(kind)
    return [field.name for field in fields if not _is_choice(msgspec.inspect.type_info(field.type))]


@cache
def _may_name_a_secret(key: str) -> bool:
    return any(need in key.lower() for need in NEEDS)


def _is_choice(info: msgspec.inspect.Type) -> bool:
    if isinstance(info, msgspec.inspect.UnionType):
        return any(map(_is_choice, info.types))
    return isinstance(info, msgspec.inspect.LiteralType)


class Redactor:
    def __init__(self, who: identity.Identity) -> None:
        self.counts = Counter[str]()
        self._secret_forms = list(secret_forms.FORMS)
        self._identity_forms = identity.forms(who)
        self._literals: set[str] = set()
        self._values: dict[str, str] = {}

    def learn(self, secret: str) -> None:
        """From now on this text is redacted wherever it is, also as a URL or JSON spells it."""
        for spelling in (secret, quote(secret, safe="", errors="replace"), json.dumps(secret)[1:-1]):
            self._learn_literal(spelling)

    def _learn_literal(self, secret: str) -> None:
        if secret and secret not in self._literals:
            self._literals.add(secret)
            form = Form("known secret", (secret.lower(),), re.compile(f"(?P<secret>{re.escape(secret)})"))
            # A longer secret goes first, since it may hold a shorter one.
            self._secret_forms.insert(sum(len(other) > len(secret) for other in self._literals), form)
            self._values.clear()

    def learn_variables(self, variables: Mapping[str, str]) -> None:
        for name, value in variables.items():
            if is_secret_value(name, value):
                self._learn_unless_plain(value)

    def learn_arguments(self, arguments: Sequence[str]) -> None:
        for word, start in zip(arguments, _secret_starts(arguments), strict=True):
            if start is not None:
                self._learn_unless_plain(word[start:])

    def _learn_unless_plain(self, secret: str) -> None:
        # "kernel" may be a password, but taking it out everywhere would ruin the rest.
        plain = identity.COMMON_WORD.fullmatch(secret) or secret.startswith("/")
        if len(secret) >= SHORTEST_LEARNED and not plain:
            self.learn(secret)

    def _replace(
        self, text: str, spans: Iterable[tuple[int, int]], kind: str, replacement: str | None
    ) -> str:
        """Without a replacement, as many x as the secret has bytes."""
        pieces, done = [], 0
        for start, end in spans:
            mask = replacement or "x" * len(text[start:end].encode("utf-8", "surrogateescape"))
            pieces += [text[done:start], mask]
            done = end
            self.counts[kind] += 1
        return "".join([*pieces, text[done:]])

    def _scrub(self, text: str, forms: Sequence[Form], same_size: bool = False) -> str:
        if "PRIVATE KEY" in text:
            keys = private_keys(text)
            text = self._replace(text, keys, "private key", None if same_size else "[redacted]")
        blocks = []
        for block in _blocks(text):
            lowered = block.lower()
            for form in forms:
                if any(need in lowered for need in form.needs):
                    spans = form.spans(block)
                    block = self._replace(block, spans, form.kind, None if same_size else form.replacement)
            blocks.append(block)
        return "".join(blocks)

    def _ir_string(self, literal: str, forms: Sequence[Form]) -> str:
        """Its type states its size, so the size must stay or the module no longer compiles."""
        data = IR_ESCAPE.sub(
            lambda match: b"\\" if match[1] == b"\\" else bytes.fromhex(match[1].decode()),
            literal.encode("utf-8", "surrogateescape"),
        )
        before = data.decode("utf-8", "surrogateescape")
        body = before.rstrip("\0")
        after = self._scrub(body, forms, same_size=True) + before[len(body) :]
        if after == before:
            return literal
        data = after.encode("utf-8", "surrogateescape")
        return IR_UNPRINTABLE.sub(lambda match: b"\\%02X" % match[0][0], data).decode()

    def text(self, text: str) -> str:
        if "\x1b" in text and (plain := COLOUR.sub("", text)) != text:
            # Colour can part a secret from its name, so text that holds one loses its colour.
            redacted = self._text(plain)
            return text if redacted == plain else redacted
        return self._text(text)

    def _text(self, text: str) -> str:
        forms = [*self._secret_forms, *self._identity_forms]
        if ' x i8] c"' not in text:
            return self._scrub(text, forms)
        pieces = IR_STRING.split(text)
        return "".join(
            self._ir_string(piece, forms) if index % 2 else self._scrub(piece, forms)
            for index, piece in enumerate(pieces)
        )

    def file_name(self, name: str) -> str:
        """In a file's name, as in a path, an underscore does not make a user's name an identifier."""
        return self.text(f"./{name}").removeprefix("./")

    def arguments(self, arguments: Sequence[str]) -> list[str]:
        starts = _secret_starts(arguments)
        return [
            self.text(word) if start is None else self.text(word[:start]) + self._whole()
            for word, start in zip(arguments, starts, strict=True)
        ]

    def _whole(self) -> str:
        self.counts["password or key"] += 1
        return "[redacted]"

    def value(self, value: Any, key: str = "") -> Any:
        """A copy of a document or a JSON value. Redacting its text instead would miss what JSON escapes."""
        if isinstance(value, msgspec.Struct):
            fields = {name: self.value(getattr(value, name), name) for name in _free_fields(type(value))}
            return msgspec.structs.replace(value, **fields)
        if isinstance(value, dict):
            return {self.value(name): self.value(each, str(name)) for name, each in value.items()}
        if isinstance(value, list | tuple):
            is_command = key in ("command", "reproduce")
            return self.arguments(value) if is_command else [self.value(each) for each in value]
        if not isinstance(value, str):
            return value
        if key in KERNEL_NAME_FIELDS and IDENTIFIER.fullmatch(value):
            return self._scrub(value, self._secret_forms)
        # A debugger shows a string as: 0x5555 "text"
        if _may_name_a_secret(key) and is_secret_value(key, value.partition('"')[2] or value):
            return self._whole()
        if value not in self._values:
            self._values[value] = self.text(value)
        return self._values[value]


class NoRedactor(Redactor):
    """For --no-redact."""

    def __init__(self) -> None:
        super().__init__(identity.Identity([], [], []))

    def text(self, text: str) -> str:
        return text

    def arguments(self, arguments: Sequence[str]) -> list[str]:
        return list(arguments)

    def value(self, value: Any, key: str = "") -> Any:
        return value
