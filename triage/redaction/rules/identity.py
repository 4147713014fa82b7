"""Finds what names a person or a machine: e-mail addresses, home folders, user names and host names."""

import contextlib
import os
import pwd
import re
from collections.abc import Iterable
from typing import NamedTuple

from triage.redaction.rules.forms import Form, matching, starts_a_word

# These name nobody and mean something in logs and IR, so they go only where they are plainly a name.
COMMON_WORD = re.compile(
    r".{1,3}|root|user|admin|ubuntu|debian|fedora|runner|jenkins|docker|build|builder|test|tests|guest|nobody"
    r"|localhost|linux|host|server|node|worker|master|main|local|device|kernel|rocm|cuda|triton|torch|python"
    r"|llvm|clang|amdgpu|load|store|call|float|half|double|void|global|shared|module|func|data|work|home"
    r"|default|target|compute|tensor|vector|stream|cluster|desktop|developer|private|public|gfx\w+|mi\d+\w?|[ah]\d00",
    re.IGNORECASE,
)
# ann.lee+gpu@example.org; not table@rel32@lo, memcpy@GLIBC_2.2.5, "+@llvm.used", x@self.weight or git@host:a
EMAIL = re.compile(
    r"(?<![\w.+-])[+-]?(?P<secret>(?!git@)\w[\w.+%-]{0,63}(?<![.-])(?:@|%40)(?!(?:self|torch|np|jnp|llvm)\.)"
    r"(?:[A-Za-z0-9-]{1,63}\.){1,8}(?!(?:mT|weight|data|grad|value)\b)[A-Za-z]{2,24})(?![A-Za-z(@]|_\w)"
)
# /home/ann, /Users/ann, C:\Users\Ann Lee\; not src/home/index.cpp
ANY_HOME = re.compile(
    r"(?:/home/|/Users/|:\\{1,2}Users\\{1,2})(?!\w+\.(?:h|hpp|c|cpp|cu|hip|py)(?![\w/.]))"
    r"(?P<secret>\w+ \w+(?=\\)|\w[\w.@-]*(?<![.]))",
)
# node17:4021:4077 [3] NCCL WARN
RCCL_HOST = re.compile(r"(?<![\w.-])(?P<secret>[A-Za-z0-9][\w.-]{0,80}):\d+:\d+ \[\d+\] (?:\S+ )?[NR]CCL ")
# Dec 25 08:00:01 node17 kernel: amdgpu
SYSLOG_HOST = re.compile(r":\d\d(?:[.+-][\d:+-]{1,16}|Z)? (?P<secret>[A-Za-z][\w.-]{0,80}) kernel: ")
# the domain of node17.lab.example.org; not the ending of node17.rank0.log
DOMAIN = r"(?:(?:\.[a-z0-9-]+){1,6}\.(?!log|txt|json|out|err|gz)[a-z]{2,12}(?![\w.]))?"
# "USER=", "hostname: ", "pytest-of-", "ann@", "uid=1000(", "/scratch/"
INTRODUCES_A_NAME = re.compile(
    r"(?:(?:user|user_?name|logname|host|host_?name)[\"']? ?[=:] ?[\"']?|-of-|torchinductor_|[\w\]]@"
    r"|[ug]id=\d+\(|/(?:scratch|users|people|homes)/|[_-]home[_-])\Z",
    re.IGNORECASE,
)
# "/tmp/cache_" before a name
IN_A_PATH = re.compile(r"/[\w.-]*\Z")
# "_run.log" after a name
IN_A_FILE_NAME = re.compile(r"[\w-]*\.(?:log|txt|out|err|json|zip|gz|zst|xz|tar)\b")
# "(4021)" or "_4021" after a name: a process or a job
NUMBER_AFTER = re.compile(r"\((?:pid )?\d{3,}\)|\(pid |_\d{4,}\b")
# "@node17" after a name; not "@rel32@lo"
AT_A_HOST = re.compile(r"@(?!(?:rel|abs|gotpcrel)\d*\b|plt\b)", re.IGNORECASE)
# "  %1 = load i32", "+define void", ".entry a(", "a:", "  br label %5": IR or assembly, also in a diff
CODE_LINE = re.compile(
    r"[-+]?[ \t]*(?:[%@!#][\w.\"$-]+ (?:=|\{|\()|\.[a-z]\w+[ \t]|[\w.$]+:[ \t]*(?:;|//|$)"
    r"|(?:define|declare|attributes|module|ROOT|ENTRY) |target (?:triple|datalayout))"
    r"|[-+]?(?:[ \t]+[a-z@]|\w+\.[a-z]).*\s\[?[%@]\w"
)
# " ; " or "//" before a comment
COMMENT = re.compile(r"(?:^|\s)(?:;|//)")
LONGEST_LOOK = 4000


class Identity(NamedTuple):
    """The names under which a user and their machine appear in logs."""

    homes: list[str]
    users: list[str]
    hosts: list[str]


def this_machine() -> Identity:
    """Return the current user's and host's names, without asking a name server."""
    homes = [os.environ.get("HOME", "")]
    users = [os.environ.get(name, "") for name in ("USER", "LOGNAME", "USERNAME", "SUDO_USER")]
    with contextlib.suppress(KeyError):  # a container may run as a user that has no entry
        account = pwd.getpwuid(os.getuid())
        homes.append(account.pw_dir)
        users.append(account.pw_name)
    homes = [path.rstrip("/") for home in homes if home for path in (home, os.path.realpath(home))]
    hosts = [os.uname().nodename, os.environ.get("HOSTNAME", "")]
    return Identity(
        [home for home in homes if home != "/tmp"], users, hosts + [host.split(".")[0] for host in hosts]
    )


def _around(match: re.Match[str]) -> tuple[str, str]:
    start, end = match.span("secret")
    return match.string[max(start - 80, 0) : start], match.string[end : end + 80]


def _is_plainly_a_name(match: re.Match[str]) -> bool:
    before, after = _around(match)
    at_a_host = bool(AT_A_HOST.match(after)) and not before.endswith(("_", "."))
    return starts_a_word(match) and after[:1] != "_" and (at_a_host or bool(INTRODUCES_A_NAME.search(before)))


def _is_in_code(match: re.Match[str]) -> bool:
    """Return whether the match is in IR, where a word outside strings and comments names no person."""
    start = match.start("secret")
    before = match.string[max(start - LONGEST_LOOK, 0) : start].rpartition("\n")[2]
    after = match.string[start : start + 200].partition("\n")[0]
    if not CODE_LINE.match(before + after) or COMMENT.search(before):
        return False
    in_attribute = before.endswith("-") or after.startswith(match["secret"] + "-")  # "target-cpu"
    return before.count('"') % 2 == 0 or in_attribute


def _is_outside_identifiers(match: re.Match[str]) -> bool:
    """Return whether the match names a person, unlike ann_kernel, @ann, %ann, ann(float*) or ann::gemm."""
    before, after = _around(match)
    if not starts_a_word(match):
        return False
    if "-" in match["secret"] or INTRODUCES_A_NAME.search(before):
        return True
    if IN_A_PATH.search(before) or IN_A_FILE_NAME.match(after) or NUMBER_AFTER.match(after):
        return True
    if match["secret"].isalpha() and not AT_A_HOST.match(after) and _is_in_code(match):
        return False
    return not before.endswith(("_", "@", "%", "::")) and not after.startswith(("_", "(", "<", "::"))


def _is_whole_path(match: re.Match[str]) -> bool:
    """Return whether the match is the home folder.

    /root is not in /opt/root, but a longer home counts anywhere.
    """
    before = _around(match)[0]
    return match["secret"].count("/") > 1 or (starts_a_word(match) and not before.endswith((".", "_")))


def _longest_first(names: Iterable[str]) -> list[str]:
    return sorted(filter(None, set(names)), key=lambda name: (-len(name), name))


def _name_form(kind: str, name: str, ending: str = "") -> Form:
    common = COMMON_WORD.fullmatch(name)
    pattern = re.compile(rf"(?P<secret>{re.escape(name)}(?![^\W_]){ending})", 0 if common else re.IGNORECASE)
    accepts = _is_plainly_a_name if common else _is_outside_identifiers
    return Form(f"{kind} name", (name.lower(),), matching(pattern, accepts), f"[{kind}]")


def forms(identity: Identity) -> list[Form]:
    """Return the forms that find this identity, and anyone's home folder, e-mail address or host name."""
    homes = [
        Form(
            "home folder",
            (home.lower(),),
            matching(rf"(?P<secret>{re.escape(home)})(?![\w-])", _is_whole_path),
            "~",
        )
        for home in _longest_first(identity.homes)
    ]
    return [
        *homes,
        Form("home folder", ("/home/", "users"), matching(ANY_HOME), replacement="[user]"),
        Form("e-mail address", ("@", "%40"), matching(EMAIL), replacement="[email]"),
        *(_name_form("host", host, DOMAIN) for host in _longest_first(identity.hosts)),
        *(_name_form("user", user) for user in _longest_first(identity.users)),
        Form("host name", ("ccl ",), matching(RCCL_HOST), replacement="[host]"),
        Form("host name", (" kernel: ",), matching(SYSLOG_HOST), replacement="[host]"),
    ]
