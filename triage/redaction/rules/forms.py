"""The forms in which secrets appear.

Compilers say "token" and "key" a lot, so each form has to spare their output.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple

from triage.redaction import REDACTED
from triage.redaction.rules import assignments
from triage.redaction.rules.assignments import Span
from triage.redaction.rules.names import PLACEHOLDER
from triage.text.regex import regex

# Kinds of secret, as the summary of an attachment counts them.
PASSWORD, NAMED_SECRET, URL_CREDENTIAL = "password", "password or key", "URL credential"


class Form(NamedTuple):
    """One way in which a secret, or anything else that must go, appears in text."""

    kind: str
    triggers: tuple[str, ...]  # lower case; only text that holds one of these is searched
    find: Callable[[str], Iterable[Span]]
    replacement: str = REDACTED


def matching(
    pattern: str | re.Pattern[str], accepts: Callable[[re.Match[str]], bool] = bool
) -> Callable[[str], Iterator[Span]]:
    """Return a search for the pattern's group "secret".

    The pattern is compiled only when some text triggers it.
    """
    return lambda text: (match.span("secret") for match in re.finditer(pattern, text) if accepts(match))


# the end of "\\n", "%3D", "ESC[31m" or " -I": a word starts after these, though they end in a letter
BEFORE_A_WORD = regex(r"(?:\\[nrt]|\\0A|%[0-9A-F]{2}|\[[0-9;]*m|(?:^|[\s'\"])-[A-Za-z]|[\W_]|^)\Z")
# _ZN2ck10highp_gemm
MANGLED = regex(r"(?<!\w)_Z\w*\Z")


def starts_a_word(match: re.Match[str]) -> bool:
    """Return whether the secret that this match found is not part of a longer word or of a mangled name."""
    start = match.start("secret")
    before = match.string[max(start - 4000, 0) : start]
    return bool(BEFORE_A_WORD.search(before[-16:])) and not ("_Z" in before and MANGLED.search(before))


# ghp_0123456789abcdefghij0123456789abcdef
TOKEN_SHAPES = {
    ("ghp_", "gho_", "ghu_", "ghs_", "ghr_"): r"gh[pousr]_[A-Za-z0-9]{16,}",
    ("github_pat_",): r"github_pat_\w{16,}",
    ("glpat-", "glrt-", "gldt-", "glcbt-", "glptt-"): r"gl(?:pat|rt|dt|cbt|ptt)-[\w-]{16,}",
    ("hf_",): r"hf_[A-Za-z0-9]{28,}",
    ("sk-",): r"sk-(?=[a-z0-9_-]{0,200}(?:[A-Z]|[a-z0-9]{16}))[\w-]{20,}",  # not sk-gemm-128x64-f16
    ("k_live_", "k_test_"): r"[sr]k_(?:live|test)_[A-Za-z0-9]{16,}",
    ("akia", "asia"): r"A[KS]IA[A-Z0-9]{16,}",
    ("aiza", "ya29."): r"(?:AIza|ya29\.)[\w-]{30,}",
    ("xox", "xapp-"): r"(?:xox[a-z]|xapp)-[\w-]{10,}",
    ("pypi-",): r"pypi-Ag[\w-]{20,}",
    ("npm_",): r"npm_[A-Za-z0-9]{30,}",
    ("dckr_pat_", "nvapi-", "wandb_v1_"): r"(?:dckr_pat_|nvapi-|wandb_v1_)[\w-]{20,}",
    ("akcp", "cmvmdgtu"): r"(?:AKCp|cmVmdGtu)[A-Za-z0-9]{40,}",
    ("hvs.", "hvb."): r"hv[sb]\.[\w-]{24,}",
    ("gsk_", "r8_", "xai-", "pplx-"): r"(?:gsk_|r8_|xai-|pplx-)[A-Za-z0-9]{32,}",
    ("dapi", "dop_v1_"): r"(?:dapi|dop_v1_)[0-9a-f]{32,}",
    ("sg.",): r"SG\.[\w-]{20,}\.[\w-]{20,}",
    ("age-secret-key-",): r"AGE-SECRET-KEY-1[A-Z0-9]{50,}",
    ("gocspx-", "atatt3", "bkua_", "glsa_"): r"(?:GOCSPX-|ATATT3|bkua_|glsa_)[\w=-]{24,}",
    ("eyj",): r"eyJ[\w-]{8,}(?:\.[\w-]+){0,4}",
}


# $PASSWORD, ann:${PASSWORD}, ann:[redacted]
ENDS_IN_A_PLACEHOLDER = regex(r":(?:\$\{\w+\}|\$[A-Z_]+|\[redacted\]|\*+)\Z")


def _is_real_value(match: re.Match[str]) -> bool:
    return not (PLACEHOLDER.match(match["secret"]) or ENDS_IN_A_PLACEHOLDER.search(match["secret"]))


def _form(kind: str, triggers: str, pattern: str) -> Form:
    return Form(kind, tuple(triggers.split()), matching(f"(?i){pattern}", _is_real_value))


# " -c -B -C 10"
FLAGS = r"(?: -[a-zA-Z]{1,8}(?:(?<=[Cr]) \d{1,9})?){0,8}"
SHAPES = [
    Form("token", triggers, matching(f"(?P<secret>{shape})", starts_a_word))
    for triggers, shape in TOKEN_SHAPES.items()
]
IN_CONTEXT = [
    # https://ann:p@ss@example.org/a
    _form(
        URL_CREDENTIAL,
        "://",
        r"://(?!git@)(?P<secret>[^\s/\"'<>]{1,4000}|[\w.-]{1,64}:(?!\d+/)[^\s@\"'<>]{1,200})@(?=[\w\[])",
    ),
    # ?X-Amz-Signature=0a1b, &sig=0a1b
    _form(
        URL_CREDENTIAL,
        "sig key= token=",
        r"[?&](?:[\w-]{0,20}signature|sig|key|token)=(?P<secret>[^\s&\"'<>]{6,})",
    ),
    # https://hooks.slack.com/services/T0/B0/a1b2
    _form(
        URL_CREDENTIAL,
        "hook",
        r"(?:hooks\.slack\.com/\w+|discord(?:app)?\.com/api/webhooks|office\.com/webhook\w*"
        r"|hooks\.zapier\.com/hooks|://[\w.-]{1,100}/(?:[\w-]{1,40}/){0,4}(?:web)?hooks?(?=/[\w-]{20}))"
        r"/(?P<secret>[\w/@-]+)",
    ),
    # https://api.telegram.org/bot123:a1b2/sendMessage
    _form(URL_CREDENTIAL, "telegram", r"telegram\.org/bot(?P<secret>\d+:[\w-]+)"),
    # Authorization: Basic YTpi
    _form(
        "token",
        "authorization",
        r"authorization\\?[\"']?[:=] ?\\?[\"']?(?:[a-z]{3,12} )?(?!\w+ \[redacted)(?P<secret>[\w+/=.~-]{6,})",
    ),
    _form("token", "bearer", r"bearer (?P<secret>[\w+/=.~-]{12,})"),
    # X-JFrog-Art-Api: a, -Dsonar.login=a; neither name has a word that marks a secret
    _form("token", "x-jfrog-art-api", r"x-jfrog-art-api\\?[\"']? ?[:=] ?\\?[\"']?(?P<secret>[\w+/=.~-]{4,})"),
    _form("token", "sonar.login", r"sonar\.login ?[:=] ?[\"']?(?P<secret>[^\s\"']+)"),
    _form("token", "cookie:", r"cookie: (?P<secret>[\w.-]+=[^\n\"']+)"),
    # curl -u ann:a, docker login -p a, sshpass -p a
    _form(
        PASSWORD,
        "curl",
        r"curl [^\n]{0,400}?(?<= )(?:-u|--user)[ =]?[\"']?(?P<secret>[^\s:\"']+:[^\s\"']+)",
    ),
    _form(
        PASSWORD,
        "login sshpass twine",
        r"(?:(?:login|twine) [^\n]{0,200}?|sshpass )(?<= )-p ?[\"']?"
        r"(?P<secret>(?<=[\"'])[^\n\"']+|[^\s\"']+)",
    ),
    # mysql -u ann -pa, wandb login a, echo a | docker login --password-stdin
    _form(PASSWORD, "mysql", r"mysql\w{0,10} [^\n]{0,200}?(?<= )(?-i:-p)[\"']?(?P<secret>[^\s\"']+)"),
    _form(NAMED_SECRET, "wandb login", r"wandb login (?:--\w+ )?(?P<secret>\w[\w-]{15,})"),
    _form(
        PASSWORD,
        "--password-stdin",
        r"echo (?:-n )?[\"']?(?P<secret>[^\s\"'$|]{1,4000})[\"']? ?\|[^\n]{0,200}--password-stdin",
    ),
    # redis-cli -a a, openssl -passin pass:a
    _form(PASSWORD, "redis-cli", r"redis-cli [^\n]{0,200}?(?<= )-a [\"']?(?P<secret>[^\s\"']+)"),
    _form(PASSWORD, "pass:", r"-pass(?:in|out)? [\"']?pass:(?P<secret>[^\s\"']+)"),
    # htpasswd -b FILE ann a, htpasswd -n -b ann a; with -n there is no file
    _form(
        PASSWORD,
        "htpasswd",
        rf"(?-i:htpasswd(?={FLAGS} -[a-zA-Z]{{0,8}}b)(?P<no_file>(?={FLAGS} -[a-zA-Z]{{0,8}}n))?+)"
        rf"(?>{FLAGS})(?(no_file)| \S{{1,400}}) \S{{1,200}} [\"']?(?P<secret>(?<=[\"'])[^\n\"']+|[^\s\"']+)",
    ),
    # echo a | sudo -S make, echo ann:a | chpasswd
    _form(
        PASSWORD,
        "sudo chpasswd",
        r"echo (?:-n )?[\"']?(?P<secret>[^\s\"'$|]{1,4000})[\"']? ?\| ?(?:sudo (?-i:-S)|(?:sudo )?chpasswd)",
    ),
    # unzip -P a, 7z x -pa, smbclient -U ann%a, lftp -u ann,a
    _form(PASSWORD, "zip 7z", r"(?-i:zip [^\n]{0,200}?(?<= )-P |\b7za? \w -p)[\"']?(?P<secret>[^\s\"']+)"),
    _form(PASSWORD, "smbclient lftp", r"(?:smbclient|lftp) [^\n]{0,200}?-u \w{1,64}[%,](?P<secret>\S+)"),
    # requests.get(url, auth=("ann", "a"))
    _form(PASSWORD, "auth", r"auth=?\([\"'][^\"'\n]{0,200}[\"'], ?[\"'](?P<secret>[^\"'\n]+)[\"']\)"),
    # user: ann, pass: a; after a user's name, "pass" is no compiler pass
    _form(
        PASSWORD,
        "pass",
        r"\b(?:user(?:name)?|login)\W{1,4}[\w.@-]{1,64}\W{1,40}"
        r"pass[\"']? ?[:=] ?[\"']?(?P<secret>[^\s\"',]+)",
    ),
    # wandb.login(key="0a1b..."); such a key looks just like a commit's hash
    _form("token", "wandb", r"wandb\W[\s\S]{0,80}?\bkey\W{1,4}(?P<secret>[0-9a-f]{40})\b"),
    # http_proxy=ann:a@proxy:3128
    _form(URL_CREDENTIAL, "_proxy", r"_proxy[=:] ?[\"']?(?P<secret>[\w.-]{1,64}:[^\s/\"']{1,200})@"),
]


def named(in_shell: bool) -> list[Form]:
    """Return the forms of secrets that stand beside their name. In a shell command a value is one word."""
    searches = (
        assignments.paired,
        assignments.assigned,
        assignments.in_sentences,
        assignments.spaced,
        assignments.on_the_same_line,
    )
    return [Form(NAMED_SECRET, assignments.KEYWORDS, partial(each, in_shell=in_shell)) for each in searches]
