"""The table of report formats. A renderer is imported only when it is used, so that start-up stays quick."""

import importlib
from collections.abc import Iterable
from pathlib import Path
from typing import TextIO

from triage.model.document import Document

# For each format, the module of this package whose function `render` draws it.
FORMATS = {"text": "terminal", "json": "json_text", "markdown": "markdown", "html": "html", "sarif": "sarif"}
# Its name in an output folder. Text is not saved, since it depends on the terminal.
FILES = {"json": "report.json", "markdown": "report.md", "html": "report.html", "sarif": "report.sarif"}


def pieces(document: Document, format: str) -> Iterable[bytes]:
    """Return the document as pieces of UTF-8, in any format that has a file."""
    rendered = importlib.import_module(f"triage.report.{FORMATS[format]}").render(document)
    return [rendered.encode("utf-8", "replace")] if isinstance(rendered, str) else rendered


def render(
    document: Document,
    format: str,
    stream: TextIO,
    show_all: bool = False,
    show_diff: str | None = None,
    project: Path | None = Path(),
) -> None:
    """Write the document to a stream. The last three arguments are those of the text format."""
    if format == "text":
        from triage.report import terminal

        terminal.render(document, stream, show_all, show_diff, project)
    elif binary := getattr(stream, "buffer", None):
        # These formats are UTF-8 whatever the locale is.
        stream.flush()
        binary.writelines(pieces(document, format))
    else:
        stream.writelines(piece.decode() for piece in pieces(document, format))
    stream.flush()
