"""Reads pytest's reports of failed tests."""

from triage.findings.parsing.failed_tests import failed_test, take_comparison
from triage.findings.parsing.form import Block, Match, NotThisForm, form
from triage.findings.parsing.passing_tests import in_passing_pytest_run
from triage.findings.parsing.stacks import Frame
from triage.findings.parsing.tracebacks import CHAINED, TRACEBACK_HEADER, first_user_frame, take_tracebacks
from triage.findings.results.causes import OutputOfTest
from triage.text.regex import regex

# ____ TestNorm.test_rms[4] ____    ____ ERROR at setup of test_rms ____
# ____ ERROR collecting test_a.py ____
_HEADING = r"(?<![\w])_+ (?:ERROR (?:at \w+ of|collecting) )?(?P<name>[A-Za-z]\S*(?:\[.*\])?) _+$"
_NEXT_SECTION = regex(rf"{_HEADING}|^ *={{3,}} ")
_END_OF_REPORT = regex(rf"{_HEADING}|^ *={{3,}} |^-+ Captured .+ -+$")
_EXPLANATION = regex(r"E(?: {3,}|$)")
# tests/test_norm.py:31: AssertionError    tests/test_norm.py:31: in test_rms    tests/test_norm.py:31:
_PLACE = regex(r"(?P<file>\S.{0,500}\.py):(?P<line>\d{1,9}):(?: (?:in \S+|\w+))?$")
# A compiler's error in the text of an exception. It is left for its own producer, as the likely cause.
_DIAGNOSTIC = regex(r"[\d)]: (?:fatal )?error\b")
_MAX_EXPLANATION = 40


class _Report:
    """What stands under one test's heading, up to its captured output."""

    def __init__(self) -> None:
        self.places: list[Frame] = []  # of the last exception; outermost first
        self.explanation: list[str] = []  # the "E" lines of the last exception
        self.first_reason: str | None = None  # of a chain of exceptions

    def reason(self) -> str:
        lines = [text for text in self.explanation if text][:2]
        return " ".join(lines if lines and lines[0].endswith(":") else lines[:1])

    def place(self) -> Frame:
        """The innermost frame in the user's code, and not in a helper such as torch.testing."""
        return first_user_frame(self.places[::-1]) or next(iter(self.places), Frame(""))


def _take_report(block: Block) -> _Report:
    report = _Report()
    for line in block.after(until=_END_OF_REPORT):
        text = line.text
        if text.startswith(TRACEBACK_HEADER) and not report.places:  # --tb=native
            block.take(line)
            messages, frames = take_tracebacks(block)
            report.explanation, report.places = messages[-1:], frames[::-1]
            report.explanation += [each.text for each in block.after(12, until=_END_OF_REPORT)]
            break
        if explanation := _EXPLANATION.match(text):
            if len(report.explanation) < _MAX_EXPLANATION:
                report.explanation.append(text[explanation.end() :])
            if not _DIAGNOSTIC.search(text):
                block.take(line)
            continue
        if place := _PLACE.match(text):
            report.places.append(Frame("", place["file"], place["line"]))
        elif CHAINED.match(text):
            report.first_reason = report.first_reason or report.reason()
            report.places, report.explanation = [], []
        # The rest is quoted source and arguments, where a message would only be a quotation.
        if place or text.startswith((" ", ">")) or " = " in text:
            block.take(line, show=bool(place) or text.startswith(">"))
    return report


@form(_HEADING, "___ ", "_ test", "_ Test")
def failure(match: Match, block: Block) -> None:
    """Read the report under a failed test's heading.

    _______________________________ test_softmax[4] ________________________________
    """
    name = match["name"]
    if "test" not in name.lower() and not any(_EXPLANATION.match(line.text) for line in block.after(200)):
        raise NotThisForm
    report = _take_report(block)
    if not report.explanation or in_passing_pytest_run(block):  # -rP and --xfail-tb print such headings too
        return
    reason = report.reason()
    if report.first_reason and report.first_reason not in reason:
        reason += f" (after {report.first_reason})"
    place = report.place()
    finding = failed_test(block, name, reason, report.explanation, place.file, place.line)
    end = max((line.end for line in block.after(until=_NEXT_SECTION)), default=block.line.end)
    block.add(finding, output=OutputOfTest(block.line.start, end))


def _mention(block: Block, file: str, path: str | None, reason: str) -> None:
    head, bracket, parameters = (path or file).partition("[")
    name = head.replace("::", ".") + bracket + parameters  # as its heading spells it
    details = take_comparison(block) if reason.startswith("AssertionError") else []
    block.hold("mention", failed_test(block, name, reason, [reason, *details], file))


@form(
    r"(?:^ *|(?<=\] )|(?<= )(?=\w+ \S+\.py::))(?:FAILED|ERROR) (?:\[[\d.]+s\] )?"
    r"(?P<file>\S+\.py)(?:::(?P<path>[^\s\[]+(?:\[.*?\])?))?"
    r"(?: - (?P<reason>.+))?$",
    "FAILED ",
    "ERROR ",
)
def summary(match: Match, block: Block) -> None:
    """Read a line of the short summary.

    FAILED tests/test_norm.py::test_rms - RuntimeError: HIP error: invalid device function
    """
    _mention(block, match["file"], match["path"], match["reason"] or "")


@form(
    r"(?<!\S)(?P<file>\S+\.py)::(?P<path>[^\s\[]+(?:\[.*\])?) (?:FAILED|ERROR)(?: +\[[^\]]*\])*$",
    having=(".py::",),
)
def progress(match: Match, block: Block) -> None:
    """Read a failed test's line in verbose output.

    tests/test_norm.py::test_rms FAILED                [ 10%]
    """
    _mention(block, match["file"], match["path"], "")


@form(r"^ *E {3,}(?P<reason>AssertionError: .+|assert .+)", "rror:", "   assert ")
def without_heading(match: Match, block: Block) -> None:
    """Read a failed assertion whose heading is missing.

    E       AssertionError: Tensor-likes are not close!   (in a log whose start was cut off)
    """
    block.starts_at(match.string.index("E"))
    details = [match["reason"], *(found.string[found.end() :] for found in block.take_all(_EXPLANATION))]
    place = block.take_next(_PLACE, within=2)
    where = (place["file"], place["line"]) if place else ()
    block.add(failed_test(block, None, match["reason"], details, *where))
