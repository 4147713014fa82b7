"""Finds the secrets that only their name gives away, as in API_KEY=a, "password": "a" or --token a."""

import re
import string
from collections.abc import Iterator

from triage.redaction import REDACTED
from triage.redaction.rules.names import Secrecy, is_secret, looks_random, secrecy
from triage.text.regex import regex

Span = tuple[int, int]

# Every secret name holds one of these.
KEYWORDS = (
    *("pass", "pw", "psw", "_pin", "_salt", "secret", "cred"),
    *("token", "auth", "_pat", "key", "webhook", "jwt", "cookie"),
)
# Patterns start at the keyword, which keeps them linear. The start of the name is looked up afterwards.
NAME_END = rf"(?i)(?=[_acjkpstw])(?!_path)(?:{'|'.join(KEYWORDS)})[\w-]{{0,40}}+"
# the ends of environ["HF_TOKEN"], -DKEY:STRING, password: str and **Password**
AFTER_NAME = r"\[\d*\]|[\"']\]|:(?:STRING|INTERNAL)|: [\w\[\]]{1,30}(?= ?= ?[\"'])|\*\*|&quot;"
# =, :, ?=, ->, the %3D of a URL, or the row of dots in Megatron's table of arguments
OPERATOR = r"=>|->(?= )|(?:[:?+]|\|\|)?=|:(?:\*\*)?|%3D|<<<|(?<= )\.{3,80}(?= )"
# A shell's line goes on after a backslash.
GAP = r"[ \t]{0,40}(?:\\\r?\n[ \t]{0,40})?"
# 0x4006 <text>, which a debugger prints before a string
ADDRESS = r"0x[0-9a-f]{1,16} (?:<[^\n>]{1,200}> )?(?=\")"
# HF_TOKEN=, "password": , environ["HF_TOKEN"] = , std::string password{"
ASSIGNMENT = (
    rf"{NAME_END}(?P<between>(?:{AFTER_NAME})?(?:\\?[\"'])?[ \t]{{0,40}}(?:{OPERATOR}){GAP}(?:{ADDRESS})?"
    r"|(?:\{|\} |\()(?=\"[^\"\n]{1,4000}\"(?:\}|\);|\)$)))"
)
# --api-key a, machine example.org login ann password a, | DB_PASSWORD | a |
SPACED = rf"{NAME_END}(?P<between>[ \t]{GAP}(?:\| {{1,40}})?)(?![=:\s-])"
# The password is a, the API key for staging was set to a
SENTENCE = (
    rf"{NAME_END}(?P<between>(?: (?:for|of|to|on)(?: \S{{1,60}}){{1,4}}?)?"
    r"(?: (?:is|was|has been))?(?: (?:is|was|now|(?:set|reset|changed) to):?|(?<=['\"]):|'s) )"
)
# setenv("API_KEY", "a"), ['--token', 'a']
PAIR = rf"{NAME_END}(?P<between>[\"'], ?)(?=[\"'][^-])"
# {"name": "API_KEY", "value": "a"}, key="Password" value="a", two lines of YAML, or a std::pair in lldb
NAME_AND_VALUE = rf"{NAME_END}(?P<between>[\"']?,?\s{{1,40}}[\"']?(?:value|second)[\"']? ?[:=] ?)"
# <password>a</password>
ELEMENT = rf"{NAME_END}(?P<between>>)(?P<secret>[^<\n]{{1,4000}})</"
# "password: |" or "password:", and the value on the lines below it
YAML_KEY = rf"{NAME_END}(?P<between>[\"']?:[ \t]*(?P<block>[|>][-+\d]{{0,2}})?[ \t]*\r?\n)"

NAME_CHARACTERS = string.ascii_letters + string.digits + "_.-"
# "API " before "key: a"
SPACED_NAME = regex(r"(?:api|access|secret|private|licen[sc]e|auth) (?:key|token)\Z", re.IGNORECASE)
# "a b", b'a', \"a\"; a closing quote may have been cut off
QUOTED = regex(
    r"[bru$]?(?P<quote>\"\"\"|'{3}|\\?[\"'`]|&quot;)"
    r"(?P<secret>(?:(?!(?P=quote))(?:\\[^\n]|[^\r\n])){0,4000})(?P=quote)?"
)
# three quotes, and a value on the lines between them
QUOTED_LINES = regex(r"(?P<quote>\"{3}|'{3})\r?\n(?P<secret>.{1,4000}?)\r?\n(?P=quote)", re.DOTALL)
# ["a", "b"]
QUOTED_LIST = regex(r"\[(?P<secret>[\"'][^\]\n]{1,4000})\]")
# ab'c[d; it ends at a space, at a quote that closes the text around it, or at the next &name= or ;name=
BARE = regex(r"(?:(?!\\?[\"'`]+(?:[,;:)\]}>]|\s|\Z)|\\n|[&;][\w-]{1,40}=)\S){1,4000}")
# the same in a shell command, where an operator ends a word too
SHELL_WORD = regex(r"(?:\\.|\"[^\"\n]*\"|'[^'\n]*'|[^\s;&|<>()\"']){1,4000}")
# " horse battery staple" after a passphrase's first word; not " make all", " -v", " ./run" or " USER=ann"
MORE_WORDS = regex(
    r"(?>(?: (?!(?:make|cmake|ninja|python|pip|psql|mysql|ssh|sudo|docker|git|bash|sh|curl|hipcc|clang|gcc"
    r"|env)[\d+.-]*(?!\S))[^\s=:/$&|;#<>\"'(\[{.-][^\s=:/\"']{0,60}(?![^\s\"'])){1,20})(?! [-./])"
)
# %5, !async.token, tl.load(p), token[], ::kind, == 3, self.key, BLOCK_N
CODE = regex(
    r"[%!@][\w.]+(?:[,:)<]|\Z)|[{\[(:=]|[\w.:]+[(\[<]|(?:self|args|config|cfg)\.|[A-Z]+(?:_[A-Z]+)+\Z"
)
# the "{" of a table, the rest of "==" or "::", config.password, DEFAULT_PASSWORD, secrets[0], getenv("A")
CODE_BESIDE_A_PASSWORD = regex(
    r"[{\[(]+[)\]}]*\Z|[:=]|(?:self|args|config|cfg|os)\.|[A-Z]+(?:_[A-Z]+)+\Z|\w+[(\[](?:[\"')]|\d+\]|\Z)"
    r"|[{\[(][\"']|\{\{"
)
# ")s" in p(a)ss: no expression goes on like that
TEXT_AFTER_BRACKET = regex(r"[)\]}][A-Za-z0-9]")
# "ENV ", "setenv ", "set(", "#define ", "aws configure set "
SETTER = regex(r"(?:\bENV |\bsetenv |\bset[ (]|\bset \S{1,200}:|#define )\Z")
# a word that is no part of a path, a file's name or an identifier with underscores
LONE_WORD = regex(r"(?<![^\s\"'(:=])[A-Za-z0-9+]{12,200}={0,2}(?![\w/(<=-]|\.\w)")
REACH = 200  # characters to either side of a name
# wrong, required, not: what a sentence says about a password, as opposed to the password
REMARK = regex(
    r"(?:[a-z]+(?:ed|ing|ly|able)|wrong|(?:in)?correct|(?:in)?valid|empty|not|too|an?|the|set|unset|in|on|to"
    r"|being|weak|bad|ok|good|blank|hidden|(?:un)?known|sent|read|null|now|still|also|only|no|never|always"
    r"|optional|mandatory|present|absent|unique|different|secret|for|at|as|from|about|out|true|false)\W*\Z"
)


def _name(match: re.Match[str]) -> tuple[str, str]:
    """Return the whole name, and what precedes it on its line.

    The name is empty for a value or label of IR.
    """
    before = match.string[max(match.start() - 80, 0) : match.start("between")].rpartition("\n")[2]
    start = len(before.rstrip(NAME_CHARACTERS))
    if spaced := SPACED_NAME.search(before):
        start = spaced.start()
    is_ir = before[:start].endswith(("%", "@", "!"))
    return "" if is_ir else before[start:], before[:start]


def _value(text: str, start: int, in_shell: bool) -> tuple[Span, bool]:
    """Return the span of the value that starts here, and whether it is in quotes."""
    if (
        quoted := QUOTED_LINES.match(text, start)
        or QUOTED.match(text, start)
        or QUOTED_LIST.match(text, start)
    ):
        # 'it'\''s' and "a"b are one word.
        following = text[quoted.end() : quoted.end() + 2]
        goes_on = following[:1].isalnum() or following == "\\'"
        if not (goes_on and (rest := SHELL_WORD.match(text, quoted.end()))):
            return quoted.span("secret"), True
        return (start, rest.end()), True
    bare = (SHELL_WORD if in_shell else BARE).match(text, start)
    word = bare[0].rstrip(",;") if bare else ""
    if word.endswith(")") and "(" not in word:
        word = word.rstrip(")")
    return (start, start + len(word)), False


def _is_code(name: str, between: str, value: str, rest_of_line: str) -> bool:
    """Whether an unquoted value is an expression. After a certain name, brackets alone are no proof."""
    if value == name.rpartition(".")[2]:  # self.password = password
        return True
    is_statement = between.endswith(" = ") and value[:1].isalpha()
    if secrecy(name) is Secrecy.CERTAIN and not (is_statement or CODE_BESIDE_A_PASSWORD.match(value)):
        return False
    if not CODE.match(value) or looks_random(value) or TEXT_AFTER_BRACKET.search(value):
        return False
    unclosed = any(rest_of_line.count(pair[0]) > rest_of_line.count(pair[1]) for pair in ("()", "[]", "{}"))
    return not unclosed or value[-1] in "([{"


def _with_more_words(name: str, text: str, span: Span) -> Span:
    """Extend an unquoted password's span over the words after it, since it may have spaces in it."""
    may_have_spaces = "pass" in name.lower() and name[0] != "-" and secrecy(name) is Secrecy.CERTAIN
    more = may_have_spaces and text[span[1] - 1] != "." and MORE_WORDS.match(text, span[1])
    return (span[0], more.end()) if more else span


def _candidates(
    pattern: str, text: str, in_shell: bool
) -> Iterator[tuple[re.Match[str], str, str, Span, bool]]:
    """Yield each match whose name may be a secret's.

    With it come that name, the text before it, the value's span, and whether the value is in quotes.
    """
    done = 0
    for match in re.finditer(pattern, text):
        if match.start() < done:
            continue
        name, before = _name(match)
        if secrecy(name) is not Secrecy.NONE:
            span, quoted = _value(text, match.end(), in_shell)
            # Skipping what lies inside a very long value keeps the search linear.
            done = span[1] if span[1] - span[0] > 1000 else 0
            yield match, name, before, span, quoted


def assigned(text: str, in_shell: bool) -> Iterator[Span]:
    """Find the secrets after `NAME=` or `name:`."""
    for match, name, before, span, quoted in _candidates(ASSIGNMENT, text, in_shell):
        value, between = text[slice(*span)], match["between"]
        if REDACTED in value[:11]:  # perhaps inside the brackets of a list
            continue
        opening = text[match.end() : match.end() + 2]
        if quoted and opening[1:] in ") ,;" and (before + between).count(opening[0]) % 2:
            continue  # printf("password: "); the quote closes a string
        if name.lower() == "token" and len(value) >= 8 and " " not in value and (quoted or between == "="):
            name = "TOKEN"  # a bare "token" is often a variable, but not when it is set like this
        is_literal = quoted or (between == "=" and (name.isupper() or name.startswith("-")))
        rest_of_line = text[span[0] : span[0] + 400].partition("\n")[0]
        if not is_literal and _is_code(name, between, value, rest_of_line):
            continue
        if is_secret(name, value):
            yield span if quoted or in_shell else _with_more_words(name, text, span)


def set_variables(text: str) -> Iterator[str]:
    """Yield the values of secret variables, as `env` or `set -x` prints them."""
    for match, name, _, span, _ in _candidates(ASSIGNMENT, text, in_shell=False):
        value = text[slice(*span)]
        is_variable = name.isupper() and match["between"] in ("=", ": ")
        if is_variable and secrecy(name) is Secrecy.CERTAIN and is_secret(name, value):
            yield value


def spaced(text: str, in_shell: bool) -> Iterator[Span]:
    """Find the secrets after a name and a space. Most such words are prose, so they need a further sign."""
    for match, name, before, span, quoted in _candidates(SPACED, text, in_shell):
        value = text[slice(*span)]
        in_netrc = name == "password" and ("login " in before or (not before.strip() and "machine " in text))
        in_table = "_" in name and match["between"] != " " and secrecy(name) is Secrecy.CERTAIN
        is_set = name.startswith("-") or in_netrc or in_table or SETTER.search(before)
        is_odd = looks_random(value) or (value.isalnum() and not value.isalpha() and len(value) >= 7)
        if value.startswith("value=") or not is_secret(name, value):
            continue
        if is_set or is_odd or (quoted and name.lower().endswith(("password", "passphrase"))):
            yield span


def in_sentences(text: str, in_shell: bool) -> Iterator[Span]:
    """Find the secrets in prose, as in "The password is a"."""
    for _, name, _, span, quoted in _candidates(SENTENCE, text, in_shell):
        value = text[slice(*span)]
        is_passphrase = name.lower().endswith("passphrase")
        longer = _with_more_words(name, text, span) if is_passphrase and not quoted else span
        is_remark = not quoted and REMARK.match(value) and text.count(" ", *longer) < 3
        if is_secret(name, value) and not is_remark:
            yield longer


def paired(text: str, in_shell: bool) -> Iterator[Span]:
    """Find the secrets whose name is a string beside them, or the XML element around them."""
    for _, name, before, span, _ in _candidates(PAIR, text, in_shell):
        # What follows "password" in a list is just the next entry, unless it is a call or a command.
        if (name.startswith("--") or before[-2:-1] == "(") and is_secret(name, text[slice(*span)]):
            yield span
    for _, name, _, span, _ in _candidates(NAME_AND_VALUE, text, in_shell):
        if is_secret(name, text[slice(*span)]):
            yield span
    for match in re.finditer(ELEMENT, text):
        if is_secret(_name(match)[0], match["secret"]):
            yield match.span("secret")


def on_the_same_line(text: str, in_shell: bool) -> Iterator[Span]:
    """Find random-looking words on a line that speaks of a secret, however the line is phrased."""
    done = 0
    for match in re.finditer(rf"{NAME_END}(?P<between>)", text):
        if match.start() >= done and secrecy(_name(match)[0]) is Secrecy.CERTAIN:
            start = max(match.start() - REACH, done)
            start = max(text.rfind("\n", start, match.start()), start)
            done = match.end() + len(text[match.end() : match.end() + REACH].partition("\n")[0])
            words = LONE_WORD.finditer(text, start, done + REACH)
            yield from (word.span() for word in words if word.start() < done and looks_random(word[0]))


def _lines_below(text: str, start: int, column: int) -> Iterator[Span]:
    """Yield the lines that are indented past this column. A log's timestamps may stand before it."""
    while start < len(text):
        end = text.find("\n", start) + 1 or len(text)
        line = text[start:end].rstrip()
        if line[column : column + 1].strip():
            return
        if content := line[column:].lstrip():
            yield start + len(line) - len(content), start + len(line)
        start = end


def yaml_blocks(text: str) -> Iterator[Span]:
    """Find the secrets on the lines below their name."""
    if not re.search(r":[ \t]*(?:[|>][-+\d]{0,2}[ \t]*)?\r?\n", text):
        return
    for match in re.finditer(YAML_KEY, text):
        name, before = _name(match)
        if secrecy(name) is Secrecy.NONE:
            continue
        for span in _lines_below(text, match.end(), len(before.rstrip("\"'"))):
            value = text[slice(*span)].removeprefix("- ")
            # Without the block's mark this may as well be a nested table, or a label of assembly.
            is_data = looks_random(value) or "passw" in name.lower() or text[span[0]] in "\"'-"
            is_scalar = " " not in value and ":" not in value and is_data
            if not (is_scalar or match["block"]):
                break
            if is_secret(name, value) or (secrecy(name) is Secrecy.CERTAIN and value != REDACTED):
                yield span
