"""The limits of NVIDIA's GPUs, from the CUDA programming guide's table of compute capabilities."""

import re
from typing import NamedTuple

from triage.model.kernel import LaunchProblem

LARGEST_BLOCK = 1024
# Each quarter of an SM has a register file of its own, from which a thread gets multiples of eight.
QUARTERS, REGISTERS_OF_A_QUARTER, REGISTER_GRANULE, WARP_SIZE = 4, 16384, 8, 32


class Capability(NamedTuple):
    """What one compute capability allows."""

    warps: int  # on an SM
    shared_kib: int  # for a block


CAPABILITIES = {
    **dict.fromkeys((70, 72), Capability(64, 96)),
    75: Capability(32, 64),
    80: Capability(64, 163),
    **dict.fromkeys((86, 89, 120, 121), Capability(48, 99)),
    87: Capability(48, 163),
    **dict.fromkeys((90, 100, 103), Capability(64, 227)),
    110: Capability(48, 227),
}
# sm_90, sm_90a
TARGET = re.compile(r"sm_(\d+)")


def _capability(target: str | None) -> Capability | None:
    match = TARGET.match(target or "")
    return CAPABILITIES.get(int(match[1])) if match else None


def warps_by_registers(target: str | None, registers: int | None) -> int | None:
    """Return the warps that an SM's registers can hold. The size of a launch's blocks can only lower that."""
    capability = _capability(target)
    if capability is None or not registers:
        return None
    allocated = -(-registers // REGISTER_GRANULE) * REGISTER_GRANULE * WARP_SIZE
    return min(QUARTERS * (REGISTERS_OF_A_QUARTER // allocated), capability.warps)


def launch_problem(target: str, registers: int, shared: int, threads: int) -> LaunchProblem | None:
    """Return the limit that a launch exceeds, or None if it exceeds none that is known."""
    capability = _capability(target)
    if capability and shared > capability.shared_kib << 10:
        return LaunchProblem("lds", shared, capability.shared_kib << 10)
    if threads > LARGEST_BLOCK:
        return LaunchProblem("workgroup", threads, LARGEST_BLOCK)
    warps_of_a_quarter = max(-(-threads // (WARP_SIZE * QUARTERS)), 1)
    most = REGISTERS_OF_A_QUARTER // (warps_of_a_quarter * WARP_SIZE) // REGISTER_GRANULE * REGISTER_GRANULE
    return LaunchProblem("vgpr", registers, most) if registers > most else None
