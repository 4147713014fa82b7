"""The reports in an output folder."""

from pathlib import Path

from triage.model.document import Document
from triage.report.render import pieces
from triage.writing import record

FILES = {"json": "report.json", "html": "report.html", "markdown": "report.md", "sarif": "report.sarif"}


def save(document: Document, folder: Path) -> None:
    """Writes the document, which is already redacted, in every format."""
    record.write(folder, {name: pieces(document, format) for format, name in FILES.items()})
