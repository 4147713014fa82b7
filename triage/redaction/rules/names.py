"""Decides from its name whether a variable, option or field holds a secret.

Compilers have passes, tokens and keys too, so those words count only in certain company.
"""

from enum import Enum
from functools import lru_cache

from triage.text.regex import regex


class Secrecy(Enum):
    """How strongly a name says that its value is a secret."""

    NONE = "holds no secret"
    POSSIBLE = "holds a secret if its value looks random"
    NUMERIC = "holds a secret if its value is a number of four or more digits"
    CERTAIN = "holds a secret whatever its value"


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# "AWS", "secret" and "Key" in AWS_secretKey2
WORD = regex(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
# password, pgpassword, apikey, authtoken
CERTAIN_WORD = regex(
    r"\w*(?:passw(?:or)?ds?|passphrase|passcode|secrets?|credentials?|webhooks?)|creds|jwt"
    r"|(?:ssh|db|pg|smtp|store|key|user|admin|root)(?:pass|pwd|pw)"
    r"|(?:api|access|secret|private|auth|licen[cs]e|hf|gh)(?:key|token)s?"
)
# CODECOVTOKEN, MYSQLPWD
RUN_TOGETHER = regex(r"(?<=[A-Z]{2})(?=(?:TOKEN|PWD)(?![A-Z]))")
SHORT_FOR_PASSWORD = _words("pass pwd pw psw pswd")
AMBIGUOUS = SHORT_FOR_PASSWORD | _words("token key auth pat cookie")
# These settle an ambiguous word that follows them: api_key, hf_token, db_pass.
OWNERS = _words(
    "api access secret private license licence account signing encryption ssh deploy master auth app client "
    "subscription refresh session bearer github gitlab gh hf hub huggingface ci job bot id oauth sas service "
    "db database mysql pg postgres redis mongo smtp ftp ldap proxy admin root user login registry docker npm "
    "pypi wandb openai anthropic aws azure slack vault artifactory nexus minio keystore"
)
# These make an ambiguous word harmless: TRITON_CACHE_KEY, LLVM_PASS, PAD_TOKEN, forward_pass.
COMPUTING_WORDS = _words(
    "cache cached sort hash dispatch public pub primary foreign lookup map graph kernel config tuning "
    "autotune problem solution shape block tile split num max min pad eos bos unk sep cls mask next start "
    "stop end per is has use enable disable no llvm mlir hlo opt compiler debug run print forward backward "
    "fwd bwd first second single multi one two must should expect render fusion custom inline"
)
# Before "pin", these name what is pinned, and no PIN: CPU_PIN, I_MPI_PIN, LLVM_PIN.
PINNED = COMPUTING_WORDS | _words("cpu core thread numa mpi gpu host memory mem page version commit")
# After these the name is about a secret, and its value is not one: PASSWORD_FILE, SSH_AUTH_SOCK.
DESCRIPTIONS = _words(
    "file files path dir folder name names type len length size env helper store sock socket count limit "
    "id ids idx index url uri endpoint host port user username method mode format prompt stdin required "
    "enabled timeout ttl expiry version provider backend ptr offset offsets dim stride pipeline manager"
)
# These follow the keyword without changing what it means: password_old, SECRET_KEY_BASE.
QUALIFIERS = _words("old new prod dev test value data base b hex str string text")


@lru_cache(4096)
def secrecy(name: str) -> Secrecy:
    """Judge the name of a variable, option or field."""
    name = name.removeprefix("-D")
    words = [word.lower() for word in WORD.findall(RUN_TOGETHER.sub("_", name))]
    if words[-2:] in (["api", "keys"], ["api", "tokens"], ["access", "keys"]):  # a list of them
        return Secrecy.CERTAIN
    keywords = [at for at, word in enumerate(words) if word in AMBIGUOUS or CERTAIN_WORD.fullmatch(word)]
    if len(words) > 1 and words[-1] == "salt":  # a cache's salt is often just a label
        return Secrecy.POSSIBLE if "cache" in words and not keywords else Secrecy.CERTAIN
    if len(words) > 1 and words[-1] == "pin" and PINNED.isdisjoint(words):
        return Secrecy.CERTAIN if keywords else Secrecy.NUMERIC
    if not keywords or name in ("PWD", "OLDPWD"):
        return Secrecy.NONE
    at = keywords[-1]
    before, word, after = words[:at], words[at], words[at + 1 :]
    if word.startswith("webhook") or words[at - 1 :] in (["access", "key", "id"], ["private", "key", "id"]):
        after = [each for each in after if each not in ("url", "uri", "id")]
    if after and after[-1] in DESCRIPTIONS:
        return Secrecy.NONE
    is_variable = name.isupper() and name[0] != "-"
    ends_the_name = QUALIFIERS.issuperset(after)
    if word not in AMBIGUOUS or (before and before[-1] in OWNERS):
        return Secrecy.CERTAIN if is_variable or ends_the_name else Secrecy.POSSIBLE
    if not COMPUTING_WORDS.isdisjoint(words):
        return Secrecy.NONE if word != "token" and OWNERS.isdisjoint(before) else Secrecy.POSSIBLE
    if is_variable and (word == "token" or (ends_the_name and (before or word not in ("key", "pass")))):
        return Secrecy.CERTAIN
    if name in ("--token", "--auth", "--pwd", "--pw", "Pwd") or (before and word in ("pwd", "pw")):
        return Secrecy.CERTAIN
    if len(words) == 2 and name.endswith("_pass"):  # a service's name; a compiler's pass has a longer one
        return Secrecy.CERTAIN
    return Secrecy.POSSIBLE if ends_the_name or is_variable else Secrecy.NONE


# ON, ***, $TOKEN, ${TOKEN}, <optimized out>, a pointer in a backtrace, a type, a comment after a label
PLACEHOLDER = regex(
    r"(?:(?i:true|false|on|off|yes|no|none|null|nullptr)|\*+|0x0|0x[0-9a-f]{12,16}|i\d+|\$[A-Z_][A-Z0-9_]*"
    r"|[;#|>]|//|\.\.\.|str|int|float|bool|bytes|(?:tl|torch)\.\w+)[,;:)]*\Z"
    r"|\[redacted\]|<(?:[a-z]+\Z|[A-Za-z _:-]*>)|\$[({]"
)
# a run of letters and digits, as in "Lm2PxRaB7"
ALPHANUMERIC = regex(r"[A-Za-z0-9]{6,}")
# LowerKernelArgs2, MT128x64x32
MADE_OF_WORDS = regex(r"(?:(?>[A-Z]?[a-z]{3,}|\d+(?:x\d+)*|[A-Z]{2,}(?![a-z])|To|Of|In))+")
# 3f9a8c7b6d5e4f3a; not logits_argmax_2d or /src/v2
LETTERS_AND_DIGITS = regex(
    r"(?![a-z_.]*[_-][a-z0-9_.-]*\Z(?<![0-9a-f]{12})|/|_Z|\w*\dx\d+x\d)(?=\D*\d)(?=[^A-Za-z]*[A-Za-z])"
    r"[\w+/=.-]{12}"
)
# summer24, s3cret!; not mem2reg
LIKE_A_PASSWORD = regex(r"[A-Z]?[a-z]{4,}\d+\Z|\w+[!@#$%^&*]")
# "create", "Lower" and "Type" in createX86LowerAMXType
ENGLISH_WORD = regex(r"(?=[A-Za-z][a-z]{0,2}?[aeiouy]|[AEIOU])[A-Z]?[a-z]{3,}")


def _is_identifier(run: str) -> bool:
    """Return whether a run of letters and digits is all words and numbers, or at least two thirds words."""
    return bool(MADE_OF_WORDS.fullmatch(run)) or 3 * sum(map(len, ENGLISH_WORD.findall(run))) >= 2 * len(run)


def looks_random(value: str) -> bool:
    """Return whether the value mixes upper and lower case as no word, identifier or hash does."""
    return not value.startswith("_Z") and any(
        not (run.islower() or run.isupper() or run.isdecimal() or _is_identifier(run))
        and (len(run) >= 16 or not run.isalpha())
        for run in ALPHANUMERIC.findall(value[:200])
    )


def is_secret(name: str, value: str) -> bool:
    """Return whether this value, given under this name, is a secret."""
    level = secrecy(name)
    if level is Secrecy.NONE or not value or PLACEHOLDER.match(value):
        return False
    if level is Secrecy.NUMERIC:
        return value.isdecimal() and len(value) >= 4
    lowered = name.lower()
    if level is Secrecy.CERTAIN:
        is_a_count = value.lstrip("-").isdecimal() and len(value) < 9
        return "passw" in lowered or (len(value) >= 4 and (not is_a_count or "p" in lowered[-4:]))
    if lowered.strip("-").endswith("pass") or lowered.strip("-") == "key":  # a pass's name, or a hash
        return looks_random(value) or (lowered.endswith("pass") and bool(LIKE_A_PASSWORD.match(value)))
    return looks_random(value) or bool(LETTERS_AND_DIGITS.match(value[:200]))
