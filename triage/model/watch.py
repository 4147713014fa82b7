"""What `triage watch` learns from one compile. It is only printed, and never saved."""

from msgspec import Struct

from triage.model.comparison import Comparison, Inventory


class Round(Struct, kw_only=True):
    """One try: a compile of the watched source."""

    number: int
    origin_of_flags: str
    compiled: bool
    diagnostics: str
    seconds: float = 0
    kernels: Inventory | None = None
    against_last: Comparison | None = None  # the last try that compiled
    against_start: Comparison | None = None  # the first one, unless that is also the last
