"""Two snapshots to a comparison."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path

import msgspec
from msgspec import Struct

from triage.compare import details, pairing, ranking, rows
from triage.compare.findings import compare_findings, group_nodiscard
from triage.compare.outside import compare_outside
from triage.compare.selection import Selection
from triage.compare.unread import unread_gaps
from triage.model.comparison import Comparison, Summary
from triage.model.document import Gap, Side
from triage.model.kernel import Snapshot


class Options(Struct, frozen=True):
    selection: Selection = msgspec.field(default_factory=Selection)
    list_unchanged: bool = False
    folder: Path | None = None  # gets each kernel's code and diffs
    renames: Mapping[str, str] = {}  # of source files, old to new
    diffs: int | None = None  # how many rows get a diff; by default that depends on the size of the change


def _gaps(old: Snapshot, new: Snapshot) -> list[Gap]:
    both = set(old.gaps) & set(new.gaps)
    gaps = []
    for snapshot, which in ((old, "old"), (new, "new")):
        for gap in snapshot.gaps:
            gaps.append(Gap(f"{'both sides' if gap in both else which}: {gap.message}", gap.hides))
        if (
            not snapshot.kernels
            and not snapshot.unread
            and not any(gap.hides == "kernels" for gap in snapshot.gaps)
        ):
            where = f" in {snapshot.side.label}" if snapshot.side else ""
            gaps.append(Gap(f"{which}: no kernels found{where}", "kernels"))
    return gaps


def _side(snapshot: Snapshot) -> Side | None:
    if snapshot.side is None:
        return None
    targets = sorted({kernel.target for kernel in snapshot.kernels if kernel.target})
    return msgspec.structs.replace(snapshot.side, targets=targets or snapshot.side.targets)


def selected_pairs(old: Snapshot, new: Snapshot, selection: Selection) -> list[pairing.Pair]:
    """Names are matched after pairing, so that a kernel is followed through a rename."""
    if not selection:
        return pairing.pair(old.kernels, new.kernels)
    olds, news = ([k for k in side.kernels if selection.keeps_target(k.target)] for side in (old, new))
    # A kernel that is not selected and that both sides have cannot matter, so its code is never read.
    shared = {(k.symbol, k.target) for k in olds if not k.stem} & {(k.symbol, k.target) for k in news}
    olds, news = (
        [k for k in side if (k.symbol, k.target) not in shared or selection.keeps(k)] for side in (olds, news)
    )
    pairs = pairing.pair(olds, news, across_targets=pairing.one_target_each(old.kernels, new.kernels))
    return [
        pair for pair in pairs if any(selection.keeps(kernel) for kernel in (pair.old, pair.new) if kernel)
    ]


def compare(old: Snapshot, new: Snapshot, options: Options) -> Comparison:
    findings = compare_findings(old.findings, new.findings, options.renames, old.files & new.files)
    comparison = Comparison(
        old=_side(old),
        new=_side(new),
        # A failed build fixes no warning and removes no kernel; it only stops short of them.
        findings=[finding for finding in findings if not (new.failed and finding.status == "fixed")],
        nodiscard=group_nodiscard(findings),
        ignored=new.ignored,
    )
    comparison.add_gaps(_gaps(old, new))
    if options.folder:
        details.clear(options.folder)
    if not old.failed and not new.failed:
        _add_kernels(comparison, old, new, options)
    return comparison


def _add_kernels(comparison: Comparison, old: Snapshot, new: Snapshot, options: Options) -> None:
    gaps = unread_gaps(old.unread, new.unread, options.selection)
    comparison.unread_formats = sorted({code.format for code in (*old.unread, *new.unread)})
    pairs = selected_pairs(old, new, options.selection)
    if options.selection and not pairs and (old.kernels or new.kernels or old.unread or new.unread):
        gaps.append(Gap(f"no kernel matches {options.selection}", "kernels"))
    gaps += filter(None, map(rows.gap_of, pairs))
    results = rows.merged(pairs)
    entries = [
        (rows.row_of(pair, copies), pair)
        for pair, copies in results
        if options.list_unchanged or pair.status != "unchanged"
    ]
    ranked = sorted(entries, key=lambda entry: ranking.rank(entry[0]))
    gaps += _add_details(entries, ranked, options)
    comparison.outside_kernels, outside_gaps = compare_outside(old, new, options.selection, options.diffs)
    comparison.kernels = [row for row, _ in ranked]
    counts: Counter[str] = Counter(pair.status for pair, _ in results)
    comparison.summary = Summary(**counts, regressed=sum(bool(row.regressions) for row in comparison.kernels))
    comparison.add_gaps(gaps + outside_gaps)


def _add_details(entries: list[details.Entry], ranked: list[details.Entry], options: Options) -> list[Gap]:
    differing = [entry for entry in ranked if entry[0].status in ("changed", "added", "removed")]
    chosen = details.affordable(differing, options.diffs)
    wanted = {id(row) for row, _ in chosen}
    gaps = details.add_diffs([entry for entry in entries if id(entry[0]) in wanted], options.folder)
    details.add_reproducers(chosen)
    if len(chosen) == len(differing):
        return gaps
    message = (
        f"only the worst {len(chosen):,} of {len(differing):,} kernels have diffs; "
        "ask for others with --kernel REGEX or --diffs all"
    )
    return [*gaps, Gap(message, "detail")]
