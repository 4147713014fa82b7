"""The options of `triage attach`."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

SHRINK_SECONDS = 60


class Request(Struct, kw_only=True):
    """What the user asks to attach, and where the zip goes."""

    output: Path  # the zip; the text to paste gets the same name with .md
    report: Path | None = None  # report.json, or a folder or attachment that holds it
    logs: Sequence[Path] = ()  # files and folders; "-" is standard input
    files: Sequence[Path] = ()
    core: Path | None = None
    exe: Path | None = None
    command: Sequence[str] = ()
    pid: int | None = None  # a running process, whose stacks and those of its children are taken
    timeout: float | None = None
    rerun: bool = False  # whether a command that crashes is run again, under the debugger itself
    debugger: str | None = None
    with_locals: bool = False
    with_source: bool = True  # whether source and IR go in, as reproducers or in a report
    shrink_seconds: float = SHRINK_SECONDS
    title: str | None = None
    redact: bool = True
    secrets: Sequence[str] = ()  # more text to redact

    @property
    def text(self) -> Path:
        """The path of the text to paste."""
        return self.output.with_name(self.output.name.removesuffix(".zip") + ".md")
