"""Renders the text to paste, under the headings of ROCm's issue template. Its input is already redacted."""

from collections.abc import Sequence

from msgspec import Struct

from triage.attach.collection.environment import GPU_SOFTWARE, Fact
from triage.attach.packing.archive import Entry
from triage.attach.packing.reproducers import Reproduction
from triage.model.bisection import Bisection
from triage.model.comparison import Comparison
from triage.model.document import Document
from triage.model.finding import Finding
from triage.model.reduction import Reduction
from triage.report import contents, escaping
from triage.report.markdown import sections
from triage.report.markdown.explanation import explanation_sections
from triage.report.markdown.page import Section, fit, listing
from triage.report.markdown.reduction import reduction_sections
from triage.report.markdown.syntax import code, command, details, fence, prose
from triage.report.wording import changes, effects, logs, overview, reductions

SIGNATURE = "Written by `triage attach`"
LONGEST_TITLE = 160
KERNELS_SHOWN = 10
FINDINGS_SHOWN = 5


class Run(Struct):
    """The user's command, how it ended, and the end of its output."""

    command: list[str]
    ending: str
    last_lines: list[str]


class Issue(Struct, kw_only=True):
    """Everything that the text to paste is made from."""

    zip_name: str
    title: str | None
    report: Document | None
    findings: list[Finding]  # of the logs, the command and the core
    run: Run | None
    problems: list[str]  # what could not be collected
    facts: dict[str, Fact]
    reproductions: list[Reproduction]
    entries: Sequence[Entry]

    def top_findings(self) -> list[Finding]:
        """Return the distinct new findings of the logs and the report, with errors first."""
        reported = contents.findings_of(self.report) if self.report else []
        distinct = {(each.file, each.line, each.message): each for each in [*self.findings, *reported]}
        return logs.new_findings(distinct.values())

    def kernels(self) -> list[changes.KernelChange]:
        """Return the report's changed kernels, worst first."""
        comparison = contents.comparison_of(self.report) if self.report else None
        rows = comparison.kernels if comparison else []
        return changes.by_kernel([row for row in rows if row.status != "unchanged"])


def _proposed_title(issue: Issue) -> str:
    findings, kernels = issue.top_findings(), issue.kernels()
    culprit = issue.report.culprit if isinstance(issue.report, Bisection) else None
    reduced = issue.report if isinstance(issue.report, Reduction) else None
    if reduced and reduced.failure:
        title = f"{reduced.unit}: {reduced.failure}" if reduced.when else reduced.failure
    elif findings and findings[0].severity == "error":
        title = findings[0].message
    elif kernels and kernels[0].regressed:
        label, row = escaping.cut(kernels[0].label, 70), kernels[0].worst
        where = f" on {row.target}" if row.target else ""
        signals = (effects.signal_summary(each) for each in row.signals if each.effect == "worse")
        title = f"{label} regressed{where}: {next(signals, None) or changes.resource_changes(row)[0]}"
    elif issue.run:
        title = f"{issue.run.command[0].rpartition('/')[2]} {issue.run.ending}"
    elif findings and not kernels:
        title = findings[0].message
    elif issue.report:
        return escaping.cut(overview.verdict(issue.report), LONGEST_TITLE)
    else:
        title = "A problem with the attached files"
    return escaping.cut(title, LONGEST_TITLE) + (f", since {culprit[:12]}" if culprit else "")


def title(issue: Issue) -> str:
    """Return the user's title, or else propose one from the worst finding or regression."""
    return issue.title or _proposed_title(issue)


def _demoted(parts: list[Section]) -> list[Section]:
    """Demote the sections' headings, since only the template's own are of the third level."""
    return [part._replace(head="#" + part.head) if part.head.startswith("### ") else part for part in parts]


def _problem(issue: Issue) -> list[Section]:
    parts = []
    if issue.run:
        lines = issue.run.last_lines
        output = f"Its output ends:\n\n{fence(lines)}" if lines else "It printed nothing."
        parts.append(Section(f"{code(escaping.shell(issue.run.command))} {issue.run.ending}. {output}"))
    if report := issue.report:
        parts.append(sections.opening(report, "**{}**"))
        if isinstance(report, Bisection):
            parts += [sections.opening(report.comparison, "**{}**")] if report.comparison else []
            parts += sections.suspects(report)
        if explanation := contents.explanation_of(report):
            parts += explanation_sections(explanation)
        kernels = issue.kernels()
        parts += sections.kernels("Kernels, worst first", kernels, KERNELS_SHOWN)
        parts += sections.diffs(kernels[:1])
    parts += sections.findings("Top findings", issue.top_findings(), FINDINGS_SHOWN)
    parts += sections.gaps(contents.gaps_of(issue.report) if issue.report else [])
    parts += listing(
        "### Not collected\n\n", issue.problems, lambda text: f"- {prose(text, 1000)}\n", "problem"
    )
    return [Section("### Problem Description"), *_demoted(parts or [Section("_Say what went wrong._")])]


def _reproduction(each: Reproduction) -> list[Section]:
    """Say how to run a reproducer, and show a reduced one whole."""
    parts = []
    if each.script and each.check:
        subject = "The failure" if each.reduction and not each.reduction.unit else code(each.kernel)
        opening = f"{subject} alone, in the unpacked zip ({prose(each.check.verdict, 1000)}):"
        parts.append(Section(f"{opening}\n\n{command(['sh', each.script])}"))
    if reduction := each.reduction:
        facts = [f"- **{label}:** {prose(text)}\n" for label, text in reductions.facts(reduction)]
        parts += [Section("".join(facts)), *_demoted(reduction_sections(reduction, with_check=False))]
    return parts


def _failed_compiles(report: Document | None) -> list[Section]:
    comparison = contents.comparison_of(report) if report else None
    sides = (("new", comparison.new), ("old", comparison.old)) if comparison else ()
    return [
        Section(f"The {name} side's build failed at:\n\n{command(side.failed_compile.command)}")
        for name, side in sides
        if side and side.failed_compile and side.failed_compile.command
    ]


def _steps(issue: Issue) -> list[Section]:
    parts = [section for each in issue.reproductions for section in _reproduction(each)]
    parts += _failed_compiles(issue.report)
    if issue.run:
        parts.append(Section("The original command:\n\n" * bool(parts) + command(issue.run.command)))
    # Only the reporter has those commits, so they are no steps where a failure reproduces without them.
    is_reproduced = any(
        each.reduction and each.check and each.check.reproduces for each in issue.reproductions
    )
    if (report := issue.report) and not is_reproduced:
        if report.command:
            parts.append(
                Section("In the reporter's own project:\n\n" * bool(parts) + command(report.command))
            )
        if isinstance(report, Comparison) and report.reproduce:
            parts.append(Section(f"With the commits that it compared:\n\n{command(report.reproduce)}"))
        if isinstance(report, Bisection) and report.reproduce:
            parts.append(Section(f"The culprit against its parent:\n\n{command(report.reproduce)}"))
        comparison = contents.comparison_of(report)
        if comparison and comparison.new and comparison.new.build_commands:
            built = fence(comparison.new.build_commands, "sh", limit=4, width=2000)
            parts.append(Section(f"The new side was built with:\n\n{built}"))
    return [Section("### Steps to Reproduce"), *(parts or [Section("_Add the commands that show it._")])]


def _field(heading: str, *facts: Fact) -> Section:
    lines = [line for fact in facts for line in str(fact).splitlines()][:12]
    return Section(f"### {heading}\n\n" + "<br>".join(prose(line, 200) for line in lines))


def _rocminfo(fact: Fact) -> Section:
    output = fence(fact.text.splitlines(), limit=120, width=100)
    body = details("rocminfo", "", output) if fact.available else prose(str(fact))
    return Section(f"### (Optional for Linux users) Output of /opt/rocm/bin/rocminfo --support\n\n{body}")


def _is_relevant_package(line: str) -> bool:
    return bool(GPU_SOFTWARE.search(line.partition(" ")[0])) or line.startswith("Python ")


def _additional(issue: Issue) -> list[Section]:
    def fact(name: str) -> str:
        lines = str(issue.facts[name]).splitlines()
        if name.endswith("packages") and issue.facts[name].available:
            lines = list(filter(_is_relevant_package, lines))
        if len(lines) < 2:
            return f"**{name}:** {prose(''.join(lines) or 'none for GPUs')}\n\n"
        shown = fence(lines[-25:] if name == "dmesg" else lines, limit=25, width=200)
        return f"**{name}:**\n\n{shown}\n"

    def entry(each: Entry) -> str:
        return f"- {code(each.name)} {prose(each.note)}".rstrip() + "\n"

    names = [
        "Driver",
        "Firmware",
        "Compilers",
        "GPU libraries loaded",
        "Variables",
        "Python packages",
        "Conda packages",
        "dmesg",
    ]
    opening = f"**In {code(issue.zip_name)}** (`triage report` opens it):\n\n"
    return [
        *listing("### Additional Information\n\n", names, fact, "fact"),
        *listing(opening, issue.entries, entry, "file", 40),
    ]


def render(issue: Issue) -> str:
    """Return the Markdown, cut to the size that GitHub accepts."""
    facts = issue.facts
    return fit(
        [
            Section(f"# [Issue]: {prose(title(issue))}"),
            *_problem(issue),
            _field("Operating System", facts["Operating system"], facts["Kernel"]),
            _field("CPU", facts["CPU"]),
            _field("GPU", facts["GPU"]),
            _field("ROCm Version", facts["ROCm"]),
            Section("### ROCm Component\n\n_No response_"),
            *_steps(issue),
            _rocminfo(facts["rocminfo"]),
            *_additional(issue),
            Section(f"{SIGNATURE}. The whole environment is in `environment.txt`."),
        ]
    )
