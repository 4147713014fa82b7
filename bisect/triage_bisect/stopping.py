"""Ctrl-C reaches only the main thread. This carries it to the threads that build."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_request: ContextVar[threading.Event | None] = ContextVar("stop", default=None)


class Stopped(BaseException):
    """Like KeyboardInterrupt it is no Exception, so that nothing takes it for a failed build."""


@contextmanager
def stopped_by(request: threading.Event) -> Iterator[None]:
    """Once the event is set, whatever this thread waits for raises Stopped."""
    token = _request.set(request)
    try:
        yield
    finally:
        _request.reset(token)


def check_stop() -> None:
    if (request := _request.get()) and request.is_set():
        raise Stopped
