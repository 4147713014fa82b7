"""Compares two snapshots, from the pairing of their kernels to the finished comparison."""

from collections import Counter
from collections.abc import Callable, Mapping
from pathlib import Path

import msgspec
from msgspec import Struct

from triage.compare import details, ranking, rows
from triage.compare.logs.findings import compare_findings, group_nodiscard
from triage.compare.outside import compare_outside
from triage.compare.pairing.pairs import Pair, one_target_each, pair_kernels
from triage.compare.selection import Selection
from triage.compare.unread import unread_gaps
from triage.model.comparison import Comparison, Summary
from triage.model.document import Gap, Side
from triage.model.kernel import Snapshot


class Options(Struct, frozen=True):
    """What to compare, and how much detail to give."""

    selection: Selection = msgspec.field(default_factory=Selection)
    list_unchanged: bool = False
    folder: Path | None = None  # where the job saves the report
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


def selected_pairs(old: Snapshot, new: Snapshot, selection: Selection) -> list[Pair]:
    """Pair the kernels, and keep the selected pairs. A name is matched on either side, to follow a rename."""
    if not selection:
        return pair_kernels(old.kernels, new.kernels)
    olds, news = ([k for k in side.kernels if selection.keeps_target(k.target)] for side in (old, new))
    # A kernel that is not selected and that both sides have cannot matter, so its code is never read.
    shared = {(k.symbol, k.target) for k in olds if not k.stem} & {(k.symbol, k.target) for k in news}
    olds, news = (
        [k for k in side if (k.symbol, k.target) not in shared or selection.keeps(k)] for side in (olds, news)
    )
    pairs = pair_kernels(olds, news, across_targets=one_target_each(old.kernels, new.kernels))
    return [
        pair for pair in pairs if any(selection.keeps(kernel) for kernel in (pair.old, pair.new) if kernel)
    ]


def compare(
    old: Snapshot,
    new: Snapshot,
    options: Options,
    keeper: details.CodeKeeper | None = None,
    add_stages: Callable[[list[Pair]], None] = lambda pairs: None,
) -> Comparison:
    """Compare the kernels and the findings of two sides.

    `add_stages` is given the pairs that differ. It may give their kernels more stages, and the sides more
    gaps.
    """
    failed = old.failed or new.failed
    pairs = [] if failed else selected_pairs(old, new, options.selection)
    add_stages([pair for pair in pairs if pair.status not in ("unchanged", "renamed")])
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
    if not failed:
        _add_kernels(comparison, old, new, pairs, options, keeper)
    return comparison


def _add_kernels(
    comparison: Comparison,
    old: Snapshot,
    new: Snapshot,
    pairs: list[Pair],
    options: Options,
    keeper: details.CodeKeeper | None,
) -> None:
    gaps = unread_gaps(old.unread, new.unread, options.selection)
    comparison.unread_formats = sorted({code.format for code in (*old.unread, *new.unread)})
    if options.selection and not pairs and (old.kernels or new.kernels or old.unread or new.unread):
        gaps.append(Gap(f"no kernel matches {options.selection}", "kernels"))
    gaps += filter(None, map(rows.gap_of, pairs))
    results = rows.merge_copies(pairs)
    entries = [
        (rows.row_of(pair, copies), pair)
        for pair, copies in results
        if options.list_unchanged or pair.status != "unchanged"
    ]
    ranked = sorted(entries, key=lambda entry: ranking.rank(entry[0]))
    gaps += _add_details(entries, ranked, options, keeper)
    comparison.outside_kernels, outside_gaps = compare_outside(old, new, options.selection, options.diffs)
    comparison.kernels = [row for row, _ in ranked]
    counts: Counter[str] = Counter(pair.status for pair, _ in results)
    comparison.summary = Summary(**counts, regressed=sum(bool(row.regressions) for row in comparison.kernels))
    comparison.add_gaps(gaps + outside_gaps)


def _add_details(
    entries: list[details.Entry],
    ranked: list[details.Entry],
    options: Options,
    keeper: details.CodeKeeper | None,
) -> list[Gap]:
    differing = [entry for entry in ranked if entry[0].status in ("changed", "added", "removed")]
    chosen = details.chosen_for_diffs(differing, options.diffs)
    wanted = {id(row) for row, _ in chosen}
    gaps = details.add_diffs([entry for entry in entries if id(entry[0]) in wanted], keeper)
    details.add_reproducers(chosen)
    if len(chosen) == len(differing):
        return gaps
    message = (
        f"only the worst {len(chosen):,} of {len(differing):,} kernels have diffs; "
        "ask for others with --kernel REGEX or --diffs all"
    )
    return [*gaps, Gap(message, "detail")]
