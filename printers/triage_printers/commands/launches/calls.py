"""The HIP calls that launch a kernel, and where each has its grid, block and arguments."""

from __future__ import annotations

import struct
from typing import Callable, NamedTuple

from triage_printers.memory import Memory

# Returns a call's 64-bit argument words by index. A dim3 takes two.
Words = Callable[[int], int]

LOW_HALF = 0xFFFFFFFF
# In `extra`, each of these is followed by its value.
EXTRA_BUFFER, EXTRA_SIZE = 1, 2
# hipLaunchConfig_t and HIP_LAUNCH_CONFIG, as far as they agree: grid, block, LDS and stream.
CONFIG = struct.Struct("<6II4xQ")


class Launch(NamedTuple):
    """What a program asks the runtime to launch. `grid` counts blocks."""

    kernel: int  # the kernel's address on the host, or a hipFunction_t
    grid: tuple[int, ...]
    block: tuple[int, ...]
    dynamic_lds: int
    stream: int
    pointers: int  # the address of an array with a pointer to each argument, or 0
    buffer: int = 0  # or else, the address of the arguments as the kernel will see them


def _by_address(word: Words, memory: Memory) -> Launch:
    grid, block = ((word(at) & LOW_HALF, word(at) >> 32, word(at + 1) & LOW_HALF) for at in (1, 3))
    return Launch(word(0), grid, block, word(6) & LOW_HALF, word(7), word(5))


def _cooperative_by_function(word: Words, memory: Memory) -> Launch:
    sizes = tuple(word(at) & LOW_HALF for at in range(1, 8))
    return Launch(word(0), sizes[:3], sizes[3:6], sizes[6], word(8), word(9))


def _by_function(word: Words, memory: Memory) -> Launch:
    return _with_extra(_cooperative_by_function(word, memory), word(10), memory)


def _by_work_items(word: Words, memory: Memory) -> Launch:
    """These calls count the grid in threads."""
    launch = _by_function(word, memory)
    blocks = tuple(-(-threads // max(size, 1)) for threads, size in zip(launch.grid, launch.block))
    return launch._replace(grid=blocks)


def _by_config(word: Words, memory: Memory) -> Launch:
    *sizes, lds, stream = CONFIG.unpack(memory.read(word(0), CONFIG.size))
    return Launch(word(1), tuple(sizes[:3]), tuple(sizes[3:]), lds, stream, word(2))


def _by_config_and_function(word: Words, memory: Memory) -> Launch:
    return _with_extra(_by_config(word, memory), word(3), memory)


def _with_extra(launch: Launch, extra: int, memory: Memory) -> Launch:
    if launch.pointers or not extra:
        return launch
    at = extra + 16 if memory.word(extra) == EXTRA_SIZE else extra
    return launch._replace(buffer=memory.word(at + 8)) if memory.word(at) == EXTRA_BUFFER else launch


# A name that ends in `_spt` is the variant in which each thread has its own default stream.
LAUNCH_CALLS: dict[str, Callable[[Words, Memory], Launch]] = {
    "hipLaunchKernel": _by_address,
    "hipLaunchKernel_spt": _by_address,
    "hipExtLaunchKernel": _by_address,
    "hipLaunchCooperativeKernel": _by_address,
    "hipLaunchCooperativeKernel_spt": _by_address,
    "hipLaunchKernelExC": _by_config,
    "hipModuleLaunchKernel": _by_function,
    "hipModuleLaunchCooperativeKernel": _cooperative_by_function,
    "hipExtModuleLaunchKernel": _by_work_items,
    "hipHccModuleLaunchKernel": _by_work_items,
    "hipDrvLaunchKernelEx": _by_config_and_function,
}
