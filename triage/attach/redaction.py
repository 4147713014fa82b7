"""Takes secrets and identities out of text, commands and JSON values, and counts what it took."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any

from triage.attach import identity, secret_forms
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


def _blocks(text: str) -> Iterator[str]:
    start = 0
    while start < len(text):
        end = text.find("\n", start + BLOCK) + 1 or len(text)
        yield text[start:end]
        start = end


class Redactor:
    def __init__(self, who: identity.Identity) -> None:
        self.counts = Counter[str]()
        self._secret_forms = list(secret_forms.FORMS)
        self._identity_forms = identity.forms(who)
        self._literals: set[str] = set()
        self._values: dict[str, str] = {}

    def learn(self, secret: str) -> None:
        """From now on this text is redacted wherever it is."""
        if secret and secret not in self._literals:
            self._literals.add(secret)
            form = Form("known secret", (secret.lower(),), re.compile(f"(?P<secret>{re.escape(secret)})"))
            # A longer secret goes first, since it may hold a shorter one.
            self._secret_forms.insert(sum(len(other) > len(secret) for other in self._literals), form)
            self._values.clear()

    def learn_variables(self, variables: Mapping[str, str]) -> None:
        for name, value in variables.items():
            # "kernel" may be a password, but taking it out everywhere would ruin the rest.
            plain = identity.COMMON_WORD.fullmatch(value) or value.startswith("/")
            if len(value) >= SHORTEST_LEARNED and not plain and secret_forms.is_secret_value(name, value):
                self.learn(value)

    def learn_arguments(self, arguments: Sequence[str]) -> None:
        self.learn_variables({name: value for name, _, value in (word.partition("=") for word in arguments)})
        self.learn_variables({a: b for a, b in pairwise(arguments) if a.startswith("--")})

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
            keys = secret_forms.private_keys(text)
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
        """A secret is often known only by the words before it."""
        redacted = []
        for index, word in enumerate(arguments):
            option = arguments[index - 1] if index else ""
            name, equals, value = word.partition("=")
            if equals and secret_forms.is_secret_value(name, value):
                redacted.append(f"{self.text(name)}={self._whole()}")
            elif (
                option.startswith("-")
                and not word.startswith("-")
                and self._is_secret_of(arguments[:index], word)
            ):
                redacted.append(self._whole())
            else:
                redacted.append(self.text(word))
        return redacted

    def _is_secret_of(self, earlier: Sequence[str], word: str) -> bool:
        line = " ".join([*earlier[-20:], word])
        return any(
            start == len(line) - len(word)
            for form in secret_forms.FORMS
            if form.kind.startswith("password")
            for start, _ in form.spans(line)
        )

    def _whole(self) -> str:
        self.counts["password or key"] += 1
        return "[redacted]"

    def value(self, value: Any, key: str = "") -> Any:
        """Any value that JSON can hold. Redacting its text instead would miss what JSON escapes."""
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
        if key and secret_forms.is_secret_value(key, value.partition('"')[2] or value):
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
