"""The sections of a Markdown report. The text for an issue uses them too."""

from collections.abc import Sequence

from triage.model.bisection import Bisection, Change, Step
from triage.model.comparison import Comparison, Inventory, InventoryRow, OutsideDiff, Total
from triage.model.document import Document, Gap
from triage.model.finding import Call, DroppedResults, Finding
from triage.model.kernel import COUNTS
from triage.model.source_change import FileEdit
from triage.report.causes import Problem, problems
from triage.report.markdown.page import Section, listing
from triage.report.markdown.syntax import cell_code, code, details, fence, prose, row, table_head
from triage.report.short_names import ShortNames
from triage.report.wording import (
    bisections,
    changes,
    comparisons,
    effects,
    grouping,
    logs,
    overview,
    source_changes,
)
from triage.report.wording.changes import KernelChange
from triage.text.counting import some

KERNELS_LISTED = 300
DIFFS_SHOWN = 20
FILES_SHOWN = 10
CONSEQUENCES_SHOWN = 10


def facts(pairs: Sequence[tuple[str, str]]) -> str:
    """Return labelled facts as a bulleted list."""
    return "".join(f"- **{label}:** {prose(value, 300)}\n" for label, value in pairs)


def opening(document: Document, template: str = "## {}") -> Section:
    """Return the document's verdict, put in the template, and the facts about what was examined."""
    title = template.format(prose(overview.verdict(document)))
    return Section(f"{title}\n\n{facts(overview.header_facts(document))}")


def gaps(found: Sequence[Gap]) -> list[Section]:
    """List what was not checked."""

    def write(gap: tuple[str, str]) -> str:
        return f"- {prose(gap[1], 1000)} _({gap[0]})_\n"

    return listing("### Gaps: what was not checked\n\n", overview.gap_lines(found), write, "gap")


def _with_arrows(text: str) -> str:
    return prose(text.replace(" -> ", " → "))


def _kernel(group: list[KernelChange]) -> str:
    change = group[0]
    name = f"{cell_code(change.label)} {prose(grouping.rest_of(group))}".rstrip()
    status = "" if change.worst.status == "changed" else f"**{change.worst.status}** "
    worst = change.worst
    effect = f"**{worst.effect}** " if worst.signals else f"{worst.effect} " if worst.effect else ""
    signals = (
        effects.signal_summaries(worst)
        if worst.effect == "mixed"
        else map(effects.signal_summary, worst.signals)
    )
    judgement = effect + _with_arrows("; ".join(filter(None, [*signals, effects.timing(worst)])))
    resources = _with_arrows("; ".join(filter(None, [change.resource_summary(), change.occupancy_note()])))
    facts = [change.old_name_note(), changes.hot_loop_note(worst), *change.notes()]
    facts += source_changes.suspects(worst)
    notes = _with_arrows("; ".join(filter(None, facts)))
    return row(name, prose(change.targets(), 80), judgement, status + resources, notes)


def kernels(title: str, listed: Sequence[KernelChange], most: int = KERNELS_LISTED) -> list[Section]:
    """Return a table of kernels. Those that changed in the same way share a row."""
    groups = grouping.alike(listed, 30)
    head = f"### {title}\n\n" + table_head("Kernel", "Targets", "Effect", "Resources", "Notes")
    return listing(head, groups, _kernel, "row", most)


def signal_meanings(listed: Sequence[KernelChange]) -> list[Section]:
    """Explain each kind of signal in a table of kernels, once."""
    meanings = {signal.message: signal.measure for change in listed for signal in change.worst.signals}
    return listing(
        "", list(meanings.items()), lambda each: f"- _{prose(each[1])}:_ {prose(each[0])}\n", "signal", 20
    )


def _diff(group: list[KernelChange]) -> str:
    change = group[0]
    stage = changes.highest_diff(change.worst)
    assert stage and stage.diff
    note = ", ".join(filter(None, [stage.name, change.worst.target, changes.rest_of_group(group)]))
    mix = _with_arrows(", ".join(changes.mix_changes(change.worst)))
    body = (f"Instructions: {mix}\n\n" if mix else "") + fence(changes.located_lines(stage), "diff")
    return details(change.label, note, body)


def diffs(listed: Sequence[KernelChange]) -> list[Section]:
    """List one collapsed diff for each distinct edit."""
    groups = changes.by_edit(change for change in listed if changes.highest_diff(change.worst))
    return listing("### Diffs\n\n", groups, _diff, "diff", DIFFS_SHOWN)


def file_edits(title: str, edits: Sequence[FileEdit], more: int, with_commits: bool = True) -> list[Section]:
    """List edited source files with their commits and hunks.

    `more` counts the files that the report lacks.
    """

    def write(edit: FileEdit) -> str:
        commits = source_changes.edit_commits(edit) if with_commits else []
        parts = [
            f"{code(source_changes.edit_title(edit))}\n",
            "".join(f"- {prose(line)}\n" for line in commits),
            fence(changes.diff_lines(edit.diff), "diff") if edit.diff else "",
            f"_{prose(edit.note)}_\n" if edit.note else "",
        ]
        return "".join(f"{part}\n" for part in parts if part)

    sections = listing(f"### {title}\n\n", edits, write, "file", FILES_SHOWN)
    return [section._replace(total=section.total + more) for section in sections]


def outside(comparison: Comparison) -> list[Section]:
    """List the diffs of launch code and exported device functions."""

    def write(unit: OutsideDiff) -> str:
        body = fence(changes.diff_lines(unit.diff), "diff") if unit.diff else "No diff was made.\n"
        return details(unit.name, unit.status, body)

    return listing("### Outside kernels\n\n", comparison.outside_kernels, write, "change", DIFFS_SHOWN)


def _brief_finding(finding: Finding) -> str:
    where = code(logs.location(finding))
    return " ".join(filter(None, [f"**{logs.finding_kind(finding)}**", where, prose(finding.message)]))


def _finding(finding: Finding) -> str:
    about = prose("; ".join(logs.finding_facts(finding)))
    text = _brief_finding(finding) + (f" ({about})" if about else "") + "\n\n"
    if labelled := logs.finding_details(finding):
        text += "".join(f"- {label}: {code(value, 300)}\n" for label, value in labelled) + "\n"
    if lines := finding.stack or finding.excerpt.strip("\n").splitlines():
        text += fence(lines, limit=25 if finding.stack else 8) + "\n"
    return text + (f"Next step: {prose(finding.hint)}\n\n" if finding.hint else "")


def _problem(problem: Problem) -> str:
    if not problem.consequences:
        return _finding(problem.finding)
    total = len(problem.consequences)
    body = "".join(map(_finding, problem.consequences[:CONSEQUENCES_SHOWN]))
    if total > CONSEQUENCES_SHOWN:
        body += f"_And {total - CONSEQUENCES_SHOWN:,} more._\n"
    summary = f"Which led to {', '.join(logs.finding_counts(problem.consequences))}"
    folded = f"<details><summary>{summary}</summary>\n\n{body}\n</details>\n\n"
    return f"**Likely cause:** {_finding(problem.finding)}{folded}"


def findings(title: str, listed: Sequence[Finding], most: int = 100) -> list[Section]:
    """List findings, with those that follow from a likely cause folded beneath it."""
    return listing(f"### {title}\n\n", problems(listed), _problem, "finding", most)


def fixed(listed: Sequence[Finding]) -> list[Section]:
    """List the findings that went away, one to a line."""
    return listing("### Fixed\n\n", listed, lambda finding: f"- {_brief_finding(finding)}\n", "finding", 30)


def dropped_results(groups: Sequence[DroppedResults]) -> list[Section]:
    """List the ignored [[nodiscard]] results by type and by function."""

    def write(entry: tuple[str, list[DroppedResults]]) -> str:
        callees = [f"  - {prose(logs.dropped_callee(group))}\n" for group in entry[1][:20]]
        rest = f"  - and {len(entry[1]) - 20:,} more calls\n" if len(entry[1]) > 20 else ""
        return f"- {prose(entry[0])}\n{''.join(callees)}{rest}"

    return listing("### Dropped results (nodiscard)\n\n", logs.dropped_by_type(groups), write, "type")


def calls(listed: Sequence[Call]) -> list[Section]:
    """Return a table of library calls, with those that differ from the baseline first."""

    def write(call: Call) -> str:
        name = cell_code(f"{call.library} {call.function}")
        arguments = cell_code(logs.call_arguments(call), 600)
        return row(name, arguments, prose(logs.call_count(call)), call.status or "")

    head = "### Library calls\n\n" + table_head("Call", "Arguments", "Count", "Status")
    return listing(head, sorted(listed, key=lambda call: call.status == "same"), write, "call")


def inventory(document: Inventory) -> list[Section]:
    """Return the totals, the table of kernels and any code that `triage kernels` found."""

    def total(each: Total) -> str:
        return row(cell_code(each.name), str(each.kernels), changes.number(each.code_bytes))

    def kernel(each: InventoryRow) -> str:
        variant = comparisons.assignments(each.variant or {})
        numbers = [changes.number(getattr(each.resources, field)) for field in COUNTS]
        share = f"{effects.percent(each.time_share)} of GPU time" if each.time_share else ""
        notes = prose("; ".join(filter(None, [effects.headroom_of(each.resources), share])))
        return row(
            f"{cell_code(short[each.name])} {prose(variant)}", prose(each.target or ""), *numbers, notes
        )

    def listed_code(each: InventoryRow) -> str:
        return details(short[each.name], each.target or "", fence((each.code or "").splitlines(), limit=200))

    sections = []
    for by, totals in document.totals.items():
        head = f"### By {prose(by, 40)}\n\n" + table_head("Name", "Kernels", "Code bytes")
        sections += listing(head, totals, total, "total")
    short = ShortNames(each.name for each in document.kernels[:KERNELS_LISTED])
    head = "### Kernels\n\n" + table_head("Kernel", "Target", *changes.LABELS.values(), "Notes")
    with_code = [each for each in document.kernels[:KERNELS_LISTED] if each.code]
    sections += listing(head, document.kernels, kernel, "kernel", KERNELS_LISTED)
    return sections + listing("### Code\n\n", with_code, listed_code, "kernel", DIFFS_SHOWN)


def suspects(bisection: Bisection) -> list[Section]:
    """List the commits that a bisection blames, beyond the culprit in its verdict."""

    def candidate(commit: str) -> str:
        return f"- {prose(bisections.commit(commit, bisection.subjects.get(commit)))}\n"

    def change(commit: Change) -> str:
        short = list(ShortNames(commit.kernels).values())
        skipped = bisections.other_candidates(commit)
        doubt = prose(f"(or {some(skipped, 10)}, skipped)") if skipped else ""
        names = some([cell_code(label) for label in short], 10)
        return row(f"{prose(bisections.commit_with_path(commit))} {doubt}", names)

    submodule = bisection.submodule
    sections = [Section(f"**{prose(bisections.submodule_result(submodule))}**")] if submodule else []
    sections += [Section(prose(note, 1000)) for note in bisection.notes]
    sections += listing(
        "### Candidates\n\n", [] if bisection.culprit else bisection.candidates, candidate, "commit"
    )
    head = "### Commits\n\n" + table_head("Commit", "Kernels")
    return sections + listing(head, bisections.changes_of(bisection), change, "commit")


def steps(bisection: Bisection) -> list[Section]:
    """Return a table of the commits that a bisection tested."""

    def write(step: Step) -> str:
        verdict = bisections.step_verdict(step, bisection.fix)
        return row(prose(bisections.commit_with_path(step)), verdict, prose(bisections.step_note(step)))

    return listing("### Steps\n\n" + table_head("Commit", "Verdict", "Why"), bisection.steps, write, "step")
