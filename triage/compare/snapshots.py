"""Compares two snapshots, from the pairing of their kernels to the finished comparison."""

from collections import Counter
from collections.abc import Callable, Mapping

import msgspec
from msgspec import Struct

from triage.compare import details, ranking, rows
from triage.compare.budget import examine_changes
from triage.compare.condition import Condition
from triage.compare.equality import shared_stages
from triage.compare.logs.findings import compare_findings, group_nodiscard
from triage.compare.outside import compare_outside
from triage.compare.pairing.pairs import Pair, one_target_each, pair_kernels
from triage.compare.selection import Selection
from triage.compare.timing import Profiles, add_times
from triage.compare.unread import unread_gaps
from triage.kernels.merging.iree import call_of
from triage.model.comparison import Comparison, KernelRow, Summary
from triage.model.document import Gap, Side
from triage.model.kernel import Resources, Snapshot
from triage.text.counting import some


class Options(Struct, frozen=True):
    """What to compare, and how much detail to give."""

    selection: Selection = msgspec.field(default_factory=Selection)
    list_unchanged: bool = False
    renames: Mapping[str, str] = {}  # of source files, old to new
    diffs: int | None = None  # how many rows get a diff; by default that depends on the size of the change
    gates_on_effect: bool = False  # --fail-on regression was given, so every changed kernel must be judged
    fail_when: Condition | None = None
    profiles: Profiles = msgspec.field(default_factory=Profiles)

    @property
    def must_judge_all(self) -> bool:
        """Whether the exit status depends on the signals in each kernel's code."""
        return self.gates_on_effect or bool(self.fail_when and self.fail_when.uses_signals)


def _gaps(old: Snapshot, new: Snapshot) -> list[Gap]:
    both = set(old.gaps) & set(new.gaps)
    gaps = []
    for snapshot, which in ((old, "old"), (new, "new")):
        for gap in snapshot.gaps:
            gaps.append(Gap(f"{'both sides' if gap in both else which}: {gap.message}", gap.hides))
        if (
            not snapshot.kernels
            and not snapshot.unread
            and not snapshot.is_partial
            and not any(gap.hides == "kernels" for gap in snapshot.gaps)
        ):
            where = f" in {snapshot.side.label}" if snapshot.side else ""
            gaps.append(Gap(f"{which}: no kernels found{where}", "kernels"))
    return gaps


def side_of(snapshot: Snapshot) -> Side | None:
    """Return where a snapshot came from, with the targets and the compilers of its kernels."""
    if snapshot.side is None:
        return None
    targets = sorted({kernel.target for kernel in snapshot.kernels if kernel.target})
    compilers = dict.fromkeys(filter(None, [snapshot.side.compiler, *sorted(snapshot.compilers)]))
    return msgspec.structs.replace(
        snapshot.side, targets=targets or snapshot.side.targets, compiler="; ".join(compilers) or None
    )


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


def _changes_before_failure(old: Snapshot, new: Snapshot, selection: Selection) -> list[Pair]:
    """Return the kernels that differ in the stages that both sides dumped, though a build then failed.

    Nothing is known of the other kernels: their later stages are missing, and not equal.
    """
    old_names, new_names = ({stage.name for k in side.kernels for stage in k.stages} for side in (old, new))

    def so_far(side: Snapshot) -> Snapshot:
        kernels = []
        for kernel in side.kernels:
            if stages := tuple(
                each for each in kernel.stages if each.name in old_names and each.name in new_names
            ):
                resources = kernel.resources if stages[-1] is kernel.stages[-1] else Resources()
                kernels.append(msgspec.structs.replace(kernel, stages=stages, resources=resources))
        return Snapshot(kernels=kernels)

    # IREE dumps all the dispatches of a model at once, so one that is missing there was really not made.
    both_ran = {call_of(k) for k in old.kernels} & {call_of(k) for k in new.kernels} - {None}

    def is_known(pair: Pair) -> bool:
        if pair.old and pair.new:
            return pair.status == "changed" and bool(shared_stages(pair.old, pair.new))
        return call_of(pair.latest) in both_ran

    return list(filter(is_known, selected_pairs(so_far(old), so_far(new), selection)))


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
    pairs = (_changes_before_failure if failed else selected_pairs)(old, new, options.selection)
    add_stages([pair for pair in pairs if pair.status not in ("unchanged", "renamed")])
    findings = compare_findings(old.findings, new.findings, options.renames, old.files & new.files)
    comparison = Comparison(
        old=side_of(old),
        new=side_of(new),
        # A failed build fixes no warning and removes no kernel; it only stops short of them.
        findings=[finding for finding in findings if not (new.failed and finding.status == "fixed")],
        nodiscard=group_nodiscard(findings),
        ignored=new.ignored,
    )
    comparison.add_gaps(_gaps(old, new))
    if not failed:
        _add_kernels(comparison, old, new, pairs, options, keeper)
    elif pairs:
        _add_kernels(comparison, Snapshot(), Snapshot(), pairs, options, keeper)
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
    has_code = old.kernels or new.kernels or old.unread or new.unread
    # The kernel may be in a source that a partial build left out.
    if options.selection and not pairs and has_code and not new.is_partial:
        gaps.append(Gap(f"no kernel matches {options.selection}", "kernels"))
    gaps += filter(None, map(rows.gap_of, pairs))
    results = rows.merge_copies(pairs)
    entries = [
        (rows.row_of(pair, copies), pair)
        for pair, copies in results
        if options.list_unchanged or pair.status != "unchanged"
    ]
    listed = [row for row, _ in entries]
    timings = add_times(listed, options.profiles, old.kernels, new.kernels)
    differing = [entry for entry in entries if entry[0].status in ("changed", "added", "removed")]
    gaps += examine_changes(differing, options.diffs, options.must_judge_all, keeper)
    if options.fail_when:
        comparison.fail_when = options.fail_when.text
        gaps += _flag([row for row in listed if row.status != "unchanged"], options.fail_when)
    comparison.outside_kernels, outside_gaps = compare_outside(old, new, options.selection, options.diffs)
    comparison.kernels = sorted(listed, key=ranking.rank)
    comparison.summary = _summary(Counter(pair.status for pair, _ in results), listed)
    comparison.profiles = [timing.summary(listed) for timing in timings]
    comparison.add_gaps(gaps + outside_gaps)


def _summary(statuses: Mapping[str, int], listed: list[KernelRow]) -> Summary:
    found = Counter(row.effect for row in listed if row.effect or row.status == "changed")
    return Summary(
        **statuses,
        regressed=found["worse"] + found["mixed"],
        improved=found["better"],
        mixed=found["mixed"],
        neutral=found["neutral"],
        unjudged=found[None],
        flagged=sum(row.flagged for row in listed),
    )


def _flag(listed: list[KernelRow], condition: Condition) -> list[Gap]:
    """Mark the rows for which --fail-when holds. Return a gap if that is unknown for some."""
    unknown = []
    for row in listed:
        holds = row.new is not None and condition.holds(condition.values_of(row))
        row.flagged = bool(holds)
        unknown += [row.name[:100]] if holds is None else []
    message = f"--fail-when needs something that is not known of {some(list(dict.fromkeys(unknown)), 3)}"
    return [Gap(message, "regression")] if unknown else []
