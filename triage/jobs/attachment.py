"""An attachment, made with the tools that are installed."""

from collections.abc import Callable

from triage.attach.assembly import Attachment, assemble
from triage.attach.request import Request
from triage.jobs.programs import programs
from triage.jobs.reduce.attaching import Reproducers
from triage.jobs.reduce.session import scratch_folder


def attach(request: Request, say: Callable[[str], None] = lambda _: None) -> Attachment:
    """Write the zip and the text beside it. `say` gets a line of progress at each slow step."""
    with scratch_folder() as scratch:
        return assemble(request, programs, Reproducers(scratch, request.shrink_seconds), say)
