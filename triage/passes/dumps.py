"""Splits a pass log of LLVM or MLIR into its dumps, and the dumps into compilations."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal

from msgspec import Struct

from triage.passes.llvm_names import PIPELINE_NAMES

# Every banner holds these words. A search for a literal is far quicker than one for the start of a line.
BANNER_WORDS = re.compile(r" IR (?:Dump|Pass|Deleted) ")
# // -----// IR Dump After CSEPass: cse ('func.func' operation: @f) //----- //
# // -----// IR Dump Before Canonicalizer (canonicalize) //----- //
MLIR_BANNER = re.compile(
    r"// (?:-----//|\*\*\*) IR Dump (?P<when>Before|After) (?P<title>.+?)(?P<failed> Failed)?"
    r"(?:: (?P<name>[\w-]++)(?:\{.*\})?| \((?P<old_style_name>[\w-]++)\))?"
    r"(?: \('[\w.]++' operation(?:: @(?P<unit>.+))?\))? (?://----- //|\*\*\*)"
)
# ; *** IR Dump After SROAPass on scale ***
# # *** IR Dump Before Greedy Register Allocator (greedy) ***:
# *** IR Dump After LICMPass on loop %for.body in function scale omitted because no change ***
# *** IR Pass LoopDeletionPass invalidated ***
LLVM_BANNER = re.compile(
    r"(?:[;#] )?\*\*\* IR (?:Dump At Start|(?:Dump (?P<when>Before|After)|Deleted After|(?P<skipped>Pass)) "
    r"(?:\d++-)?(?P<title>.+?)(?: \((?P<name>[\w-]++)\))?(?: on (?P<unit>.+?))?"
    r"(?P<remark> omitted because no change| filtered out| ignored| \(?invalidated\)?)?) \*\*\*:?"
    r"(?: \(function: (?P<function>.+)\)$)?",
    re.MULTILINE,
)
# loop %for.body in function scale
LOOP_UNIT = re.compile(r"loop .* in function (.+)")
OPENING_PASSES = 3


class Dump(Struct, frozen=True):
    """One banner of a log, and the text up to the next."""

    language: Literal["llvm", "mlir"]
    is_before: bool  # it shows the code before the pass, and not after it
    name: str  # empty for the dump that -print-changed starts with
    title: str
    functions: tuple[str, ...]  # those that the banner says the pass ran on
    text: str
    is_for_module: bool = False  # the banner says that the pass ran on all functions
    removes_loop: bool = False
    has_failed: bool = False


def has_banner(text: str) -> bool:
    """Return whether a text holds the banner of a dump."""
    return next(_banners(text), None) is not None


def split_dumps(text: str) -> list[Dump]:
    """Return the dumps of a log. Most passes change nothing, so equal dumps share one string."""
    banners = list(_banners(text))
    ends = [*(banner.start() for banner in banners[1:]), len(text)]
    known: dict[str, str] = {}
    dumps = []
    for banner, end in zip(banners, ends, strict=False):
        body = text[banner.end() : end]
        body = known.setdefault(body, body)
        if banner.re is MLIR_BANNER:
            dumps.append(_mlir_dump(banner, body))
        elif banner["remark"] not in (" ignored", " filtered out"):
            dumps.append(_llvm_dump(banner, body))
    return dumps


def _banners(text: str) -> Iterator[re.Match[str]]:
    for words in BANNER_WORDS.finditer(text):
        # No banner has more in front of these words than "// -----//".
        start = text.rfind("\n", max(words.start() - 12, 0), words.start()) + 1
        if words.start() - start < 12 and (
            banner := MLIR_BANNER.match(text, start) or LLVM_BANNER.match(text, start)
        ):
            yield banner


def _mlir_dump(banner: re.Match[str], text: str) -> Dump:
    name = banner["name"] or banner["old_style_name"] or banner["title"]
    functions = (banner["unit"].strip('"'),) if banner["unit"] else ()
    is_before = banner["when"] == "Before"
    return Dump("mlir", is_before, name, banner["title"], functions, text, has_failed=bool(banner["failed"]))


def _llvm_dump(banner: re.Match[str], text: str) -> Dump:
    title, unit = banner["title"] or "", banner["function"] or banner["unit"] or ""
    return Dump(
        "llvm",
        banner["when"] == "Before",
        banner["name"] or PIPELINE_NAMES.get(title, title),
        title,
        _functions_in(unit),
        text,
        is_for_module=unit == "[module]",
        removes_loop=bool(banner["skipped"]),
    )


def _functions_in(unit: str) -> tuple[str, ...]:
    """Return the functions that a banner names: "f", a recursive group as "(f, g)", or a loop's."""
    if loop := LOOP_UNIT.fullmatch(unit):
        return (loop[1],)
    if unit in ("", "[module]") or unit.startswith("Loop at depth "):
        return ()
    return tuple(unit.strip("()").split(", "))


def compilations(dumps: Sequence[Dump]) -> Iterator[Sequence[Dump]]:
    """Split dumps wherever the passes that the log opens with come again, as for a second target."""
    opening = _opening(dumps, 0)
    start = 0
    for index in range(1, len(dumps)):
        dump, previous = dumps[index], dumps[index - 1]
        if not dump.name or (
            _identity(dump) == _identity(dumps[0])
            and previous.name != dump.name
            and len(opening) == OPENING_PASSES
            and _opening(dumps, index) == opening
        ):
            yield dumps[start:index]
            start = index
    if dumps:
        yield dumps[start:]


def _identity(dump: Dump) -> tuple[str, bool, bool]:
    return dump.name, dump.is_before, bool(dump.functions)


def _opening(dumps: Sequence[Dump], start: int) -> list[str]:
    """Return the first few passes from this place on. A pass that runs on many functions counts once."""
    names: list[str] = []
    for index in range(start, len(dumps)):
        if names[-1:] != [dumps[index].name]:
            names.append(dumps[index].name)
        if len(names) == OPENING_PASSES:
            break
    return names
