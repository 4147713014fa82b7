"""What secrets look like. Compilers say "token" and "key" a lot, so each form has to spare their output."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from triage.attach.named_secrets import NAMED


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
    ("sk-",): r"sk-(?=[a-z0-9_-]{0,200}(?:[A-Z]|[a-z0-9]{16}))[\w-]{20,}",  # not sk-gemm-128x64-f16
    ("k_live_", "k_test_"): r"[sr]k_(?:live|test)_[A-Za-z0-9]{16,}",
    ("akia", "asia"): r"A[KS]IA[A-Z0-9]{16,}",
    ("aiza", "ya29."): r"(?:AIza|ya29\.)[\w-]{30,}",
    ("xox", "xapp-"): r"(?:xox[a-z]|xapp)-[\w-]{10,}",
    ("pypi-",): r"pypi-Ag[\w-]{20,}",
    ("npm_",): r"npm_[A-Za-z0-9]{30,}",
    ("dckr_pat_", "nvapi-", "wandb_v1_"): r"(?:dckr_pat_|nvapi-|wandb_v1_)[\w-]{20,}",
    ("eyj",): r"eyJ[\w-]{8,}(?:\.[\w-]+){0,4}",
}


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
    # mysql -u ann -pa, wandb login a, echo a | docker login --password-stdin
    _form("password", "mysql", r"mysql\w{0,10} [^\n]{0,200}?(?<= )(?-i:-p)[\"']?(?P<secret>[^\s\"']+)"),
    _form("password or key", "wandb login", r"wandb login (?:--\w+ )?(?P<secret>\w[\w-]{15,})"),
    _form(
        "password",
        "--password-stdin",
        r"echo (?:-n )?[\"']?(?P<secret>[^\s\"'$|]{1,4000})[\"']? ?\|[^\n]{0,200}--password-stdin",
    ),
    # http_proxy=ann:a@proxy:3128
    _form("URL credential", "_proxy", r"_proxy[=:] ?[\"']?(?P<secret>[\w.-]{1,64}:[^\s/\"']{1,200})@"),
    *(
        Form("token", needs, re.compile(f"(?P<secret>{shape})"), starts_a_word)
        for needs, shape in TOKEN_SHAPES.items()
    ),
    *(Form("password or key", *named) for named in NAMED),
]
