"""A document in the format that was asked for. A renderer is imported only when it is used."""

import importlib
from collections.abc import Iterable
from typing import TextIO

from triage.model.document import Document
from triage.report import json_text

FORMATS = ("text", "json", "markdown", "html", "sarif")


def pieces(document: Document, format: str) -> Iterable[bytes]:
    """The UTF-8 of any format but text, which depends on the terminal."""
    if format == "json":
        return json_text.pieces(document)
    text: str = importlib.import_module(f"triage.report.{format}").render(document)
    return [text.encode("utf-8", "replace")]


def render(document: Document, format: str, stream: TextIO) -> None:
    if format == "text":
        from triage.report import terminal

        terminal.render(document, stream)
    elif binary := getattr(stream, "buffer", None):
        # These formats are UTF-8 whatever the locale is.
        stream.flush()
        binary.writelines(pieces(document, format))
    else:
        stream.writelines(piece.decode() for piece in pieces(document, format))
    stream.flush()
