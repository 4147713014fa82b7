"""Decides which errors of a log follow from which, by what they say and by how close they stand.

A wrong cause misleads more than none, so errors that no rule here connects stay independent.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Literal

from msgspec import Struct

from triage.findings.identity import FROM_BUILDS
from triage.model.finding import Finding
from triage.text.regex import regex

# Messages that only say that something else failed, and whose cause may be printed before or after them.
# subprocess.CalledProcessError: Command '['ninja']' returned non-zero exit status 1.
_ANNOUNCES_FAILURE = regex(
    r"CalledProcessError|returned non-zero exit|Error (?:building extension|compiling objects)"
    r"|HIPRTC_ERROR_COMPILATION|NVRTC_ERROR_COMPILATION|Code object build failed|^pass \S+ failed$"
    r"|CppCompileError|CompilerToolError|[Cc]ompil(?:ation|e) failed|[Ff]ailed to compile"
    r"|[Bb]uild.{0,200} failed|Command failed"
)
# What a rank says when another one has died: Connection closed by peer [10.0.0.2]:4821
_LOST_PEER = regex(
    r"Connection (?:closed|reset) by (?:remote )?peer|remote process exited|ncclRemoteError|Broken pipe"
    r"|collective operation timeout|watchdog got stuck|Heartbeat monitor timed out|communicator was aborted"
)
# Messages that only say that something failed before them: RuntimeError: PassManager::run failed
_REPEATS_FAILURE = regex(
    r"PassManager::run failed|ChildFailedError|ProcessExitedException|See (?:root cause|stack trace)"
    r"|EngineDead"
    r"|initialization failed due to an exception|miopenStatus(?:Unknown|Internal)Error"
    r"|Repository command failed"
    r"|^(?:Fatal Python error: Aborted|SIGABRT|Abort)|backtrace with no signal named|due to a previous error"
    r"|Failed to (?:generate|configure) test project|required internal CMake variable"
    r"|not set, after EnableLang"
    r"|unhandled (?:system|cuda|hip) error|NCCL error in|Terminating the process after|\.cu:\d+: \w+ error$"
    r"|^(?:ROCm|CUDA|HIP) error$"
)
# Mistakes in the Python program itself, which an earlier tool's error does not explain: KeyError: 'rank'
_OWN_MISTAKE = regex(r"(?:Key|Name|Type|Value|Index|Attribute|Syntax|ZeroDivision)Error|KeyboardInterrupt")
# After one of these the GPU's queue is dead, and every later call fails.
_GPU_FAULT = regex(r"Memory access fault by GPU|HW Exception by GPU|[Aa]borting with error")
# MLIR says this of a pass that crashed, after the crash's own message and a dump of the IR.
_PIPELINE_FAILED = "Failures have been detected while processing"
_COMPILER_CRASH = regex(r"Assertion |LLVM ERROR|UNREACHABLE")
# RuntimeError: the assembler failed
_SAYS_FAILED = regex(r"\b[Ff]ail")
ROOT_CAUSE = "Root Cause (first observed failure)"

# Distances, in lines of the log.
_ADJACENT, _CLOSE, _NEAR, _FAR, _IR_DUMP = 3, 10, 60, 300, 5000
_NEIGHBOURS = 100  # how many occurrences on each side are considered
_SHORTEST_QUOTATION = 20


# What a line is, which decides whether it becomes a finding:
#   error     always a finding
#   mention   lists a failed test; a finding if the log has no fuller report of that test
#   signal    tells of a crash; a finding unless an error close by explains it
#   summary   sums up a failure, as "ninja: build stopped" does; a finding unless an error explains it
#   exit      gives a non-zero exit status; a finding that follows from the log's error
#   step      tells of a failed step, which the program may have survived; likewise
Role = Literal["error", "mention", "signal", "summary", "exit", "step"]


class OutputOfTest(Struct, frozen=True):
    """What a failed test wrote: the text between two offsets, or the lines that bear its number."""

    start: int
    end: int
    rank: str | None = None


class Occurrence(Struct):
    """One place where an error was printed."""

    finding: Finding
    offset: int
    first_line: int
    last_line: int
    rank: str | None
    output: OutputOfTest | None = None
    role: Role = "error"


def distance(one: Occurrence, other: Occurrence) -> int:
    """Return how many lines apart two messages are."""
    return max(one.first_line - other.last_line, other.first_line - one.last_line, 0)


def _is_symptom(occurrence: Occurrence) -> bool:
    """Return whether the message says that something else failed, and not why."""
    finding = occurrence.finding
    if finding.category in ("compiler", "nodiscard") and finding.file:
        return False
    signs = (_ANNOUNCES_FAILURE, _LOST_PEER, _REPEATS_FAILURE)
    return occurrence.role in ("summary", "exit") or any(sign.search(finding.message) for sign in signs)


def _kind(occurrence: Occurrence) -> str:
    """Sort an occurrence into "symptom", "test", "other", "build", "crash" or "run"."""
    category = occurrence.finding.category
    if category != "test" and _is_symptom(occurrence):
        return "symptom"
    if occurrence.role == "signal":
        return "crash"
    return "build" if category in FROM_BUILDS else "run" if category in ("runtime", "library") else category


class _CauseFinder:
    """Applies the rules for causes to the errors of one log. An error is known by its index, `at`."""

    def __init__(self, occurrences: Iterable[Occurrence]) -> None:
        self.errors = sorted(occurrences, key=lambda occurrence: occurrence.offset)
        self._kinds = list(map(_kind, self.errors))
        self._series_starts: list[int] = []
        for at in range(len(self.errors)):
            self._series_starts.append(self._series_starts[-1] if self._continues_series(at) else at)

    def _continues_series(self, at: int) -> bool:
        """Return whether the error belongs with the one before it. A series' first is its likeliest cause."""
        kind = self._kinds[at]
        if not at or kind != self._kinds[at - 1]:
            return False
        is_adjacent = distance(self.errors[at], self.errors[at - 1]) <= _ADJACENT
        return kind == "build" or (kind in ("run", "other") and is_adjacent)

    def _neighbours(self, at: int, step: int) -> list[int]:
        """Return the other findings' occurrences before (-1) or after (1) this one, nearest first."""
        places = range(at + step, max(-1, min(len(self.errors), at + step * _NEIGHBOURS)), step)
        return [other for other in places if self.errors[other].finding is not self.errors[at].finding]

    def _nearest(self, at: int, step: int, reach: float, *kinds: str) -> int | None:
        """Return the nearest error of one of these kinds; looking back, the first of its series."""
        for other in self._neighbours(at, step):
            if distance(self.errors[at], self.errors[other]) > reach:
                break
            if self._kinds[other] in kinds:
                return self._series_starts[other] if step < 0 else other
        return None

    def _in_output_of_test(self, at: int, output: OutputOfTest) -> int | None:
        inside = [
            other
            for other in sorted([*self._neighbours(at, -1), *self._neighbours(at, 1)])
            if output.start <= self.errors[other].offset <= output.end
            or (output.rank and other < at and self.errors[other].rank == output.rank)
        ]
        weakest_last = {"other": 1, "symptom": 2}
        return min(inside, key=lambda other: weakest_last.get(self._kinds[other], 0), default=None)

    def _on_first_failed_rank(self, at: int) -> int | None:
        """Return the last error of the rank that torchrun names as the first to fail."""
        earlier = [
            other for other in self._neighbours(at, -1) if self._kinds[other] in ("crash", "run", "build")
        ]
        for rank in (*self.errors[at].finding.ranks, None):
            for other in earlier:
                if self.errors[other].rank == rank:
                    return self._series_starts[other]
        return None

    def _quoted(self, at: int) -> int | None:
        """Return an earlier error whose whole message this one repeats."""
        occurrence = self.errors[at]
        for other in self._neighbours(at, -1)[:_CLOSE]:
            message = self.errors[other].finding.message
            is_quoted = len(message) >= _SHORTEST_QUOTATION and message in occurrence.finding.message
            if is_quoted and self._kinds[other] != "test":
                return other
        return None

    def _earlier_match(self, at: int, pattern: re.Pattern[str], reach: int) -> int | None:
        """Return the nearest earlier error of the same rank whose message matches."""
        occurrence = self.errors[at]
        for other in self._neighbours(at, -1)[:_CLOSE]:
            earlier = self.errors[other]
            is_in_reach = distance(occurrence, earlier) <= reach and earlier.rank in (occurrence.rank, None)
            if is_in_reach and pattern.search(earlier.finding.message):
                return other
        return None

    def _cause_of_symptom(self, at: int) -> int | None:
        occurrence, known = self.errors[at], ("build", "run", "crash")
        unknown = self._nearest(at, -1, _CLOSE, "other")
        if unknown and occurrence.finding.category == "other" and self._kinds[unknown - 1] == "other":
            unknown = None  # one unknown line is no likelier a cause than another
        if _LOST_PEER.search(occurrence.finding.message):
            places = [self._nearest(at, step, _FAR, *known) for step in (-1, 1)]
        else:
            places = [self._nearest(at, -1, _NEAR, *known)]
            if _ANNOUNCES_FAILURE.search(occurrence.finding.message):
                later = self._nearest(at, 1, _NEAR, "build")
                is_adjacent = later is not None and distance(occurrence, self.errors[later]) <= _CLOSE
                places.insert(0 if is_adjacent else 1, later)
                places += unknown, self._nearest(at, -1, float("inf"), "build")
            places += unknown, self._nearest(at, -1, _FAR, *known)
        places.append(self._nearest(at, -1, _NEAR, "symptom"))
        return next((place for place in places if place is not None), None)

    def _cause_of_crash(self, at: int) -> int | None:
        occurrence = self.errors[at]
        if _OWN_MISTAKE.match(occurrence.finding.message):
            return None
        place = self._nearest(at, -1, _CLOSE, "build", "run")
        if place is None and _SAYS_FAILED.search(occurrence.finding.message):
            place = self._nearest(at, -1, _ADJACENT, "other")
        ranks = {occurrence.rank, None if place is None else self.errors[place].rank} - {None}
        return place if len(ranks) < 2 else None

    def cause_of(self, at: int) -> int | None:
        """Return the place of the occurrence that this one follows from, if there is a sign of one."""
        occurrence, kind = self.errors[at], self._kinds[at]
        if occurrence.finding.message.startswith(_PIPELINE_FAILED):
            return self._earlier_match(at, _COMPILER_CRASH, _IR_DUMP)
        if kind == "build":
            return None
        if occurrence.output and (inside := self._in_output_of_test(at, occurrence.output)) is not None:
            return inside
        if occurrence.finding.message.startswith(ROOT_CAUSE):
            return self._on_first_failed_rank(at)
        if (quoted := self._quoted(at)) is not None:
            return quoted
        if kind == "symptom" or (kind == "test" and not occurrence.output and _is_symptom(occurrence)):
            return self._cause_of_symptom(at)
        if kind == "other":
            return self._nearest(self._series_starts[at], -1, _ADJACENT, "build", "run", "crash")
        if kind == "run":
            return self._earlier_match(at, _GPU_FAULT, _NEAR)
        return self._cause_of_crash(at) if kind == "crash" else None


class Causes:
    """Links findings to their causes.

    It goes by object identity, since fingerprints are set only at the end.
    """

    def __init__(self) -> None:
        self._cause_of: dict[int, Finding] = {}

    def _root(self, finding: Finding) -> Finding:
        while cause := self._cause_of.get(id(finding)):
            finding = cause
        return finding

    def link(self, occurrences: Iterable[Occurrence]) -> None:
        """Find the cause of each finding of one log, going by its first occurrence."""
        log, seen = _CauseFinder(occurrences), set(self._cause_of)
        for at, occurrence in enumerate(log.errors):
            finding = occurrence.finding
            if id(finding) in seen:
                continue
            seen.add(id(finding))
            if (place := log.cause_of(at)) is None:
                continue
            cause = self._root(log.errors[place].finding)
            if cause is not finding:
                self._cause_of[id(finding)] = cause
                # With threads, MLIR dumps the innermost failed pass before it prints the error.
                if finding.failed_pass and (place > at or not cause.failed_pass):
                    cause.failed_pass, cause.kernel = finding.failed_pass, finding.kernel or cause.kernel

    def link_followers(self, followers: Iterable[Occurrence], occurrences: Sequence[Occurrence]) -> None:
        """Put failed steps and exits under the log's cause, if it has a clear one that they come after."""
        errors = [each for each in occurrences if each.finding.category != "other"] or occurrences
        roots = [each for each in errors if self._root(each.finding) is each.finding]
        is_build = all(each.finding.category in FROM_BUILDS for each in roots)
        if roots and (is_build or all(each.finding is roots[0].finding for each in roots)):
            for each in followers:
                if each.offset > roots[0].offset and each.finding is not roots[0].finding:
                    self._cause_of.setdefault(id(each.finding), roots[0].finding)

    def marked_and_ordered(self, findings: Sequence[Finding]) -> list[Finding]:
        """Mark the causes, and return each with its consequences, then other errors, then warnings."""
        listed = set(map(id, findings))
        consequences: defaultdict[int, list[Finding]] = defaultdict(list)
        roots = []
        for finding in findings:
            root = self._root(finding)
            if root is finding or id(root) not in listed:
                roots.append(finding)
            else:
                root.likely_cause, finding.caused_by = True, root.fingerprint
                consequences[id(root)].append(finding)
        groups = [[root, *consequences.get(id(root), ())] for root in roots]
        # Lines that were held back were added last, so the order of `findings` is not yet that of the logs.
        logs = {log: at for at, log in enumerate(dict.fromkeys(finding.log for finding in findings))}
        groups.sort(key=lambda group: (_importance(group), logs[group[0].log], group[0].log_line or 0))
        return [finding for group in groups for finding in group]


def _importance(group: Sequence[Finding]) -> int:
    """Rank a finding with its consequences; the lowest comes first. An unknown line may be mere noise."""
    if all(finding.severity == "warning" for finding in group):
        return 4
    if all(finding.category == "other" for finding in group):
        return 2 if len(group) > 1 else 3
    return 0 if len(group) > 1 and group[0].category != "other" else 1
