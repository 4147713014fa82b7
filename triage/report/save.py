"""Saves a document in an output folder."""

from pathlib import Path

from triage.model.document import Document
from triage.report.formats import FILES, pieces
from triage.writing import record


def save(document: Document, folder: Path) -> None:
    """Write a document that is already redacted in every format that has a file."""
    record.write(folder, {name: pieces(document, format) for format, name in FILES.items()})
