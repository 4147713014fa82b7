"""Waves per SIMD on AMD GPUs, as LLVM's back end counts them, and what limits that number."""

import re
from functools import cache, lru_cache

import msgspec
from msgspec import Struct

from triage.containers.targets import processor_of
from triage.model.kernel import Resources


class Processor(Struct, frozen=True):
    waves: int  # the most that a SIMD holds
    vgprs: int  # per lane of a 64-wide wave; a 32-wide wave has twice as many
    vgpr_granule: int
    lds: int = 64 << 10  # per compute unit
    lds_granule: int = 512  # a workgroup's LDS is rounded up to a multiple of this
    sgprs: int = 0  # per SIMD; 0 where every wave has its own fixed set
    sgpr_granule: int = 16
    paired: bool = False  # RDNA: two compute units of two SIMDs can work as one (WGP mode)


# The first pattern that matches the whole processor name applies.
PROCESSORS = {
    r"gfx6\d\d": Processor(10, 256, 4, lds_granule=256, sgprs=512, sgpr_granule=8),
    r"gfx7\d\d": Processor(10, 256, 4, sgprs=512, sgpr_granule=8),
    r"gfx950": Processor(8, 512, 8, lds=160 << 10, lds_granule=1280, sgprs=800),
    r"gfx90a|gfx94\d|gfx9-4-generic": Processor(8, 512, 8, sgprs=800),
    r"gfx8\d\d|gfx90[0-9c]|gfx9-generic": Processor(10, 256, 4, sgprs=800),
    r"gfx101\d|gfx10-1-generic": Processor(20, 512, 4, paired=True),
    r"gfx110[01]|gfx1151|gfx120[01]|gfx12-generic": Processor(16, 768, 12, paired=True),
    r"gfx103\d|gfx110[23]|gfx115[0234]|gfx117[012]|gfx(10-3|11|11-7)-generic": Processor(
        16, 512, 8, paired=True
    ),
    r"gfx1250(-strict)?|gfx1251|gfx12-5-generic": Processor(16, 512, 8, lds=320 << 10, lds_granule=2048),
    r"gfx1310|gfx13-generic": Processor(16, 768, 12, lds=96 << 10, lds_granule=1024, paired=True),
}
TRAP_HANDLER_SGPRS = 16  # which the HSA runtime adds to every wave
BARRIERS = 16  # per compute unit; a workgroup of more than one wave takes one


@cache
def _processor(target: str) -> Processor | None:
    name = processor_of(target)
    return next((row for pattern, row in PROCESSORS.items() if re.fullmatch(pattern, name)), None)


def _ceiling(dividend: int, divisor: int) -> int:
    return -(-dividend // divisor)


@lru_cache(maxsize=1 << 12)
def _group_limit(
    target: str, lds: int, workgroup_size: int, wave_size: int, cu_mode: bool
) -> tuple[int, str]:
    row = _processor(target)
    assert row
    units = 2 if row.paired and not cu_mode else 1
    simds = 2 * units if row.paired else 4
    group_waves = _ceiling(workgroup_size, wave_size)
    groups = row.waves * simds // group_waves
    if group_waves > 1:
        groups = min(groups, BARRIERS * units)
    limits = {"hardware": row.waves, "workgroup": _ceiling(groups * group_waves, simds)}
    if lds:
        allocated = _ceiling(lds, row.lds_granule) * row.lds_granule
        limits["lds"] = _ceiling(row.lds * units // allocated * group_waves, simds)
    limit = min(limits, key=limits.__getitem__)
    return limits[limit], limit


@lru_cache(maxsize=1 << 12)
def rounded_sgprs(target: str, sgpr: int) -> int:
    """Return the SGPRs that a wave is given when it needs this many, or 0 where that limits nothing."""
    row = _processor(target)
    return _ceiling(max(sgpr, 1), row.sgpr_granule) * row.sgpr_granule if row and row.sgprs else 0


def occupancy(
    target: str, vgpr: int, sgpr: int, lds: int, workgroup_size: int, wave_size: int, cu_mode: bool
) -> tuple[int | None, str | None]:
    """`vgpr` includes AGPRs where they share a register file, as in the metadata."""
    row = _processor(target)
    if row is None or wave_size not in (32, 64) or workgroup_size < 1 or lds < 0:
        return None, None
    # Among equal limits the first is named, so a limit is named only if lifting it could help.
    waves, limit = _group_limit(target, lds, workgroup_size, wave_size, cu_mode)
    granule = row.vgpr_granule * 64 // wave_size
    if vgpr > 0 and (fit := row.vgprs // row.vgpr_granule // _ceiling(vgpr, granule)) < waves:
        waves, limit = fit, "vgpr"
    if row.sgprs and (fit := row.sgprs // (rounded_sgprs(target, sgpr) + TRAP_HANDLER_SGPRS)) < waves:
        waves, limit = fit, "sgpr"
    return waves or 1, limit


def with_occupancy(
    resources: Resources,
    target: str | None,
    workgroup_size: int | None,
    wave_size: int = 64,
    cu_mode: bool = False,
) -> Resources:
    vgpr, sgpr, lds = resources.vgpr, resources.sgpr, resources.lds
    if target is None or workgroup_size is None or vgpr is None or sgpr is None or lds is None:
        return resources
    waves, limit = occupancy(target, vgpr, sgpr, lds, workgroup_size, wave_size, cu_mode)
    return msgspec.structs.replace(resources, occupancy=waves, occupancy_limit=limit)
