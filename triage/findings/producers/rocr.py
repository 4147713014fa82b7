"""Reads the messages of ROCr, the HSA runtime."""

from triage.findings.parsing.form import Block, Match, form
from triage.text.regex import regex

_DETAIL = regex(
    r"GPU core ?dump|Failed to create GPU coredump|Nearby memory map:|0x[0-9a-f]+, 0x[0-9a-f]+, \w+"
)
_STATUS = regex(r"HSA_STATUS_\w+.*")


@form(
    r"(?:Memory access fault by GPU|HW Exception by GPU|Memory critical error by agent) node-\d+ \(Agent.*",
    " node-",
)
def fault(match: Match, block: Block) -> None:
    """Read a memory fault or a hardware exception.

    Memory access fault by GPU node-2 (Agent handle: 0x55e0c7a41f30) on address (nil). Reason: Unknown.
    """
    block.take_all(_DETAIL)
    block.report("runtime", "error", match[0])


@form(
    r"(?:Queue at \S+ inactivated due to async error|hsa api call failure at): ?.*",
    having=("Queue at", "hsa api"),
)
def status_follows(match: Match, block: Block) -> None:
    """Read an error whose status is on the next line.

    Queue at 0x7f3c88df0000 inactivated due to async error:
    """
    status = block.take_next(_STATUS, within=2)
    block.report("runtime", "error", f"{match[0]} {status[0]}" if status else match[0])


@form(
    r"(?:HSA Error: +|HSA exception: |Unable to open /dev/kfd ).+",
    "open /dev/kfd",
    having=("HSA ", "/dev/kfd"),
)
def hsa_error(match: Match, block: Block) -> None:
    """Read the runtime's refusal to use a GPU.

    HSA Error:  Incompatible kernel and userspace, Navi 21 disabled. Upgrade amdgpu.
    """
    block.report("runtime", "error", match[0])
