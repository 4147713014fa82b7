"""Reports lines that plainly tell of a failure and that no producer knows, in the category `other`.

The list of producers will never be complete, and "No findings" must still be true.
"""

import re

from triage.findings.parsing import glog
from triage.findings.parsing.form import Block
from triage.findings.parsing.passing_tests import in_passing_test
from triage.findings.scanner.quotations import is_quoted
from triage.text.regex import regex

# Only lines that hold one of these words are tried, so each sign below must hold one.
# None is part of -Werror, ErrorHandling.cpp or HAS_ERROR_LIMIT, of which build logs are full.
TRIGGERS = (
    # Severities
    *("rror:", "rror!", "rror]", "rror[", " error", "\nerror ", "=error", '"error"', " Error", "\nError "),
    *(":Error ", ">Error ", "]Error ", "ERROR ", "ERROR:", "ERROR]", "ERROR|", 'ERROR"', "ERROR!", " ERR"),
    *("xception", "fatal", "Fatal", "FATAL", "CRITICAL", "critical]", "panic", "severe ("),
    *("\nE: ", " E: ", " E ", "[E"),
    # Failed checks and wrong results
    *(" fail", "\nfail", ":fail", "Fail", "FAIL", "ssertion ", "ASSERT", "assert trig", "not ok "),
    *("ismatch", "ncorrect", "not match", "tolerance"),
    # Signals and crashes
    *("SIG", "ignal ", "egmentation ", "Bus error", "llegal instruction", "core dumped", "killed", "Killed"),
    *("xC0000", "crashed", "Terminated", "TERMINATION", "bort", "ABORT"),
    # Exits and timeouts
    *("xit ", "xitcode", "xited ", "eturn code", "eturncode", "imed out", "TIMEOUT: "),
    # The statuses of Abseil, Vulkan, HSA and OpenCL
    *("INTERNAL:", "_ARGUMENT:", "_EXHAUSTED:", "ED: ", "LE: ", "_FOUND: ", "_CONDITION: "),
    *("K_ERROR_", "_STATUS_ERROR", "CL_OUT", "CL_INVALID"),
    # The system's refusals
    *("ut of memory", "t allocate", "o allocate", "bad_alloc", "No space", "No such file", "denied"),
    "not found",
)


def _any_of(*patterns: str) -> re.Pattern[str]:
    return regex("|".join(patterns))


_START_OF_WORD = r"(?<![\w./\\$%{-])"
# The start of a line, or of the message after a program's name or a logger's brackets.
_START_OF_MESSAGE = r"(?:^|(?<=[:\]] )|(?<=\]))"

_SEVERITIES = (
    # srun: error: ...    Error! ...    error[E0308]: ...    forrtl: severe (174): ...
    r"(?:(?:[Ff]atal|FATAL|[Ii]nternal|INTERNAL) )?(?:[Ee]rror|ERROR|[Ff]atal|FATAL|panic|Exception|severe)"
    r"(?: #?[A-Z]{0,4}-?\d+|\[\w+\]| ?\(\w+\))? ?(?::(?!:)|!)(?=.*\w)",
    # [worker] ERROR ...    npm ERR! ...
    r"(?<![=_])(?:ERROR|ERR!|FATAL|CRITICAL)(?=[ \t|\]].*\w)",
    # [error]    [E]    [E:onnxruntime:...    E: ...    and llama.cpp's 0.04.485.078 E ...
    r"\[(?i:error|fatal|critical) *\]|\[E:\w|\[E\] |^E: |(?<=\.\d{3}\.\d{3} )E ",
    # level=error    "severity": "fatal"
    r"(?:level|severity)(?:=|\": ?)\"?(?i:error|fatal|critical|panic)\b",
    # Error loading weights    error 700 in hipDeviceSynchronize
    rf"{_START_OF_MESSAGE}[Ee]rror (?!handling|checking|reporting|correcting)"
    r"(?:[a-z]+ing |(?:[1-9]\d* )?(?:in|on|at|while|when|from|during|occurred)\b|[a-z]+_\w+: )",
    # An error occurred    Unexpected error    Unhandled exception    Exception in thread
    r"[Aa]n (?:\w+ )?(?:error|exception) (?:has )?occurred|(?:[Uu]nexpected|[Uu]nrecoverable|Fatal) error\b",
    r"(?:[Uu]nhandled|[Uu]ncaught|Caught) [Ee]xception|Exception in thread",
    # torch.OutOfMemoryError: ...
    r"(?:[A-Za-z_]\w*\.)*[A-Z]\w*(?:Error|Exception): (?=\S)",
    # Abseil's statuses
    r"(?:INTERNAL|INVALID_ARGUMENT|RESOURCE_EXHAUSTED|FAILED_PRECONDITION|UNIMPLEMENTED|DEADLINE_EXCEEDED"
    r"|UNAVAILABLE|NOT_FOUND): ",
)
_SEVERITY = regex(f"{_START_OF_WORD}(?:{'|'.join(_SEVERITIES)})")
_FAILED_CHECK = _any_of(
    # Assertion failed: n > 0    TILE_ASSERT(n) failed
    r"(?:\b[Aa]ssertion|ASSERT\w*)\b.{0,500}?\b(?:[Ff]ail(?:ed|ure)|FAILED)\b|-side assert triggered",
    # gemm 128x128: FAIL    not ok 3 - gemm
    r"(?<![\w./=-])(?:FAILED|FAIL|FAILURE)(?![\w./=-]\w)(?!\w)|^not ok \d(?!.*# (?:TODO|SKIP))",
    # Visual Studio: 0xC0000005: Access violation    pytest-xdist: worker 'gw0' crashed    E   Failed: Timeout
    r"\b0xC0000\w{3}: [A-Z]|^worker '\w+' crashed while|^E {3,}Failed: ",
    # Verification failed!    Test result: fail    Forward Convolution Failed: 0.62
    r"\b(?i:(?:test|verification|validation|comparison|check)(?: \S+)? (?:has )?failed)"
    r"(?:[.!:]| at | with |$)",
    r"\b(?i:result(?: is)? ?[:=] ?fail(?:ed)?)$|\bFailed(?=: \d+\.\d)",
    # Incorrect results    Results do not match    Mismatch at 7: 3 != 4    Found 17 mismatches
    rf"{_START_OF_MESSAGE}(?:Incorrect results?|(?:Result|Output|Value)s? (?:do(?:es)? not |mis)match)",
    r"\bMismatch at\b|(?<![\w.])[1-9]\d* mismatches\b|\bexceeds (?:the )?tolerance",
    # clFinish(): CL_OUT_OF_RESOURCES    allocateMemory: ErrorOutOfHostMemory    VK_ERROR_DEVICE_LOST
    r"(?:[:=-] |returned |with |^)(?:VK_ERROR_|HSA_STATUS_ERROR|CL_(?:OUT_OF_|INVALID_|\w+_FAILURE\b))\w*",
    r"(?<=: )Error(?:OutOf\w+Memory|DeviceLost)|\bMemory Fault Error\b",
)
_SIGNAL = _any_of(
    # died with SIGBUS    Signal 11 SIGSEGV
    r"(?:(?i:received|caught|got|uncaught|fatal|died with|killed by|terminated (?:by|with)"
    r"|exited (?:on|with)) (?:fatal )?(?:signal:? )?|\b[Ss]ignal \d+ |[Ss]ignal: |^)"
    r"[(<]?(?:Signals\.)?SIG(?:SEGV|ABRT|BUS|ILL|FPE|KILL|SYS)\b",
    # exited on signal 11
    r"(?i:received|caught|got|fatal|(?:killed|terminated) (?:by|with)|exited (?:on|with)"
    r"|died (?:with|due to)) signal:? (?:4|6|7|8|9|11)\b",
    # line 3: 4821 Killed    signal (11.1): Segmentation fault    zsh: abort      ./app
    r"(?:^|[:(] ?|\d )(?:[Ss]egmentation (?:fault|violation)|[Bb]us error|[Ii]llegal instruction|Killed"
    r"|Abort(?:ed)?|Floating point exception)(?:$|[.!:)]|  | \(| trap)|^zsh: (?:abort|killed) ",
    # Out of memory: Killed process 4821
    r"\(core dumped\)|Killed process \d|signal: (?:killed|aborted)|\bOOMKilled$",
    # Aborting.    abort() has been called    Kokkos::abort: ...
    r"\b[Aa]borting(?:[.!]|$| due to)|\babort\(\) (?:has been |was )?called|\w::abort: ",
    r"MPI_ABORT was invoked|called MPI_Abort|BAD TERMINATION OF",
)
# Process completed with exit code 2.    bench failed (exit 137)
_EXIT_STATUS = (
    r"(?:\b[Ee]xit(?:ed)?(?: with)?(?: exit| error| non-zero| return)? ?(?:[Cc]ode|status)|\breturn ?code"
    r"|exited with|failed \(exit) ?[:=]? ?\(?(?:-?[1-9]\d*|0x0*[1-9a-fA-F]\w*)\b"
    r"|returned an error code|Bad exit status|Command failed|^Terminated$"
)
_EXIT = regex(_EXIT_STATUS)
# These say that a command failed, and not why.
_FAILED_COMMAND = _any_of(
    _EXIT_STATUS,
    # pip and Docker
    r"subprocess-exited-with-error|metadata-generation-failed|Failed (?:building|to build)",
    r"Could not build wheels|failed to solve|did not (?:complete|run) successfully",
    # ninja, MSBuild, CMake, clang and the sanitizers
    r"^FAILED: (?![\d.e+-]+$)|FAILED: (?:\[code=\d+\] )?\S+/\S|^Build FAILED|\b[Bb]uild failed\b",
    r"Configuring incomplete, errors occurred|too many errors emitted|ERROR SUMMARY: [1-9]|==\d+==ABORTING",
    # The totals of test runners: 3 tests failed    Failed: 3    2 FAILED TESTS
    r"(?<![\w.#-])[1-9]\d* (?:tests? )?failed(?:[,.]| in | out of |$)",
    r"^ *(?:Failed|Tests failed) *: +[1-9]\d*\b(?!\.)",
    r"^FAILED \(\w+=|Errors while running CTest|^ *\d+ FAILED TESTS?$|FAILED  \] \d+ tests?,",
    r"^\S+ FAILED$(?<=\.py FAILED)",
)
# These say what failed, but programs also print them about things that they can do without.
_FAILED_STEP = _any_of(
    # Failed to connect    launch failed with status 719
    rf"{_START_OF_MESSAGE}[Ff]ailed to \w|\b[Ff]ailed to (?:allocate|launch|compile|link|load model)",
    r"\b[Ff]ailed with (?:error|code|status|exit|return)",
    # Job failed: no space    hipMalloc failed    open(plan) failed    Failed!
    r"\b(?i:compilation|launch|allocation|command|job|run) (?:has )?(?:failed|FAILED)(?:[.!:]|$| \()",
    r"\w\(\S{0,200}\) failed\b|\w(?<!\b0) failed\.?$|\bfailed ?!|^Failed[.!]?$|\bfailed(?= \(exit)",
    # Test timed out    TIMEOUT: //gpu:gemm_test
    rf"(?:{_START_OF_MESSAGE}Timed|\b[Tt]est(?: \S+)? timed) out\b|^TIMEOUT: \D",
    # mmap: Cannot allocate memory    std::bad_alloc
    rf"{_START_OF_MESSAGE}(?:[Oo]ut of memory|(?:[Cc]annot|[Cc]ould not|[Uu]nable to) allocate)\b",
    r"(?:^|: +)std::bad_alloc$|: (?:No space left on device|Permission denied)$",
    # ./run.sh: line 4: hipcc: command not found
    r"(?:\b(?:ba|z)?sh|: line \d+): .{0,500}(?:not found|: No such file or directory$)",
)

# What may stand before a severity: times, names, ids and brackets, but at most three plain words.
_PLAIN_WORD = regex(r"(?<!\S)[A-Za-z][a-z]*(?!\S)")
_MAX_PLAIN_WORDS = 3
_MAX_LEAD = 250
_HARMLESS_BEFORE = _any_of(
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
_HARMLESS = _any_of(
    # The program says that it goes on.
    r"(?i:\b(?:falling back|falls? ?back to|retrying|will retry|ignoring|non-fatal|as expected|skipping"
    r"|continuing|using (?:the )?default))|\(ignored\)",
    # A test's verdict, but not a total such as "PASSED 10"
    r"\b(?:PASSED|XFAIL)\b(?!:? \d)(?<!\d PASSED)|\.\.\. (?:ok|skipped|expected failure)",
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
    found = _failure_match(_SEVERITY, text)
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
    severity, signal = _severity(text), _failure_match(_SIGNAL, text)
    # After a severity the command may be quoted in full, with words that would look harmless.
    command = _FAILED_COMMAND.search(text) if severity else _failure_match(_FAILED_COMMAND, text)
    check = None if severity else _failure_match(_FAILED_CHECK, text)
    is_logged = _is_logged_as_error(block)
    is_certain = severity or (head and is_logged) or (check and not _is_argument(text[: check.start()]))
    if not (is_certain or signal or command or is_logged or _failure_match(_FAILED_STEP, text)):
        return False
    if in_passing_test(block):
        return False
    place = (head["file"], head["line"]) if head else ()
    finding = block.finding("other", "error", _message(text, severity), *place)
    block.show_surroundings()
    if signal or command:
        block.hold("signal" if signal else "exit" if _EXIT.search(text) else "summary", finding)
    elif is_certain:
        block.add(finding)
    else:
        block.hold("step", finding)
    return True
