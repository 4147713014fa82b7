"""The Markdown sections of a reduction."""

from triage.model.reduction import Reduction
from triage.report import escaping
from triage.report.markdown.page import Section
from triage.report.markdown.syntax import code, command, fence, prose
from triage.report.wording import reductions

LINES_SHOWN = 120


def reduction_sections(reduction: Reduction, with_check: bool = True) -> list[Section]:
    """Return the reduced input with its commands, and what was checked. An attachment has its own check."""
    sections = []
    if standalone := reduction.reproducer:
        language = reductions.FENCE_LANGUAGES.get(standalone.suffix, "mlir")
        lines = standalone.code.splitlines()
        commands = list(map(escaping.shell, reductions.compile_commands(reduction)))
        sections.append(Section(f"### {code(reduction.file or '')} ({prose(standalone.stage)})"))
        sections.append(Section(fence(lines, language, limit=LINES_SHOWN, width=400)))
        sections.append(Section(fence(commands, "sh", width=4000)))
    elif reduction.failing_command:
        sections.append(Section(f"The job that failed:\n\n{command(reduction.failing_command)}"))
    sentences = reductions.sentences(reduction) if with_check else reduction.notes
    return [*sections, Section(" ".join(map(prose, sentences)))] if sentences else sections
