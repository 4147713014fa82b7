"""The redactor: it takes secrets out of text, and counts what it took."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

from ahocorasick_rs import BytesAhoCorasick

from triage.redaction import REDACTED
from triage.redaction.rules import forms, known_values
from triage.redaction.rules.assignments import KEYWORDS, Span, set_variables, yaml_blocks
from triage.redaction.rules.forms import Form
from triage.redaction.rules.names import is_secret
from triage.redaction.rules.private_keys import private_keys
from triage.text.escapes import strip_colour

BLOCK = 1 << 15  # most blocks hold nothing that most forms need
MOST_LEARNED = 500  # from logs; each value slows the search a little
# [17 x i8] c"/home/ann/a.hip\00"
IR_STRING = re.compile(r'(?<= x i8\] c")([^"\n]*)(?=")')
IR_ESCAPE = re.compile(rb"\\([0-9A-Fa-f]{2}|\\)")
IR_UNPRINTABLE = re.compile(rb'[^ -~]|["\\]')


def _blocks(text: str) -> Iterator[str]:
    start = 0
    while start < len(text):
        end = text.find("\n", start + BLOCK) + 1 or len(text)
        yield text[start:end]
        start = end


class _Rules:
    """Forms in the order in which they apply, with one quick search for all their trigger words."""

    def __init__(self, *ordered: Form) -> None:
        self._forms = ordered
        triggers = [(trigger, number) for number, form in enumerate(ordered) for trigger in form.triggers]
        self._owners = [number for _, number in triggers]
        self._search = BytesAhoCorasick([trigger.encode("utf-8", "replace") for trigger, _ in triggers])

    def triggered_by(self, text: str) -> list[Form]:
        hits = self._search.find_matches_as_indexes(text.lower().encode("utf-8", "replace"), overlapping=True)
        return [self._forms[number] for number in sorted({self._owners[hit[0]] for hit in hits})]


class Redactor:
    """Finds secrets by their shape, by the name beside them, and by the values that it has learned."""

    def __init__(self) -> None:
        self.counts = Counter[str]()
        self.variables: dict[str, str] = {}  # for each learned value that has one, its variable's name
        self.user_secrets: set[str] = set()  # values that go even from names and code, as `--secret` asks
        self._more_forms: Sequence[Form] = ()
        self._known: dict[str, Form] = {}
        self._rules: dict[str, _Rules] = {}

    def extended(self, more_forms: Sequence[Form]) -> "Redactor":
        """Return a new redactor that knows what this one does, and takes out more, such as a user's name."""
        copy = Redactor()
        copy.variables, copy._known, copy._more_forms = dict(self.variables), dict(self._known), more_forms
        copy.user_secrets = set(self.user_secrets)
        return copy

    def learn(self, secret: str, everywhere: bool = False) -> None:
        """Redact this value from now on. With `everywhere`, even if it is short or inside a word."""
        lines = [line.strip() for line in secret.splitlines() if "-----" not in line]
        for part in {secret, *lines}:
            if part and (everywhere or known_values.is_distinctive(part)):
                for spelling in known_values.spellings(part):
                    if everywhere or spelling not in self._known:
                        self._known[spelling] = known_values.form_of(spelling, everywhere)
                        self._rules.clear()
                    if everywhere:
                        self.user_secrets.add(spelling)

    def learn_variables(self, variables: Mapping[str, str]) -> None:
        """Learn the values of the secret variables, and the secrets inside the values of the others."""
        for name, value in variables.items():
            if is_secret(name, value):
                self.learn(value)
                if name.isidentifier() and value in self._known:
                    self.variables.setdefault(value, name)
        self.learn_from("\n".join(variables.values()))

    def learn_from(self, command: str) -> None:
        """Learn the secrets in a shell command, whose output may repeat them without their names."""
        if "patterns" not in self._rules:
            self._rules["patterns"] = _Rules(*forms.IN_CONTEXT, *forms.SHAPES, *forms.named(in_shell=True))
        for form in self._rules["patterns"].triggered_by(command):
            for start, end in form.find(command):
                secret = command[start:end]
                user, colon, password = secret.partition(":")
                if colon and form.kind != forms.NAMED_SECRET:
                    self.learn(password)
                    secret = user if known_values.is_unmistakable(user) else secret
                # Alone before the @ of a URL there may be a token, or just a user's name.
                if colon or form.kind != forms.URL_CREDENTIAL or known_values.is_unmistakable(secret):
                    self.learn(secret)

    def learn_from_log(self, log: str) -> None:
        """Learn the secret variables that a log sets, since it may show a value again without its name."""
        for block in _blocks(log):
            for value in set_variables(block) if any(word.upper() in block for word in KEYWORDS) else ():
                if len(self._known) < MOST_LEARNED and known_values.is_unmistakable(value):
                    self.learn(value)

    def unmistakable_values(self) -> list[str]:
        """Return the learned values that cannot occur by chance, longest first."""
        return sorted(filter(known_values.is_unmistakable, self._known), key=len, reverse=True)

    def _rules_for(self, kind: str) -> _Rules:
        if kind not in self._rules:
            # A longer secret goes first, since it may hold a shorter one.
            values = sorted(self._known, key=len, reverse=True)
            if kind == "code":
                certain = self.user_secrets.union(self.unmistakable_values())
                values = [value for value in values if value in certain]
            ordered = [*(self._known[value] for value in values), *forms.IN_CONTEXT, *forms.SHAPES]
            if kind != "code":
                ordered += forms.named(in_shell=kind == "shell")
            self._rules[kind] = _Rules(*ordered, *self._more_forms)
        return self._rules[kind]

    def _replace(self, text: str, spans: Iterable[Span], kind: str, replacement: str | None) -> str:
        """Replace the spans and count them.

        Without a replacement, a secret becomes as many x as it has bytes.
        """
        pieces, done = [], 0
        for start, end in sorted(spans):
            if start >= done:
                mask = replacement or "x" * len(text[start:end].encode("utf-8", "surrogateescape"))
                pieces += [text[done:start], mask]
                done = end
                self.counts[kind] += 1
        return "".join([*pieces, text[done:]])

    def _scrub(self, text: str, kind: str, same_size: bool = False) -> str:
        replacement = None if same_size else REDACTED
        if "PRIVATE KEY" in text:
            text = self._replace(text, private_keys(text), "private key", replacement)
        if kind != "code" and "\n" in text:
            text = self._replace(text, yaml_blocks(text), forms.NAMED_SECRET, replacement)
        rules, blocks = self._rules_for(kind), []
        for block in _blocks(text):
            for form in rules.triggered_by(block):
                block = self._replace(block, form.find(block), form.kind, replacement and form.replacement)
            blocks.append(block)
        return "".join(blocks)

    def _ir_string(self, literal: str) -> str:
        """Redact an LLVM string constant. Its size must stay, since its type states the size."""
        data = IR_ESCAPE.sub(
            lambda match: b"\\" if match[1] == b"\\" else bytes.fromhex(match[1].decode()),
            literal.encode("utf-8", "surrogateescape"),
        )
        before = data.decode("utf-8", "surrogateescape")
        body = before.rstrip("\0")
        after = self._scrub(body, "text", same_size=True) + before[len(body) :]
        if after == before:
            return literal
        data = after.encode("utf-8", "surrogateescape")
        return IR_UNPRINTABLE.sub(lambda match: b"\\%02X" % match[0][0], data).decode()

    def _redact(self, text: str, kind: str) -> str:
        if (plain := strip_colour(text)) != text:
            # Colour can part a secret from its name, so text that holds one loses its colour.
            redacted = self._redact(plain, kind)
            return text if redacted == plain else redacted
        if ' x i8] c"' not in text:
            return self._scrub(text, kind)
        return "".join(
            self._ir_string(piece) if index % 2 else self._scrub(piece, kind)
            for index, piece in enumerate(IR_STRING.split(text))
        )

    def text(self, text: str) -> str:
        """Redact a log, a message or any other text."""
        return self._redact(text, "text")

    def shell(self, command: str) -> str:
        """Redact a shell command, in which an unquoted value is always one word."""
        return self._redact(command, "shell")

    def code(self, code: str) -> str:
        """Redact IR or assembly. Outside its strings, only what is certainly a secret goes."""
        return self._redact(code, "code")

    def log(self, data: bytes) -> bytes:
        """Redact a log's bytes. Those that are not UTF-8 stay as they are."""
        text = data.decode("utf-8", "surrogateescape")
        self.learn_from_log(text)
        return self.text(text).encode("utf-8", "surrogateescape")


class NoRedactor(Redactor):
    """Leaves everything as it is, for `attach --no-redact`."""

    def _redact(self, text: str, kind: str) -> str:
        return text
