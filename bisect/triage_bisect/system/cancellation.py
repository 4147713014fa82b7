"""Carries Ctrl-C, which reaches only the main thread, to the threads that build."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_request: ContextVar[threading.Event | None] = ContextVar("stop", default=None)


class Cancelled(BaseException):
    """The user stopped the job. It is no Exception, so that nothing takes it for a failed build."""


@contextmanager
def cancelled_by(request: threading.Event) -> Iterator[None]:
    """Make whatever this thread waits for raise Cancelled once the event is set."""
    token = _request.set(request)
    try:
        yield
    finally:
        _request.reset(token)


def raise_if_cancelled() -> None:
    """Raise Cancelled if this thread has been asked to stop."""
    if (request := _request.get()) and request.is_set():
        raise Cancelled
