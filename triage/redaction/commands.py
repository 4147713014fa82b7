"""Redacts command lines. Where it can, it puts a variable in a secret's place, so the command still runs."""

import re
from collections.abc import Iterator, Sequence

from triage.redaction import REDACTED
from triage.redaction.redactor import Redactor
from triage.redaction.rules import forms
from triage.redaction.rules.names import is_secret
from triage.text.regex import regex

# The value of each of these options is run by a shell.
SCRIPT_OPTIONS = ("--build", "--run", "--test", "-c")
# HF_TOKEN=a, --env=HF_TOKEN=a, -DAPI_KEY:STRING=a
SETTING = regex(
    r"(?P<head>(?:(?P<option>--[\w-]+)=)?(?:-D)?(?P<name>[A-Za-z_]\w*)(?::[A-Z]+)?=)(?P<value>.*)", re.DOTALL
)
# API_TOKEN=[redacted], -DAPI_KEY='[redacted]'
REDACTED_SETTING = regex(r"(?<![\w-])((?:-D)?([A-Za-z_]\w*)(?::[A-Z]+)?=)(['\"]?)\[redacted\]\3")
# 'a b', "a b", or the text between such strings
SHELL_PIECE = regex(r"'[^']*'|\"(?:\\.|[^\"\\])*\"|(?:\\.|[^'\"\\])+|.", re.DOTALL)
# The two sides of a comparison may give one variable two values.
SIDE_PREFIXES = {"--old-env": "OLD_", "--new-env": "NEW_"}
WORDS_OF_CONTEXT = 20


def _secret_starts(arguments: Sequence[str]) -> Iterator[int | None]:
    """Yield, for each argument, the index at which it holds the value of a secret option, or None."""
    for index, word in enumerate(arguments):
        name, equals, value = word.partition("=")
        option = arguments[index - 1] if index else ""
        if equals and name.startswith("--") and is_secret(name, value):
            yield len(name) + 1
        elif option.startswith("-") and "=" not in option and word[:1] != "-" and is_secret(option, word):
            yield 0
        else:
            before = " ".join([*arguments[max(index - WORDS_OF_CONTEXT, 0) : index], ""])
            line = before + word
            starts = {
                start - len(before)
                for form in forms.IN_CONTEXT
                if form.kind in (forms.PASSWORD, forms.NAMED_SECRET)
                and any(trigger in line for trigger in form.triggers)
                for start, _ in form.find(line)
            }
            yield 0 if 0 in starts else 2 if 2 in starts and word.startswith("-p") else None


def _setting(word: str, option: str) -> re.Match[str] | None:
    """Match the word as NAME=VALUE. A shell command that starts with an assignment does not count."""
    setting = SETTING.fullmatch(word)
    return None if setting and (setting["option"] or option) in SCRIPT_OPTIONS else setting


def learn_arguments(redactor: Redactor, arguments: Sequence[str]) -> None:
    """Teach the redactor the secrets in a command line."""
    for option, word, start in zip(["", *arguments], arguments, _secret_starts(arguments), strict=False):
        if start is not None:
            redactor.learn(word[start:])
        elif setting := _setting(word, option):
            redactor.learn_variables({setting["name"]: setting["value"]})
        else:
            redactor.learn_from(word)


def script(redactor: Redactor, command: str) -> str:
    """Redact a shell command so that it reads its named secrets from the environment."""
    redacted = redactor.shell(command)
    if redacted == command:
        return command
    for value in sorted(redactor.variables, key=len, reverse=True):
        if value in command and value not in redacted:
            command = _with_variable(command, value, redactor.variables[value])
    return REDACTED_SETTING.sub(r'\1"$\2"', redactor.shell(command))


def _with_variable(command: str, value: str, name: str) -> str:
    def replaced(piece: re.Match[str]) -> str:
        """A shell expands no variable between single quotes."""
        return piece[0].replace(value, f"'\"${{{name}}}\"'" if piece[0][0] == "'" else f"${{{name}}}")

    return SHELL_PIECE.sub(replaced, command)


def _word(redactor: Redactor, word: str, option: str) -> str:
    name, equals, value = word.partition("=")
    if option in SCRIPT_OPTIONS:
        return script(redactor, word)
    if equals and name in SCRIPT_OPTIONS:
        return f"{name}={script(redactor, value)}"
    redacted = redactor.shell(word)
    setting = SETTING.fullmatch(word)
    if setting and (REDACTED in redacted or is_secret(setting["name"], setting["value"])):
        prefix = SIDE_PREFIXES.get(setting["option"] or option, "")
        return f"{setting['head']}${prefix}{setting['name']}"
    return redacted


def arguments(redactor: Redactor, words: Sequence[str]) -> list[str]:
    """Redact a command line. A secret setting becomes NAME=$NAME, which reports show as NAME="$NAME"."""
    redacted = []
    for option, word, start in zip(["", *words], words, _secret_starts(words), strict=False):
        if start is None:
            redacted.append(_word(redactor, word, option))
        else:
            redactor.counts[forms.NAMED_SECRET] += 1
            redacted.append(word[:start] + REDACTED)
    return redacted
