"""The Markdown sections of an explanation."""

from triage.model.explanation import Explanation
from triage.report.markdown.page import Section
from triage.report.markdown.syntax import code, details, fence, prose
from triage.report.wording import changes, explanations


def _finding(finding: explanations.AnswerLine) -> str:
    text = f"**{finding.label}:** {prose(finding.text)}" + (
        f"<br>{code(finding.code)}" if finding.code else ""
    )
    diff = fence(changes.diff_lines(finding.diff), "diff") + "\n" if finding.diff else ""
    if finding.pass_diff:
        diff = details("diff", "of the pass", fence(changes.diff_lines(finding.pass_diff), "diff"))
    return f"{text}\n\n{diff}"


def explanation_sections(explanation: Explanation) -> list[Section]:
    """Return a section for each kernel."""
    labels = explanations.labels(explanation)
    sections = []
    for kernel in explanation.kernels:
        items = list(map(_finding, explanations.findings(kernel)))
        items += [f"_{label}:_ {prose(text)}\n\n" for label, text in explanations.caveats(kernel)]
        head = f"### {prose(explanations.title(kernel, labels[kernel.name]))}\n\n"
        sections.append(Section(head, items, len(items), "line"))
    return [*sections, Section(prose(explanations.effort(explanation)))]
