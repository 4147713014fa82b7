"""Decides how much work each changed kernel gets, and says in a gap what was left undone."""

from triage.compare import details, effects, ranking
from triage.model.document import Gap
from triage.text.counting import count, some

# Disassembly and diffs run at about 300 kB of code a second, so past these sizes only the worst get one.
ALL_ROWS, ALL_BYTES = 500, 16 << 20
WORST_ROWS, WORST_BYTES = 20, 256 << 10
# Judging runs at about half a megabyte of code a second on each core. Past this size it must be asked for.
JUDGED_BYTES = 32 << 20


def examine_changes(
    entries: list[details.Entry], diffs: int | None, judge_all: bool, keeper: details.CodeKeeper | None
) -> list[Gap]:
    """Judge the kernels that differ, and give the worst of them diffs and reproducers."""

    def worst_first() -> list[details.Entry]:
        return sorted(entries, key=lambda entry: ranking.rank(entry[0]))

    for row, _ in entries:
        effects.judge_resources(row)
    gaps = []
    chosen = chosen_for_diffs(worst_first(), diffs)
    if len(chosen) < len(entries):
        # What is found in the code decides which kernels are the worst, so it is read before they are chosen.
        affordable = judge_all or sum(details.code_size(row) for row, _ in entries) <= JUDGED_BYTES
        wanted = [
            (row, pair)
            for row, pair in entries
            if (affordable or row.time_share) and details.needs_judging(row)
        ]
        if wanted:
            gaps += details.examine(wanted, details.Work(judge=True))
            chosen = chosen_for_diffs(worst_first(), diffs)
        advice = "ask for others with --kernel REGEX or --diffs all"
        gaps.append(
            Gap(f"only the worst {len(chosen):,} of {len(entries):,} kernels have diffs; {advice}", "detail")
        )
    ids = {id(row) for row, _ in chosen}
    in_file_order = [entry for entry in entries if id(entry[0]) in ids]
    gaps += details.examine(in_file_order, details.Work(judge=True, diff=True, keeper=keeper))
    details.add_reproducers(sorted(chosen, key=lambda entry: ranking.rank(entry[0])))
    return gaps + _unjudged_gaps(entries, judge_all, are_all_examined=len(chosen) == len(entries))


def _unjudged_gaps(entries: list[details.Entry], is_gated: bool, are_all_examined: bool) -> list[Gap]:
    """Name the changed kernels whose machine code was not judged."""
    if is_gated:
        names = list(
            dict.fromkeys(
                row.name for row, _ in entries if row.status == "changed" and not row.code_was_judged
            )
        )
        message = (
            f"the gate could not judge the machine code of {count(len(names), 'changed kernel')}: "
            f"{some([name[:100] for name in names], 3)}; "
            "it needs machine code or assembly on both sides, and a disassembler"
        )
        return [Gap(message, "regression")] if names else []
    left = 0 if are_all_examined else sum(details.needs_judging(row) for row, _ in entries)
    message = (
        f"the code of {count(left, 'changed kernel')} was not read, so only their resources were judged; "
        "--fail-on regression reads it all, and --kernel or --target narrows the work"
    )
    return [Gap(message, "detail")] if left else []


def chosen_for_diffs(entries: list[details.Entry], limit: int | None) -> list[details.Entry]:
    """Choose the entries that get a diff, from a list with the worst first.

    With no limit, that is all of a small change and the worst of a large one.
    """
    if limit is not None:
        return entries[:limit]
    if len(entries) <= ALL_ROWS and sum(details.code_size(row) for row, _ in entries) <= ALL_BYTES:
        return entries
    chosen: dict[str, details.Entry] = {}  # twenty kernels tell more than three on seven targets
    size = 0
    for row, pair in entries:
        if len(chosen) == WORST_ROWS or size > WORST_BYTES:
            break
        if row.symbol not in chosen:
            chosen[row.symbol] = row, pair
            size += details.code_size(row)
    return list(chosen.values())
