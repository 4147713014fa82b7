"""Reads the messages of lld, GNU ld, gold, mold, Apple's ld, and the dynamic loader."""

from triage.findings.parsing.form import Block, Match, NotThisForm, form, severity_of
from triage.findings.paths import path_start
from triage.text.regex import regex

# >>> referenced by bench.cpp:4 (/src/bench.cpp:4)
_REFERENCE = regex(r">>>")
_ABOUT_SYMBOL = (
    r"undefined reference to (?:symbol )?[`'\u2018]|multiple definition of [`'\u2018]"
    r"|relocation truncated to fit"
)
# probe.cpp:(.text+0xa): undefined reference to `f()'   /src/a.cpp:12: multiple definition of `g'; b.o:...
_SYMBOL_PROBLEM = regex(rf"(?:(?:error: )?{_ABOUT_SYMBOL}).*?(?=; \S+(?: \(.*\))?:|$)")
_SOURCE = regex(r"(?::\d+)?(?::?\([^()]*\))?(?::function [^:]*)?: $")
# libhip.so.6: undefined reference to `hsa_init'
_INPUT = regex(r"\.(?:o|a|so(?:\.\d+)*): $")
# /usr/bin/ld: probe.o: in function `main':
_CONTEXT = regex(r"[Ii]n function [`'\u2018].*:$")
_NO_PROBLEM = regex(
    r"NOTE:|note:|skipping incompatible|more undefined references|first defined here|DSO missing|mode \w+$"
    r"|supported (?:targets|emulations)|total time|data size|in function|attempt to open"
)
_CONSEQUENCE = regex(
    r"final link failed|too many errors|symbol\(s\) not found|failed to set dynamic|link errors found"
)
_SAYS_FAILURE = regex(
    r"cannot |can not |not found|unrecognized|unknown |undefined|relocation|failed|error|invalid"
    r"|not recognized|no input|incompatible|overflow|duplicate|is referenced by|will not fit"
)
#   "_f", referenced from:
_APPLE_SYMBOL = regex(r' +"(.+)", referenced from:| {4,}\S')


@form(
    r"(?<![\w.-])(?:[\w.-]{1,40}-)?(?:ld(?:64)?(?:\.(?:lld|bfd|gold))?|lld(?:-link)?|mold)"
    r"(?:-[\d.]+)?(?:\.exe)?(?: (?=: (?:warning|error) ?:))?: "  # MSBuild spaces out the colons
    r"(?:(?P<severity>warning|(?:fatal )?error|fatal) ?: )?(?P<message>.+)",
    "ld: ",
    "ndefined ",
    "multiple def",
    "relocation ",
    "ld.bfd: ",
    "ld.exe: ",
    having=("ld:", "ld.", "ld-", "ld64"),
)
def named(match: Match, block: Block) -> None:
    """Read a message that starts with the linker's name.

    ld.lld: error: undefined symbol: gemm::tune(int, float*)
    """
    message = match["message"]
    if _CONSEQUENCE.match(message):
        block.report_consequence("linker", message)
    elif _NO_PROBLEM.search(message) and not match["severity"] and not _SYMBOL_PROBLEM.search(message):
        return
    elif problem := _SYMBOL_PROBLEM.search(message):
        _report_symbol(block, problem[0], match["severity"])
    elif match["severity"] or "warning: " in message or _SAYS_FAILURE.search(message):
        severity = severity_of(match["severity"] or ("warning" if "warning: " in message else "error"))
        # A symbol is one problem wherever it is used, so its places stay in the excerpt.
        block.take_all(_REFERENCE, max_skipped=1)
        block.report("linker", severity, message)
    else:
        raise NotThisForm


@form(rf"(?<=: )(?:error: )?(?:{_ABOUT_SYMBOL})", "ndefined ", "multiple def", "relocation ")
def continued(match: Match, block: Block) -> None:
    """Read a problem with a symbol that GNU ld prints without its own name.

    probe.cpp:(.text+0xa): undefined reference to `query_arch(int)'
    """
    head = match.string[: match.start()]
    source = _SOURCE.search(head[-300:])
    problem = _SYMBOL_PROBLEM.match(match.string, match.start())
    if problem and source and (source[0] != ": " or _INPUT.search(head[-300:])):
        block.starts_at(path_start(head.removesuffix(source[0])))
        _report_symbol(block, problem[0], None)


@form(r":\([\w.]+\+0x[0-9a-f]+\): warning: (?P<message>.+)", "): warning:")
def link_time_warning(match: Match, block: Block) -> None:
    """Read a warning that a library attaches to a symbol.

    a.c:(.text+0x1d): warning: the `gets' function is dangerous and should not be used.
    """
    block.path_before(match)
    block.report("linker", "warning", match["message"])


def _report_symbol(block: Block, problem: str, severity: str | None) -> None:
    block.lines[:0] = [line.text for line in block.before(1) if _CONTEXT.search(line.text)]
    block.report("linker", severity_of(severity or "error"), problem.removeprefix("error: "))


@form(r"Undefined symbols for architecture \w+:$", "ndefined ")
def apple(match: Match, block: Block) -> None:
    """Read the list of undefined symbols from Apple's ld.

    Undefined symbols for architecture arm64:
    """
    for symbol in block.take_all(_APPLE_SYMBOL):
        if symbol[1]:
            block.report("linker", "error", f"undefined symbol: {symbol[1]}")


@form(
    r"(?<=: )(?:error while loading shared libraries|symbol lookup error): .+",
    having=("shared libraries", "symbol lookup"),
)
def loader(match: Match, block: Block) -> None:
    """Read an error of the dynamic loader.

    ./app: error while loading shared libraries: libamdhip64.so.6: cannot open shared object file
    """
    block.whole_line()
    block.report("runtime", "error", match[0])
