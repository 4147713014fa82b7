"""The requests of ptrace(2) that tracing needs. Their numbers are the same on every processor."""

import ctypes
import os

CONT, DETACH = 7, 17
GETEVENTMSG, GETSIGINFO, GETREGSET, SEIZE, INTERRUPT, LISTEN = 0x4201, 0x4202, 0x4204, 0x4206, 0x4207, 0x4208
# PTRACE_O_TRACEFORK, TRACEVFORK, TRACECLONE, TRACEEXEC and TRACEEXIT
FOLLOW_EVERYTHING = 0x2 | 0x4 | 0x8 | 0x10 | 0x40
EVENT_EXEC, EVENT_EXIT, EVENT_STOP = 4, 6, 128
WAIT_FOR_ALL = 0x40000000  # __WALL: waitpid also reports threads
SIGINFO_BYTES, MOST_REGISTER_BYTES = 128, 4096

_libc = ctypes.CDLL(None, use_errno=True)
_libc.ptrace.argtypes = [ctypes.c_long] * 4
_libc.ptrace.restype = ctypes.c_long


def request(kind: int, thread: int, address: int = 0, data: int = 0) -> None:
    """Make one ptrace request, and raise OSError if it fails."""
    if _libc.ptrace(kind, thread, address, data) == -1:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def signal_info(thread: int) -> bytes:
    """Return the siginfo_t of the signal for which the thread has stopped."""
    buffer = ctypes.create_string_buffer(SIGINFO_BYTES)
    request(GETSIGINFO, thread, 0, ctypes.addressof(buffer))
    return buffer.raw


def exit_status(thread: int) -> int:
    """Return the wait status with which a thread that has stopped at EVENT_EXIT is about to end."""
    status = ctypes.c_ulong()
    request(GETEVENTMSG, thread, 0, ctypes.addressof(status))
    return status.value


def registers(thread: int, note_type: int) -> bytes:
    """Return one set of a stopped thread's registers, laid out as in the core file's note of that type."""
    buffer = ctypes.create_string_buffer(MOST_REGISTER_BYTES)
    iovec = (ctypes.c_size_t * 2)(ctypes.addressof(buffer), MOST_REGISTER_BYTES)
    request(GETREGSET, thread, note_type, ctypes.addressof(iovec))
    return buffer.raw[: iovec[1]]
