"""Keeps the input of a compile at which a build stopped, in the cache, which only its user can read."""

import msgspec

from triage.jobs.reduce.installed import CannotRun
from triage.model.reproducer import FailedCompile, Standalone
from triage.redaction.documents import redacted
from triage.redaction.process import redactor
from triage_bisect.api.builds import Cache, cache_folder


def keep_input(cache: Cache, standalone: Standalone) -> str:
    """Save the input, and return its path inside the cache's folder."""
    path = cache.new_report_folder() / "failed-compile.json"
    # The run that reads it may not know the secrets that this build was given.
    path.write_bytes(msgspec.json.encode(redacted(redactor(), standalone)))
    return str(path.relative_to(cache.folder))


def input_of(failed: FailedCompile) -> Standalone:
    """Return the input of a report's failed compile, or raise CannotRun."""
    if not failed.cached_input:
        raise CannotRun("no single file failed in that way")
    try:
        return msgspec.json.decode((cache_folder() / failed.cached_input).read_bytes(), type=Standalone)
    except (OSError, msgspec.DecodeError):
        raise CannotRun(
            "the compile's input is kept only in the cache of the machine that built it, and this cache "
            "does not have it; run `triage compare` again here"
        ) from None
