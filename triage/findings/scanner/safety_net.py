"""Reports lines that plainly tell of a failure and that no producer knows, in the category `other`.

The list of producers will never be complete, and "No findings" must still be true.
"""

import re

from triage.findings.parsing import glog
from triage.findings.parsing.form import Block
from triage.findings.parsing.passing_tests import in_passing_test
from triage.findings.scanner import signs
from triage.findings.scanner.quotations import is_quoted
from triage.text.regex import any_of, regex

# What may stand before a severity: times, names, ids and brackets, but at most three plain words.
_PLAIN_WORD = regex(r"(?<!\S)[A-Za-z][a-z]*(?!\S)")
_MAX_PLAIN_WORDS = 3
_MAX_LEAD = 250
_HARMLESS_BEFORE = any_of(
    # WARNING ...    note: ...    UserWarning: ...    level=info    W: ...
    r"(?<![\w/.-])(?:INFO|DEBUG|TRACE|NOTICE|WARN(?:ING)?)",
    r"(?<![\w/.-])(?i:warn(?:ing)?|note|info|debug|remark|hint)(?:[:\]]|(?<=[=\"]))",
    r"\w+Warning: |level=(?:info|warn|debug)|^W: ",
    # A traced command, a comment, a probe of CMake or configure, or source code
    r"^ *(?:[+$>]+ |//(?!\S*:)|# |-- |\* |checking |Start +\d|def |\d+ \|)",
    r"\b(?:echo|print\w*|puts|raise|throw|except|return)[ (]",
    # no error: ...    expected failure: ...    0 tests ...
    r"\b(?i:no|not an?|without|if|on|ignore|treat(?:ed)?|as|known|simulat\w+|expect)[ :] *$",
    r"\b(?i:expect(?:s|ed|ing)|ignor(?:ed|ing))\b|(?<![\w.])0 (?:tests? )?$",
    # [ RUN      ] ...    Test #3: ...    XFAIL ...
    r"\[ +(?:RUN|OK|SKIPPED) +\]|Test +#\d|^(?:X?PASS|XFAIL|UNSUPPORTED|SKIP)\w*\b",
)
# The end of a statement: fail("no plan");
_END_OF_STATEMENT = regex(r"[)\"'];$|\{$")
# A command line: cc -DON_ERROR=FAIL
_OPTION = regex(r"(?:^| )--?[a-zA-Z]")
# max abs error: 0.002    L2 error: nan
_MEASUREMENT_BEFORE = regex(
    r"(?i)\b(?:max\w*|min\w*|mean|avg|average|abs\w*|rel\w*|rms|l\d|std|standard|squared|total|train\w*"
    r"|val\w*|test"
    r"|last|residual|norm)[ ._]+$"
)
# error: 3e-07
_MEASUREMENT_AFTER = regex(r"[ :=|\]]*[-+]?(?:\d*\.\d+|\d+(?:\.\d*)?e[-+]?\d+)(?![\w.:])")
# FAIL: 0    Error: none    a legend: FAIL | PASS
_HARMLESS_AFTER = regex(
    r"[ :=|\]]*(?:0(?![\w.:])|(?i:none|ok|no error|success|false|off|null)\b"
    r"|(?:[|,/] *)?(?:PASS|SKIP|WARN|INFO|XFAIL))"
)
# These count anywhere in the line.
_HARMLESS = any_of(
    # The program says that it goes on.
    r"(?i:\b(?:falling back|falls? ?back to|retrying|will retry|ignoring|non-fatal|as expected|skipping"
    r"|continuing|using (?:the )?default))|\(ignored\)",
    # 0 of 40 tests failed    No tests failed.
    r"^(?:0(?: of |/)\d+|[Nn]o) \w+ (?:failed|FAILED)[.!]?$",
    # A test's verdict, but not a total such as "PASSED 10"
    r"(?<!NOT )\b(?:PASSED|XFAIL)\b(?!:? \d)(?<!\d PASSED)|\.\.\. (?:ok|skipped|expected failure)",
    # Well-known noise of git, pip, XLA, the loader and valgrind
    r"fatal: (?:not a git repository|No names found|No (?:annotated )?tags|no tag exactly|detected dubious)",
    r"pip's dependency resolver does not currently|Unable to register cu\w+ factory",
    r"from LD_PRELOAD cannot be preloaded|ERROR SUMMARY: 0 ",
)
# ERROR 03-09 08:14:00 [core.py:387]    E0309 08:14:00.507312 4821 plan.cc:88]    ##[error]
_ERROR_HEAD = regex(r"(?:(?:ERROR|CRITICAL) \d|\bE[\d ])[^\]]*\]|##\[error\]")
_QUIET_PREFIX = regex(r"(?:WARNING|INFO|DEBUG) \d|##\[warning\]")
# "08:14:00 node7 " in "08:14:00 node7 serve: error: ..."
_UP_TO_LAST_NUMBER = regex(r".*\d\S*\s*")
_LONGEST_WHOLE_LINE, _REACH = 2000, 250  # characters


def _is_argument(lead: str) -> bool:
    """Return whether what follows this text is inside quotes or a command line."""
    is_in_quotes = lead.count('"') % 2 == 1 or lead.count("`") % 2 == 1 or lead.endswith("'")
    return is_in_quotes or bool(_OPTION.search(lead))


def _is_source_code(sign: re.Match[str]) -> bool:
    """Return whether the sign is called, or is an argument, in a statement.

    A message may also end with code.
    """
    lead, rest = sign.string[: sign.start()], sign.string[sign.end() :]
    is_in_call = rest.startswith("(") or any(mark in lead for mark in ("(", '"', "'", " = "))
    return is_in_call and bool(_END_OF_STATEMENT.search(rest))


def _failure_match(pattern: re.Pattern[str], text: str) -> re.Match[str] | None:
    """Return the pattern's first match, unless what stands around it shows that nothing failed."""
    found = pattern.search(text)
    if not found:
        return None
    lead = text[: found.start()]
    is_harmless = (
        _HARMLESS_BEFORE.search(lead[:_MAX_LEAD])
        or _HARMLESS_AFTER.match(text, found.end())
        or _HARMLESS.search(text)
        or _is_source_code(found)
        or is_quoted(text, found.start())
    )
    return None if is_harmless else found


def _severity(text: str) -> re.Match[str] | None:
    found = _failure_match(signs.SEVERITY, text)
    if not found or found[0].startswith(("level", "severity")):
        return found
    lead = text[: found.start()]
    is_prose = len(lead) > _MAX_LEAD or len(_PLAIN_WORD.findall(lead)) > _MAX_PLAIN_WORDS
    is_measurement = _MEASUREMENT_BEFORE.search(lead) or _MEASUREMENT_AFTER.match(text, found.end())
    return None if is_prose or _is_argument(lead) or is_measurement else found


def _message(text: str, severity: re.Match[str] | None) -> str:
    """Drop a time, pid or host before the severity, so that another run gives the same message."""
    volatile = severity and _UP_TO_LAST_NUMBER.match(text, 0, severity.start())
    return text[volatile.end() :] if volatile else text


def _is_logged_as_error(block: Block) -> bool:
    """Return whether a logger's prefix says so.

    A logger repeats its prefix on each line of a long message.
    """
    head = _ERROR_HEAD.search(block.line.prefix)
    if not head or _HARMLESS.search(block.line.text):
        return False
    return not any(head[0] in line.prefix for line in block.before(1))


def _shortened(text: str, column: int) -> str:
    """Keep of a very long line only the words around a column, and its end. The signs are slow to seek."""
    if len(text) <= _LONGEST_WHOLE_LINE:
        return text
    start, end = max(0, column - _REACH), column + _REACH
    tail = text[end:] if len(text) - end <= _REACH else f" ... {text[-_REACH:]}"
    return ("... " if start else "") + text[start:end] + tail


def read(block: Block, column: int) -> bool:
    """Report the line if it tells of a failure, unless a test that printed it goes on to pass.

    `column` is that of the line's first trigger. Return whether the line was reported.
    """
    text, prefix = _shortened(block.line.text, column).strip(), block.line.prefix
    head = glog.head_of(block.line)
    if not text or (head and head["letter"] != "E") or _QUIET_PREFIX.search(prefix):
        return False
    severity, signal = _severity(text), _failure_match(signs.SIGNAL, text)
    # After a severity the command may be quoted in full, with words that would look harmless.
    command = signs.FAILED_COMMAND.search(text) if severity else _failure_match(signs.FAILED_COMMAND, text)
    check = None if severity else _failure_match(signs.FAILED_CHECK, text)
    is_logged = _is_logged_as_error(block)
    is_certain = severity or (head and is_logged) or (check and not _is_argument(text[: check.start()]))
    if not (is_certain or signal or command or is_logged or _failure_match(signs.FAILED_STEP, text)):
        return False
    if in_passing_test(block):
        return False
    place = (head["file"], head["line"]) if head else ()
    finding = block.finding("other", "error", _message(text, severity), *place)
    block.show_surroundings()
    if signal or command:
        block.hold("signal" if signal else "exit" if signs.EXIT.search(text) else "summary", finding)
    elif is_certain:
        block.add(finding)
    else:
        block.hold("step", finding)
    return True
