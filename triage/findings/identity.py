"""Decides when two messages tell of the same problem, by removing what differs between runs."""

from triage.model.finding import Finding
from triage.text.regex import regex

_QUOTES = str.maketrans('\u2018\u2019`"', "''''")
# /tmp/dev-gfx942-75c28a.o   /tmp/ccX9a1bQ.s   /tmp/tmpxft_00001f3a_00000000-6_mix.ptx   (.text+0x1a)
_TEMPORARY = regex(
    r"(?<=/comgr)-[\w-]+(?=/)|-[0-9a-f]{6}(?=[./])"
    r"|\bcc\w{6}(?=\.)|\btmpxft_[\w-]+?(?=_[A-Za-z]|\.)|\+0x[0-9a-f]+"
)
# 0x7f41be6d3000, (nil), 18874368, 1.50 GiB, 0000:43:00.0, /tmp/tmpk3j2_x; but not gfx90a or comp_1.0.0
_VOLATILE = regex(
    r"\b\d{4}-\d\d-\d\d[T_ ]\d\d[:-]\d\d[:-]\d\d[\d.,:+Z-]*|\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b"
    r"|\b(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? \w{3} +\d+|\btmp\w{6,8}\b|(?<![\w.])-?\d+(?:\.\d*)?e[+-]?\d+\b"
    r"|(?<=[ =(\[])-\d+(?:\.\d+)?(?![\w.])"
    r"|\b0[xX][0-9a-fA-F]+|\(nil\)|\b[0-9a-f]{4}:[0-9a-f]{2}:[0-9a-f]{2}\.\d|\b[0-9a-f]{12,}\b|/tmp/[^\s'\":]+"
    r"|(?<![\w.])\d+(?:\.\d+)*(?: ?(?:[KMG]i?B|bytes|[mu]?s))?(?!\w)|(?<=\brank)\d+|<\d+>"
)
# /home/ci/src/ in /home/ci/src/a.h:12:3
_FOLDERS = regex(r"(?<![\w.+@~/\\-])(?:[A-Za-z]:)?(?:[\w.+@~-]*[/\\])+")
_POSITION = regex(r"(?<=\w)(?::\d+){1,2}\b|(?<=\bline )\d+")
_ALIAS = regex(r" [({]aka '[^']*'[)}]")

FROM_BUILDS = ("nodiscard", "compiler", "linker", "build-system")


def without_temporaries(text: str) -> str:
    """Remove the random parts of temporary file names, and offsets into sections."""
    suspect = "-" in text or "cc" in text or "tmpxft" in text or "+0x" in text
    return _TEMPORARY.sub("", text) if suspect else text


def wording(finding: Finding) -> str:
    """Return the message without what differs each time that it is printed, such as addresses and times."""
    if finding.category in FROM_BUILDS:
        return without_temporaries(finding.message)
    # The numbers in a test's name are its parameters, so they tell tests apart.
    name = finding.test or ""
    return name + _VOLATILE.sub("#", finding.message.removeprefix(name))


def portable_wording(finding: Finding) -> str:
    """Return the wording without what differs between builds either: folders, line numbers and quotes."""
    name = finding.test or ""
    return name + _portable(wording(finding).removeprefix(name))


def _portable(text: str) -> str:
    if "/" in text or "\\" in text:
        text = _FOLDERS.sub("", text)
    if "aka" in text or not text.isascii() or "`" in text or '"' in text:
        text = _ALIAS.sub("", text.translate(_QUOTES))
    return _POSITION.sub("", text) if ":" in text or "line" in text else text


def source_text(finding: Finding) -> str:
    """Return the quoted source line without its white space."""
    return "".join((finding.source or "").split())
