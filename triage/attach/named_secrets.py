"""Secrets that are known only by the name that they are given: API_KEY=a, "password": "a", --token a."""

import re
import string

NEEDS = ("pass", "secret", "token", "credential", "auth", "_pat", "pwd", "key", "webhook", "jwt")
# Patterns start at the telling word, which keeps them linear. The start of the name is looked up afterwards.
NAME_END = (
    r"(?=[_acjkpstw])(?:pass(?:word|wd|phrase)?|secret|token|credentials?|auth|_pat|pwd|jwt|key(?:_id|_base|-data)?"
    r"|webhook(?:_url)?)(?-i:(?:_[A-Z0-9]{1,20}){0,3})"
)
VALUE = (
    r"(?=(?:[bru](?=[\"']))?(?P<quote>\\?[\"'])?"
    r"(?P<secret>(?(quote)(?:\\[^\"'\n]|(?!(?P=quote))[^\n]){1,4000}|[^\s\"'`]{1,4000})))"
)
# HF_TOKEN=a, "password": "a b", --api-key a, token = 'a', and a debugger's password=0x4006 "a"
ASSIGNMENT = re.compile(
    rf"{NAME_END}(?P<between>(?::(?:STRING|INTERNAL))?(?:\\?[\"'])?"
    r"(?:[ \t]{0,40}(?:=>|[:?]=|[=:])[ \t]{0,40}(?:0x[0-9a-f]{1,16} (?:<[^\n>]{1,200}> )?(?=\"))?"
    rf"|[ \t]{{1,8}})){VALUE}",
    re.IGNORECASE,
)
# environ["HF_TOKEN"] = "a", password[] = "a", password: str = "a", ("API_KEY", "a"), '--token', 'a'
IN_CODE = re.compile(
    rf"{NAME_END}(?P<between>(?:[\"']\]|\[\d*\]|: [\w\[\]]{{1,30}}) ?= ?|[\"'], ?)(?=[\"']){VALUE}",
    re.IGNORECASE,
)
# {"name": "API_KEY", "value": "a"}, key="Password" value="a", two lines of YAML, or a std::pair in lldb
NAME_AND_VALUE = re.compile(
    rf"{NAME_END}(?P<between>[\"']?,?\s{{1,40}}[\"']?(?:value|second)[\"']? ?[:=] ?){VALUE}", re.IGNORECASE
)
# <password>a</password>
ELEMENT = re.compile(rf"{NAME_END}(?P<between>>)(?P<secret>[^<\n]{{1,4000}})</", re.IGNORECASE)

NAME_CHARACTERS = string.ascii_letters + string.digits + "_.-"
# API_KEY, secretKey, DB_PASS, PASSWORD_OLD; not cache_key, LLVM_PASS or PASSWORD_FILE
SURE_NAME = re.compile(
    r"(?:pass(?:word|wd|phrase)|secret|credentials?|webhook(?:_url)?|jwt"
    r"|(?:api|access|secret|private|licen[sc]e|account|signing|encryption|ssh|deploy|master|auth|app|client"
    r"|subscription)[_ -]?key(?:_id|_base|-data)?"
    r"|(?:api|access|auth|refresh|session|bearer|private|github|gh|hf|hub|ci|job|bot|id)[_-]?token"
    r"|(?:db|mysql|pg|redis|smtp|proxy|admin|user|registry|docker)_(?:pass|pwd)|^(?-i:Pwd))"
    r"(?-i:(?:_(?!FILE|PATH|DIR|URL|NAME|TYPE|LEN|SIZE|ENV|HELPER|STORE)[A-Z0-9]+)*)\Z",
    re.IGNORECASE,
)
# MY_TOKEN, OPENAI_KEY; not TRITON_CACHE_KEY
SECRET_VARIABLE = re.compile(r"(?:TOKEN|_AUTH|_PAT|(?<!CACHE)(?<!SORT)(?<!HASH)(?<!DISPATCH)_KEY)\Z")
# BLOCK_KEY, PAD_TOKEN: a kernel's constants
CONSTANT = re.compile(r"(?:-D)?(?:BLOCK|TILE|SPLIT|NUM|MAX|MIN|PAD|EOS|BOS|IS|HAS|USE)_")
# These also name compiler passes, folders and the tokens of IR, so only a random value counts.
UNSURE_NAME = re.compile(r"(?:token|auth|^pass|^pwd)\Z", re.IGNORECASE)
# ON, ***, ${TOKEN}, <optimized out>, a pointer in a backtrace, a type in a signature, a comment after a label
PLACEHOLDER = re.compile(
    r"(?:(?i:true|false|on|off|none|null|nullptr)|\*+|0x0|0x[0-9a-f]{12,16}|i\d+|\$[A-Z_]+|[;#]|//"
    r"|str|int|float|bool|bytes|(?:tl|torch)\.\w+)[,;:)]*\Z"
    r"|\[redacted\]|<(?:[a-z]+\Z|[^>]*>)|\$[({]"
)
# %5, !async.token, tl.load(p), token[], ::kind, == 3, self.key, BLOCK_N
CODE = re.compile(
    r"[%!@][\w.]+(?:[,:)<]|\Z)|[{\[(:=]|[\w.:]+[(\[<]|(?:self|args|config|cfg)\.|[A-Z]+(?:_[A-Z]+)+[,;)]*\Z"
)
# 3f9a8c7b6d5e4f3a; not logits_argmax_2d or /src/v2
RANDOM_LOOKING = re.compile(
    r"(?![a-z_.]*[_-][a-z0-9_.-]*[,;)]*\Z(?<![0-9a-f]{12})|/)(?=\D*\d)(?=[^A-Za-z]*[A-Za-z])[\w+/=.-]{12}"
)
# "API " before "key: a"
KIND_OF_KEY = re.compile(r"(?:api|access|secret|private|licen[sc]e) key\Z", re.IGNORECASE)


def is_secret_value(name: str, value: str, literal: bool = True) -> bool:
    """A value that is not known to be `literal` may be an expression."""
    value = value[:200]
    if not value or name.startswith(("%", "@", "!")) or PLACEHOLDER.match(value):
        return False
    if not literal and (CODE.match(value) or value.rstrip(",;)") == name.rpartition(".")[2]):
        return False
    variable = SECRET_VARIABLE.search(name) and not CONSTANT.match(name)
    if variable or SURE_NAME.search(name) or name in ("--token", "--auth"):
        return "pass" in name.lower() or (len(value) >= 4 and not (value.isdecimal() and len(value) < 9))
    return bool(UNSURE_NAME.search(name) and RANDOM_LOOKING.match(value))


def _name(match: re.Match[str]) -> tuple[str, str]:
    """The whole name, and what precedes it."""
    before = match.string[max(match.start() - 80, 0) : match.start("between")]
    start = len(before.rstrip(NAME_CHARACTERS))
    if spaced := KIND_OF_KEY.search(before):
        start = spaced.start()
    elif before[:start].endswith(("%", "@", "!")):
        start -= 1
    return before[start:], before[:start]


def _is_assignment(match: re.Match[str]) -> bool:
    name, before = _name(match)
    value, between, quoted = match["secret"], match["between"], bool(match["quote"])
    if value.startswith("value="):  # NAME_AND_VALUE has seen to it
        return False
    if between.isspace():
        if name.startswith("--"):
            return not value.startswith("-") and is_secret_value(name, value)
        # Prose, unless it is a line of .netrc or clearly random.
        netrc = name == "password" and ("login " in before or before.rstrip(" \t").endswith("\n"))
        return netrc or (bool(RANDOM_LOOKING.match(value[:200])) and is_secret_value(name, value, quoted))
    if name.lower() == "token" and len(value) >= 8 and " " not in value and (quoted or between == "="):
        name = "TOKEN"  # a bare "token" is often a variable, but not when it is set like this
    return is_secret_value(name, value, quoted or (name.isupper() and between == "="))


def _is_named(match: re.Match[str]) -> bool:
    return is_secret_value(_name(match)[0], match["secret"])


def _is_set_in_code(match: re.Match[str]) -> bool:
    """What follows "password" in a list is just the next entry, unless it is a pair or a command."""
    name, before = _name(match)
    listed = "," in match["between"] and not (name.startswith("--") or before[-2:-1] == "(")
    return not listed and not match["secret"].startswith("-") and _is_named(match)


# what a text must hold, in lower case; the pattern; and the judge of its matches
NAMED = [
    (('"', "'"), IN_CODE, _is_set_in_code),
    (("value", "second"), NAME_AND_VALUE, _is_named),
    (("</",), ELEMENT, _is_named),
    (NEEDS, ASSIGNMENT, _is_assignment),
]
