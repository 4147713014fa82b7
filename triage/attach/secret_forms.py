"""What secrets look like. Compilers say "token" and "key" a lot, so each form has to spare their output."""

import re
import string
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple


class Form(NamedTuple):
    kind: str
    needs: tuple[str, ...]  # lower case; the pattern runs only on text that holds one of these
    pattern: re.Pattern[str]  # its group "secret" is what gets replaced
    accepts: Callable[[re.Match[str]], bool] = bool
    replacement: str = "[redacted]"

    def spans(self, text: str) -> Iterator[tuple[int, int]]:
        done = 0
        for match in self.pattern.finditer(text):
            if match.start("secret") >= done and self.accepts(match):
                yield match.span("secret")
                done = match.end("secret")


# the end of "\\n", "%3D", "ESC[31m" or " -I": a word starts after these, though they end in a letter
BEFORE_A_WORD = re.compile(r"(?:\\[nrt]|\\0A|%[0-9A-F]{2}|\[[0-9;]*m|(?:^|[\s'\"])-[A-Za-z]|[\W_]|^)\Z")
# _ZN2ck10highp_gemm
MANGLED = re.compile(r"(?<!\w)_Z\w*\Z")


def starts_a_word(match: re.Match[str]) -> bool:
    start = match.start("secret")
    before = match.string[max(start - 4000, 0) : start]
    return bool(BEFORE_A_WORD.search(before[-16:])) and not ("_Z" in before and MANGLED.search(before))


# ghp_0123456789abcdefghij0123456789abcdef
TOKEN_SHAPES = {
    ("ghp_", "gho_", "ghu_", "ghs_", "ghr_"): r"gh[pousr]_[A-Za-z0-9]{16,}",
    ("github_pat_",): r"github_pat_\w{16,}",
    ("glpat-", "glrt-", "gldt-"): r"gl(?:pat|rt|dt)-[\w-]{16,}",
    ("hf_",): r"hf_[A-Za-z0-9]{28,}",
    ("sk-",): r"sk-(?=[a-z_-]{0,200}[0-9A-Z])[\w-]{20,}",
    ("k_live_", "k_test_"): r"[sr]k_(?:live|test)_[A-Za-z0-9]{16,}",
    ("akia", "asia"): r"A[KS]IA[A-Z0-9]{16,}",
    ("aiza", "ya29."): r"(?:AIza|ya29\.)[\w-]{30,}",
    ("xox", "xapp-"): r"(?:xox[a-z]|xapp)-[\w-]{10,}",
    ("pypi-",): r"pypi-Ag[\w-]{20,}",
    ("npm_",): r"npm_[A-Za-z0-9]{30,}",
    ("dckr_pat_", "nvapi-", "wandb_v1_"): r"(?:dckr_pat_|nvapi-|wandb_v1_)[\w-]{20,}",
    ("eyj",): r"eyJ[\w-]{8,}(?:\.[\w-]+){0,4}",
}

SECRET_WORD = (
    r"pass(?:word|wd|phrase)|secret|token|credentials?|[_-]auth|_pat|_pwd|_pass|key(?:_id|_base)?"
    r"|webhook(?:_url)?"
)
# HF_TOKEN=a, "password": "a b", --api-key a, token = 'a'; the rest of the name is looked up afterwards
ASSIGNMENT = re.compile(
    rf"(?:{SECRET_WORD})(?P<between>(?::(?:STRING|INTERNAL))?(?:\\?[\"'])?"
    r"(?:[ \t]{0,40}(?:=>|:=|[=:])[ \t]{0,40}| ))"
    r"(?=(?P<quote>\\?[\"'])?"
    r"(?P<secret>(?(quote)(?:\\[^\"'\n]|(?!(?P=quote))[^\n]){1,4000}|[^\s\"'`]{1,4000})))",
    re.IGNORECASE,
)
NAME_CHARACTERS = string.ascii_letters + string.digits + "_.-"
# API_KEY, secretKey, DB_PASS; not cache_key, sort_key or LLVM_PASS
SURE_NAME = re.compile(
    r"(?:pass(?:word|wd|phrase)|secret|credentials?|webhook(?:_url)?"
    r"|(?:api|access|secret|private|licen[sc]e|account|signing|encryption|ssh|deploy|master|auth|app|client"
    r"|subscription)[_-]?key(?:_id|_base)?"
    r"|(?:api|access|auth|refresh|session|bearer|private|github|gh|hf|hub|ci|job|bot|id)[_-]?token"
    r"|(?:db|mysql|pg|redis|smtp|proxy|admin|user|registry|docker)_(?:pass|pwd))\Z",
    re.IGNORECASE,
)
# MY_TOKEN, OPENAI_KEY; not TRITON_CACHE_KEY
SECRET_VARIABLE = re.compile(r"(?:TOKEN|_AUTH|_PAT|(?<!CACHE)(?<!SORT)(?<!HASH)(?<!DISPATCH)_KEY)\Z")
# ON, ***, ${TOKEN}, <optimized out>, a pointer in a backtrace, a type in a signature
PLACEHOLDER = re.compile(
    r"(?:(?i:true|false|on|off|none|null|nullptr)|\*+|0x0|0x[0-9a-f]{12,16}|i\d+|str|\$[A-Z_]+)[,;)]*\Z"
    r"|\[redacted\]|<|\$[({]"
)
# %5, !async.token, tl.load(p), token[], ::kind, == 3
CODE = re.compile(r"[%!@][\w.]+(?:[,:)<]|\Z)|[{\[(:=]|[\w.:]+[(\[<]")
# 3f9a8c7b6d5e4f3a; not logits_argmax_2d
RANDOM_LOOKING = re.compile(r"(?![a-z_.]*_[a-z0-9_.]*[,;)]*\Z)(?=\D*\d)(?=[^A-Za-z]*[A-Za-z])[\w+/=.-]{12}")


def is_secret_value(name: str, value: str, literal: bool = True) -> bool:
    """A value that is not known to be `literal` may be an expression."""
    value = value[:200]
    if not value or name.startswith(("%", "@", "!")) or PLACEHOLDER.match(value):
        return False
    if not literal and CODE.match(value):
        return False
    if SURE_NAME.search(name) or SECRET_VARIABLE.search(name) or name in ("--token", "--auth"):
        return "pass" in name.lower() or (len(value) >= 4 and not (value.isdecimal() and len(value) < 9))
    return name.lower().endswith(("token", "auth")) and bool(RANDOM_LOOKING.match(value))


def _is_assignment(match: re.Match[str]) -> bool:
    before = match.string[max(match.start() - 80, 0) : match.start("between")]
    name = before[len(before.rstrip(NAME_CHARACTERS)) :]
    name = before[-len(name) - 1 :] if before[: -len(name)].endswith(("%", "@", "!")) else name
    value, between, quoted = match["secret"], match["between"], bool(match["quote"])
    if between == " ":
        if name.startswith("--"):
            return not value.startswith("-") and is_secret_value(name, value)
        # Prose, unless it is a line of .netrc or clearly random.
        netrc = name == "password" and ("login " in before or before[:-8].rstrip(" \t").endswith("\n"))
        return netrc or (bool(RANDOM_LOOKING.match(value[:200])) and is_secret_value(name, value, quoted))
    if name.lower() == "token" and len(value) >= 8 and (quoted or between == "="):
        name = "TOKEN"  # a bare "token" is often a variable, but not when it is set like this
    return is_secret_value(name, value, quoted or (before[-1].isupper() and between == "="))


def _form(kind: str, needs: str, pattern: str) -> Form:
    return Form(kind, tuple(needs.split()), re.compile(pattern, re.IGNORECASE))


FORMS = [
    # https://ann:p@ss@example.org/a
    _form(
        "URL credential",
        "://",
        r"://(?!git@)(?P<secret>[^\s/\"'<>]{1,4000}|[\w.-]{1,64}:(?!\d+/)[^\s@\"'<>]{1,200})@(?=[\w\[])",
    ),
    # ?X-Amz-Signature=0a1b, &sig=0a1b
    _form(
        "URL credential",
        "sig key= token=",
        r"[?&](?:[\w-]{0,20}signature|sig|key|token)=(?P<secret>[^\s&\"'<>]{6,})",
    ),
    _form(
        "URL credential",
        "hooks",
        r"(?:hooks\.slack\.com/services|discord\.com/api/webhooks)/(?P<secret>[\w/-]+)",
    ),
    # Authorization: Basic YTpi
    _form(
        "token",
        "authorization",
        r"authorization\\?[\"']?[:=] ?\\?[\"']?(?:[a-z]{3,12} )?(?P<secret>[\w+/=.~-]{6,})",
    ),
    _form("token", "bearer", r"bearer (?P<secret>[\w+/=.~-]{12,})"),
    _form("token", "cookie:", r"cookie: (?P<secret>[\w.-]+=[^\n\"']+)"),
    # curl -u ann:a, docker login -p a, sshpass -p a
    _form(
        "password",
        "curl",
        r"curl [^\n]{0,400}?(?<= )(?:-u|--user)[ =]?[\"']?(?P<secret>[^\s:\"']+:[^\s\"']+)",
    ),
    _form(
        "password", "login sshpass", r"(?:login [^\n]{0,200}?|sshpass )(?<= )-p ?[\"']?(?P<secret>[^\s\"']+)"
    ),
    *(
        Form("token", needs, re.compile(f"(?P<secret>{shape})"), starts_a_word)
        for needs, shape in TOKEN_SHAPES.items()
    ),
    Form(
        "password or key",
        ("pass", "secret", "token", "credential", "auth", "_pat", "_pwd", "key", "webhook"),
        ASSIGNMENT,
        _is_assignment,
    ),
]

# -----BEGIN OPENSSH PRIVATE KEY-----
KEY_MARKER = re.compile(r"-----(BEGIN|END) [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----")
# b3BlbnNzaC1rZXktdjEAAAAABG5vbmU=
BASE64 = re.compile(r"[A-Za-z0-9+/]{16,}={0,2}")
# what parts the lines of a key: "\n", or a log's prefix such as "\n2026-01-02T08:00:00.1Z "
BETWEEN_KEY_LINES = re.compile(r"(?:[^A-Za-z]|\\[nr]|(?<=\d)[TZ]){0,80}")
LONGEST_KEY = 32_000


def _key_lines(text: str, lines: Iterable[re.Match[str]], edge: int) -> Iterator[tuple[int, int]]:
    """Those that follow one another, away from a marker's edge."""
    for line in lines:
        forward = line.start() >= edge
        if not BETWEEN_KEY_LINES.fullmatch(text[edge : line.start()] if forward else text[line.end() : edge]):
            return
        yield line.span()
        edge = line.end() if forward else line.start()


def private_keys(text: str) -> list[tuple[int, int]]:
    """The stretches that hold the bodies of private keys. Of one that was cut off, each line."""
    stretches = []
    markers = list(KEY_MARKER.finditer(text))
    for index, marker in enumerate(markers):
        before = markers[index - 1] if index else None
        after = markers[index + 1] if index + 1 < len(markers) else None
        if marker[1] == "BEGIN":
            end = min(after.start() if after else len(text), marker.end() + LONGEST_KEY)
            if after and after[1] == "END" and end == after.start():
                stretches.append((marker.end(), end))
            else:
                stretches += _key_lines(text, BASE64.finditer(text, marker.end(), end), marker.end())
        elif not before or before[1] == "END":
            start = max(before.end() if before else 0, marker.start() - LONGEST_KEY)
            lines = list(BASE64.finditer(text, start, marker.start()))
            stretches += sorted(_key_lines(text, reversed(lines), marker.start()))
    return stretches
