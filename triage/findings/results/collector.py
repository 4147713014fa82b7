"""Counts each distinct finding and call. Memory follows their number, not the length of the log."""

from collections import Counter, defaultdict, deque
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from xxhash import xxh3_64_hexdigest

from triage.findings.identity import portable_wording, source_text, without_temporaries, wording
from triage.findings.paths import Roots
from triage.findings.results.causes import Causes
from triage.findings.results.failures import Failures
from triage.findings.results.hints import hint_for
from triage.model.document import Gap
from triage.model.finding import Call, Finding, Findings

MAX_FINDINGS = 200_000
MAX_CALLS = 100_000
_MAX_RECENT = 1000
_MAX_WRITERS = 4096


def _key(finding: Finding) -> Hashable:
    file = finding.file and without_temporaries(finding.file)
    stack = tuple(dict.fromkeys(finding.stack))
    return finding.category, finding.severity, file, finding.line, finding.column, wording(finding), stack


def add_fingerprints(findings: Iterable[Finding]) -> None:
    """Give each finding a fingerprint. Equal problems are numbered in the order of their lines."""
    seen: Counter[str] = Counter()
    for finding in sorted(findings, key=lambda finding: (finding.file or "", finding.line or 0)):
        name = without_temporaries((finding.file or "").rpartition("/")[2])
        parts = [finding.category, name, portable_wording(finding), source_text(finding), *finding.stack[:3]]
        digest = xxh3_64_hexdigest("\n".join(parts).encode())
        seen[digest] += 1
        finding.fingerprint = f"{digest}:{seen[digest]}"


class Collector:
    """Collects the findings, calls and gaps of one or more logs into a document."""

    def __init__(self, roots: Sequence[str] = ()) -> None:
        self.logs: list[str] = []
        self.gaps: list[Gap] = []
        self._causes = Causes()
        # These two are about the log that is being read.
        self.failures = Failures()
        self._recent: defaultdict[str, deque[Finding]] = defaultdict(lambda: deque(maxlen=_MAX_RECENT))
        self._roots = Roots(roots)
        self._findings: dict[Hashable, Finding] = {}
        self._calls: dict[Hashable, Call] = {}

    @contextmanager
    def reading(self, log: str) -> Iterator[None]:
        """Start a log.

        At its end, decide on the lines that were held back, and link errors to their causes.
        """
        self.logs.append(log)
        self.failures = Failures()
        self._recent.clear()
        try:
            yield
        finally:
            needed, followers = self.failures.release()
            for occurrence in (*needed, *followers):
                occurrence.finding = self.add(occurrence.finding, "")
            self._causes.link(self.failures.occurrences)
            self._causes.link_followers(followers, self.failures.occurrences)

    def recent(self, writer_id: str) -> deque[Finding]:
        """Return the findings that one writer printed last, repeats included, with the latest at the end."""
        if len(self._recent) > _MAX_WRITERS:
            self._recent.clear()
        return self._recent[writer_id]

    def add(self, finding: Finding, writer_id: str, cut_short: bool = False) -> Finding:
        """Count an occurrence, and return the finding that stands for it: that of its first occurrence."""
        finding.file = finding.file and self._roots.relative(finding.file)
        finding.message = self._roots.removed_from(finding.message)
        key = _key(finding)
        kept = self._findings.get(key) or (self._whole_version_of(finding) if cut_short else None)
        if kept:
            kept.count += 1
            kept.targets += [target for target in finding.targets if target not in kept.targets]
            if len(kept.ranks) < _MAX_WRITERS:
                kept.ranks += [rank for rank in finding.ranks if rank not in kept.ranks]
        elif len(self._findings) < MAX_FINDINGS:
            finding.log = self.logs[-1]
            self._findings[key] = finding
        else:
            self.add_gap(Gap(f"only the first {MAX_FINDINGS:,} distinct findings are listed", "findings"))
        self.recent(writer_id).append(kept or finding)
        return kept or finding

    def _whole_version_of(self, cut: Finding) -> Finding | None:
        """Return the known finding of which the log's cut-off last line is the start."""
        for kept in self._findings.values():
            whole = f"{kept.message} [{kept.flag}] [-Werror,{kept.flag}]"
            same_place = (kept.file, kept.line, kept.column) == (cut.file, cut.line, cut.column)
            if same_place and kept.severity == cut.severity and whole.startswith(cut.message.split(" [-")[0]):
                return kept
        return None

    def add_call(self, library: str, function: str, arguments: dict[str, str], count: int = 1) -> None:
        """Count a call in a library's API trace."""
        key = (library, function, *arguments.items())
        if call := self._calls.get(key):
            call.count += count
        elif len(self._calls) < MAX_CALLS:
            self._calls[key] = Call(library=library, function=function, arguments=arguments, count=count)
        else:
            self.add_gap(Gap(f"only the first {MAX_CALLS:,} distinct calls are listed", "detail"))

    def add_gap(self, gap: Gap) -> None:
        """Record a gap, unless it is recorded already."""
        if gap not in self.gaps:
            self.gaps.append(gap)

    def document(self) -> Findings:
        """Return all that was collected, with fingerprints and hints, and with likely causes first."""
        findings = list(self._findings.values())
        for finding in findings:
            finding.excerpt = self._roots.removed_from(finding.excerpt)
            finding.hint = finding.hint or hint_for(finding)
            finding.ranks.sort(key=lambda rank: (len(rank), rank))
        add_fingerprints(findings)
        findings = self._causes.marked_and_ordered(findings)
        document = Findings(findings=findings, logs=self.logs, calls=list(self._calls.values()))
        document.add_gaps(self.gaps)
        return document
