"""An attachment, made with the tools that are installed."""

from collections.abc import Callable

from triage.attach.assembly import Attachment, assemble
from triage.attach.request import Request
from triage.jobs.programs import programs


def attach(request: Request, say: Callable[[str], None] = lambda _: None) -> Attachment:
    """Writes the zip and the text beside it. `say` gets a line of progress at each slow step."""
    return assemble(request, programs, say)
