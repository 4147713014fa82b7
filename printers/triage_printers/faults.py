"""Finds the address at which a program faulted, in the kernel's record of a signal."""

from __future__ import annotations

import signal
import struct

from triage_printers import elf

FAULTS = (signal.SIGSEGV, signal.SIGBUS, signal.SIGILL, signal.SIGFPE)
SI_KERNEL = 128
NT_PRSTATUS, NT_SIGINFO = 1, 0x53494749
PRSTATUS = struct.Struct("<32xi")  # the thread's id
SIGINFO = struct.Struct("<i4xi4xQ")  # si_signo, si_code, si_addr


def fault_address(number: int, code: int, address: int) -> int | None:
    """Return the `si_addr` of a siginfo_t with this `si_signo` and `si_code`, if it is an address.

    A signal that a process sent has the sender's id there. SI_KERNEL, as for a non-canonical pointer, has 0.
    """
    return address if number in FAULTS and 0 < code < SI_KERNEL else None


def fault_address_in_core(path: str, thread: int) -> int | None:
    """Return the address at which the thread with this system id faulted, from the notes of a core file."""
    current = None
    try:
        with elf.opened(path) as core:
            for kind, data in core.notes():
                if kind == NT_PRSTATUS:  # It starts the notes of each thread.
                    (current,) = PRSTATUS.unpack_from(data)
                elif kind == NT_SIGINFO and current == thread:
                    return fault_address(*SIGINFO.unpack_from(data))
    except (OSError, elf.BadElf, struct.error):
        pass
    return None
