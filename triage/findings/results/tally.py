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
    """Equal problems are numbered in the order of their lines, so that a later one keeps the first's."""
    seen: Counter[str] = Counter()
    for finding in sorted(findings, key=lambda finding: (finding.file or "", finding.line or 0)):
        name = without_temporaries((finding.file or "").rpartition("/")[2])
        parts = [finding.category, name, portable_wording(finding), source_text(finding), *finding.stack[:3]]
        digest = xxh3_64_hexdigest("\n".join(parts).encode())
        seen[digest] += 1
        finding.fingerprint = f"{digest}:{seen[digest]}"


class Tally:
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
        self.logs.append(log)
        self.failures = Failures()
        self._recent.clear()
        try:
            yield
        finally:
            needed, followers = self.failures.release()
            for printing in (*needed, *followers):
                printing.finding = self.add(printing.finding, "")
            self._causes.link(self.failures.printings)
            self._causes.link_followers(followers, self.failures.printings)

    def recent(self, channel: str) -> deque[Finding]:
        """What one writer printed last, repeats included; the latest is last."""
        if len(self._recent) > _MAX_WRITERS:
            self._recent.clear()
        return self._recent[channel]

    def add(self, finding: Finding, channel: str, cut_short: bool = False) -> Finding:
        """Count a printing, and return the finding that stands for it: that of its first printing."""
        finding.file = finding.file and self._roots.relative(finding.file)
        finding.message = self._roots.removed_from(finding.message)
        key = _key(finding)
        kept = self._findings.get(key) or (self._completion_of(finding) if cut_short else None)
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
        self.recent(channel).append(kept or finding)
        return kept or finding

    def _completion_of(self, cut: Finding) -> Finding | None:
        for kept in self._findings.values():
            whole = f"{kept.message} [{kept.flag}] [-Werror,{kept.flag}]"
            same_place = (kept.file, kept.line, kept.column) == (cut.file, cut.line, cut.column)
            if same_place and kept.severity == cut.severity and whole.startswith(cut.message.split(" [-")[0]):
                return kept
        return None

    def add_call(self, library: str, function: str, arguments: dict[str, str], count: int = 1) -> None:
        key = (library, function, *arguments.items())
        if call := self._calls.get(key):
            call.count += count
        elif len(self._calls) < MAX_CALLS:
            self._calls[key] = Call(library=library, function=function, arguments=arguments, count=count)
        else:
            self.add_gap(Gap(f"only the first {MAX_CALLS:,} distinct calls are listed", "detail"))

    def add_gap(self, gap: Gap) -> None:
        if gap not in self.gaps:
            self.gaps.append(gap)

    def document(self) -> Findings:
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
