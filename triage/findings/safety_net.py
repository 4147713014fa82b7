"""Lines that plainly report a failure, and that no producer knows. They get the category `other`.

The list of producers will never be complete, and "No findings" must still be true.
"""

import re

from triage.findings import glog
from triage.findings.form import Block
from triage.findings.passing_tests import in_passing_test
from triage.findings.quotations import is_quoted
from triage.findings.regex import regex

# Only lines that hold one of these are tried. None is part of -Werror, ErrorHandling.cpp or HAS_ERROR_LIMIT.
TRIGGERS = (
    *("rror:", "rror!", "rror]", "rror[", " error ", " Error ", "\nError ", ":Error ", ">Error ", "\nerror "),
    *(
        "=error",
        ':"error"',
        ': "error"',
        "ERROR ",
        "ERROR:",
        "ERROR]",
        "ERROR|",
        'ERROR"',
        "ERROR!",
        " ERROR",
    ),
    *(
        "fatal",
        "Fatal",
        "FATAL",
        "CRITICAL",
        "critical]",
        "panic",
        "xception",
        "\nE: ",
        " E: ",
        "K_ERROR_",
        "[E:",
        "[F:",
    ),
    *(" fail", "Fail", "FAIL", "\nfail", "ssertion ", "ASSERT"),
    *(
        "SIG",
        "ignal ",
        "egmentation ",
        "Bus error",
        "llegal instruction",
        "core dumped",
        "Killed",
        "bort",
        "ABORT",
    ),
    *("xit code", "xit Code", "xit status", "xited with", "xitcode", "eturn code", "eturncode"),
    *("INTERNAL:", "_ARGUMENT:", "_EXHAUSTED:", "UNIMPLEMENTED:", "_EXCEEDED:", "ut of memory"),
)

# srun: error: ...    [worker] ERROR ...    Error! ...    error[E0308]: ...    level=error    [E:runtime:...]
_SEVERITY = regex(
    r"(?<![\w./\\$%{-])(?:"
    r"(?:(?:[Ff]atal|FATAL|[Ii]nternal|INTERNAL) )?(?:[Ee]rror|ERROR|[Ff]atal|FATAL|panic|Exception)"
    r"(?: #?[A-Z]{0,4}-?\d+|\[\w+\]| ?\(\w+\))? ?(?::(?!:)|!)(?=.*\w)"
    r"|(?<![=_])(?:ERROR|FATAL|CRITICAL)(?=[ \t|\]].*\w)"
    r"|\[(?i:error|fatal|critical) *\]|\[[EF]:\w|^E: "
    r"|(?:level|severity)(?:=|\": ?)\"?(?i:error|fatal|critical|panic)\b"
    r"|(?:(?<=: )|^)[Ee]rror (?!handling|checking|reporting|correcting)"
    r"(?:[a-z]+ing |(?:in|on|at|while|when|from|during|occurred)\b|[a-z]+_\w+: )"
    r"|(?:[A-Za-z_]\w*\.)*[A-Z]\w*(?:Error|Exception): (?=\S)"
    r"|(?:[Uu]nhandled|[Uu]ncaught) [Ee]xception"
    r"|(?:INTERNAL|INVALID_ARGUMENT|RESOURCE_EXHAUSTED|FAILED_PRECONDITION|UNIMPLEMENTED|DEADLINE_EXCEEDED): "
    r")"
)
# Assertion failed: n > 0    TILE_ASSERT(n) failed    Test FAILED    Verification failed!
# VK_ERROR_DEVICE_LOST
_FAILED_CHECK = regex(
    r"(?:\b[Aa]ssertion|ASSERT\w*)\b.{0,500}?\b(?:[Ff]ail(?:ed|ure)|FAILED)\b"
    r"|(?<![\w./=-])(?:FAILED|FAIL|FAILURE)(?![\w./=-]\w)(?!\w)"
    r"|\b(?i:(?:test|verification|validation|comparison|check)(?: \S+)? (?:has )?failed)(?:[.!:]"
    r"| at | with |$)"
    r"|(?:[:=] |returned |with )VK_ERROR_\w+"
)
# signal (11.1): Segmentation fault    died with SIGBUS    line 3: 4821 Killed
# Out of memory: Killed process
_SIGNAL = regex(
    r"(?:(?i:received|caught|got|uncaught|fatal|died with|killed by|terminated (?:by|with)|exited (?:on"
    r"|with))"
    r" (?:fatal )?(?:signal:? )?|\b[Ss]ignal \d+ |[Ss]ignal: |^)[(<]?(?:Signals\.)?SIG(?:SEGV|ABRT|BUS|ILL"
    r"|FPE|KILL|SYS)\b"
    r"|(?i:received|caught|got|fatal|killed (?:by|with)|terminated (?:by|with)|exited (?:on|with)"
    r"|died (?:with|due to))"
    r" signal:? (?:4|6|7|8|9|11)\b"
    r"|(?:^|[:(] ?|\d )(?:[Ss]egmentation (?:fault|violation)|[Bb]us error|[Ii]llegal instruction|Killed"
    r"|Abort(?:ed)?)"
    r"(?:$|[.!:)]|  | \(| trap)"
    r"|\(core dumped\)|Killed process \d|signal: (?:killed|aborted)|MPI_ABORT was invoked|called MPI_Abort"
    r"|\b[Aa]borting(?:[.!]|$| due to)|\babort\(\) (?:has been |was )?called"
)
# Process completed with exit code 2.    Failed building wheel for tiles    3 tests failed
_FAILED_COMMAND = regex(
    r"(?:\b[Ee]xit(?:ed)?(?: with)?(?: exit| error| non-zero| return)? ?(?:[Cc]ode|status)|\breturn ?code"
    r"|exited with)"
    r" ?[:=]? ?\(?(?:-?[1-9]\d*|0x0*[1-9a-fA-F]\w*)\b"
    r"|subprocess-exited-with-error|metadata-generation-failed|Failed (?:building|to build)"
    r"|Could not build wheels"
    r"|failed to solve|did not (?:complete|run) successfully|^FAILED: |FAILED: (?:\[code=\d+\] )?\S+/\S"
    r"|^Build FAILED|^FAILED \(\w+=|Errors while running CTest"
    r"|too many errors emitted|ERROR SUMMARY: [1-9]|==\d+==ABORTING"
    r"|Configuring incomplete, errors occurred|returned an error code|^ *\d+ FAILED TESTS?$"
    r"|FAILED  \] \d+ tests?,"
    r"|(?<![\w.#-])[1-9]\d* (?:tests? )?failed(?:[,.]| in | out of |$)|^ *Failed *: +[1-9]"
    r"|^\S+ FAILED$(?<=\.py FAILED)"
)
# alloc_tiles: failed to allocate 8 GiB    launch failed with status 719    Job failed: no space
_FAILED_STEP = regex(
    r"\b[Ff]ailed (?:with (?:error|code|status|exit|return)|to (?:allocate|launch|compile|link|load model))"
    r"|\b(?i:build|compilation|launch|allocation|command|job|run) (?:has )?(?:failed|FAILED)(?:[.!:]|$| \()"
    r"|\w\(\S*\) failed\b|\bfailed ?!|(?:^|: )[Oo]ut of memory\b"
)

# What may stand before a severity: times, names, ids and brackets, but at most three plain words.
_PLAIN_WORD = regex(r"(?<!\S)[A-Za-z][a-z]*(?!\S)")
_MAX_PLAIN_WORDS = 3
_MAX_LEAD = 250
# Before the sign: a lower severity, source code, a quotation, or a word that takes it back.
_HARMLESS_BEFORE = regex(
    r"(?<![\w/.-])(?:INFO|DEBUG|TRACE|NOTICE|WARN(?:ING)?|(?i:warn(?:ing)?|note|info|debug|remark"
    r"|hint)(?:[:\]]|(?<=[=\"])))"
    r"|\w+Warning: |level=(?:info|warn|debug)|^ *(?:[+$>]+ |//|# |-- |\* |checking |Start +\d|def |\d+ \|)"
    r"|\b(?i:no|not an?|without|expect(?:s|ed|ing)?|if|on|ignor(?:e|ed|ing)|treat(?:ed)?|as|known"
    r"|simulat\w+)[ :] *$"
    r"|\b(?i:expect(?:s|ed|ing)|ignor(?:ed|ing))\b|\b(?:echo|print\w*|puts|raise|throw|except|return)[ (]"
    r"|\[ +(?:RUN|OK|SKIPPED) +\]|Test +#\d|^(?:X?PASS|XFAIL|UNSUPPORTED|SKIP)\w*\b|(?<![\w.])0 (?:tests? )?$"
)
# A command line: cc -DON_ERROR=FAIL
_OPTION = regex(r"(?:^| )--?[a-zA-Z]")
# max abs error: 0.002    L2 error: nan
_MEASUREMENT_BEFORE = regex(
    r"(?i)\b(?:max\w*|min\w*|mean|avg|average|abs\w*|rel\w*|rms|l\d|std|standard|squared|total|train\w*"
    r"|val\w*|test"
    r"|last|residual|norm)[ ._]+$"
)
# error: 3e-07    FAIL: 0    Error: none    ERROR 0    a header's line: size  time  error
_HARMLESS_AFTER = regex(
    r"[ :=|\]]*(?:[-+]?(?:\d*\.\d+|\d+(?:\.\d*)?e[-+]?\d+|0)(?![\w.:])|(?i:none|ok|no error|success|false"
    r"|off|null)\b"
    r"|(?:[|,/] *)?(?:PASS|SKIP|WARN|INFO|XFAIL))"
)
# Anywhere in the line: the program says that it goes on, or the line is well-known noise.
_HARMLESS = regex(
    r"(?i:\b(?:falling back|fall(?:s)? ?back to|retrying|will retry|\(ignored\)|ignoring|non-fatal"
    r"|as expected))"
    r"|\(ignored\)|\bPASSED\b|\.\.\. (?:ok|skipped|expected failure)|[)\"'];$|\{$"
    r"|fatal: (?:not a git repository|No names found|No (?:annotated )?tags|no tag exactly"
    r"|detected dubious own)"
    r"|pip's dependency resolver does not currently|Unable to register cu\w+ factory"
    r"|from LD_PRELOAD cannot be preloaded|ERROR SUMMARY: 0 "
)
# ERROR 03-09 08:14:00 [core.py:387]    ##[error]
_ERROR_IN_PREFIX = regex(r"(?:ERROR|CRITICAL) \d|##\[error\]")
_QUIET_PREFIX = regex(r"(?:WARNING|INFO|DEBUG) \d|##\[warning\]")
_DIGIT = regex(r"\d")


def _is_argument(lead: str) -> bool:
    """Whether what follows this text is inside quotes or a command line."""
    is_in_quotes = lead.count('"') % 2 == 1 or lead.count("`") % 2 == 1 or lead.endswith("'")
    return is_in_quotes or bool(_OPTION.search(lead))


def _sign(pattern: re.Pattern[str], text: str) -> re.Match[str] | None:
    """Return the pattern's first match, unless what stands around it shows that nothing failed."""
    found = pattern.search(text)
    if not found:
        return None
    lead = text[: found.start()]
    is_harmless = (
        _HARMLESS_BEFORE.search(lead[:_MAX_LEAD])
        or _HARMLESS_AFTER.match(text, found.end())
        or _HARMLESS.search(text)
        or is_quoted(text, found.start())
    )
    return None if is_harmless else found


def _severity(text: str) -> re.Match[str] | None:
    found = _sign(_SEVERITY, text)
    lead = text[: found.start()] if found else ""
    is_prose = len(lead) > _MAX_LEAD or len(_PLAIN_WORD.findall(lead)) > _MAX_PLAIN_WORDS
    is_field = bool(found and found[0].startswith(("level", "severity")))
    if not is_field and (is_prose or _is_argument(lead) or _MEASUREMENT_BEFORE.search(lead)):
        return None
    return found


def _from_severity(severity: re.Match[str]) -> str:
    """The message, without a time, pid or host before it, so that another run gives the same one."""
    text = severity.string
    return text[severity.start() :] if _DIGIT.search(text, 0, severity.start()) else text


def read(block: Block) -> None:
    """Report the line if it tells of a failure, unless a test that printed it goes on to pass."""
    text, prefix = block.line.text.strip(), block.line.prefix
    head = glog.head_of(block.line)
    if not text or (head and head["letter"] != "E") or _QUIET_PREFIX.search(prefix):
        return
    severity, signal, command = _severity(text), _sign(_SIGNAL, text), _sign(_FAILED_COMMAND, text)
    check = _sign(_FAILED_CHECK, text)
    is_logged = head and not _HARMLESS.search(text) and not _continues_message(block)
    is_certain = severity or is_logged or (check and not _is_argument(text[: check.start()]))
    if not (is_certain or signal or command or _sign(_FAILED_STEP, text) or _ERROR_IN_PREFIX.search(prefix)):
        return
    if in_passing_test(block):
        return
    place = (head["file"], head["line"]) if head else ()
    finding = block.finding("other", "error", _from_severity(severity) if severity else text, *place)
    block.show_surroundings()
    if is_certain and not (signal or command):
        block.add(finding)
    else:
        block.add_consequence(finding, is_signal=bool(signal))


def _continues_message(block: Block) -> bool:
    """A logger repeats its prefix on each line of a long message."""
    return any(line.prefix == block.line.prefix for line in block.before(1))
