"""Waves per SIMD on AMD GPUs, as LLVM's back end counts them, and what limits that number."""

import re
from functools import cache, lru_cache
from typing import NamedTuple

import msgspec
from msgspec import Struct

from triage.containers.targets import processor_of
from triage.kernels.nvidia_limits import launch_problem
from triage.model.kernel import Headroom, LaunchProblem, Resources


class Processor(Struct, frozen=True):
    """The registers and the LDS of one family of GPUs."""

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
LARGEST_WORKGROUP = 1024  # in work-items
BARRIERS = 16  # per compute unit; a workgroup of more than one wave takes one


@cache
def _processor(target: str) -> Processor | None:
    """Return the limits of a target such as "gfx90a:xnack-", or None if its processor is not known."""
    name = processor_of(target)
    return next((row for pattern, row in PROCESSORS.items() if re.fullmatch(pattern, name)), None)


def _ceiling(dividend: int, divisor: int) -> int:
    """Divide, and round up."""
    return -(-dividend // divisor)


@lru_cache(maxsize=1 << 12)
def rounded_sgprs(target: str, sgpr: int) -> int:
    """Return the SGPRs that a wave is given when it needs this many, or 0 where that limits nothing."""
    row = _processor(target)
    return _ceiling(max(sgpr, 1), row.sgpr_granule) * row.sgpr_granule if row and row.sgprs else 0


class Occupancy(NamedTuple):
    """The fields of `Resources` that follow from the others."""

    occupancy: int | None = None
    occupancy_limit: str | None = None
    occupancy_limits: tuple[str, ...] = ()
    headroom: Headroom | None = None
    cannot_launch: LaunchProblem | None = None


class _Placement:
    """How the workgroups of one kernel fit on a compute unit, or on a pair of them that works as one."""

    def __init__(self, row: Processor, workgroup_size: int, wave_size: int, cu_mode: bool) -> None:
        self.row = row
        self._units = 2 if row.paired and not cu_mode else 1
        self._simds = 2 * self._units if row.paired else 4
        self._group_waves = _ceiling(workgroup_size, wave_size)
        self.vgpr_granule = row.vgpr_granule * 64 // wave_size
        self.waves_of_one_group = _ceiling(self._group_waves, self._simds)
        groups = row.waves * self._simds // self._group_waves
        if self._group_waves > 1:
            groups = min(groups, BARRIERS * self._units)
        self._waves_by_workgroup = _ceiling(groups * self._group_waves, self._simds)

    def limits(self, vgpr: int, sgpr: int, lds: int) -> dict[str, int]:
        """Return the waves per SIMD that each limit allows."""
        row = self.row
        limits = {"hardware": row.waves, "workgroup": self._waves_by_workgroup}
        if lds:
            groups = row.lds * self._units // (_ceiling(lds, row.lds_granule) * row.lds_granule)
            limits["lds"] = _ceiling(groups * self._group_waves, self._simds)
        if vgpr > 0:
            limits["vgpr"] = row.vgprs // row.vgpr_granule // _ceiling(vgpr, self.vgpr_granule)
        if row.sgprs:
            allocated = _ceiling(max(sgpr, 1), row.sgpr_granule) * row.sgpr_granule
            limits["sgpr"] = row.sgprs // (allocated + TRAP_HANDLER_SGPRS)
        return limits

    def most(self, resource: str, waves: int) -> int:
        """Return the most of a resource with which this many waves fit on a SIMD."""
        row = self.row
        if resource == "vgpr":
            return row.vgprs // row.vgpr_granule // waves * self.vgpr_granule
        if resource == "sgpr":
            return (row.sgprs // waves - TRAP_HANDLER_SGPRS) // row.sgpr_granule * row.sgpr_granule
        groups = (waves - 1) * self._simds // self._group_waves + 1
        return min(row.lds * self._units // groups // row.lds_granule * row.lds_granule, row.lds)


_placement = cache(_Placement)


def occupancy(
    target: str,
    vgpr: int,
    sgpr: int,
    lds: int,
    workgroup_size: int,
    wave_size: int,
    cu_mode: bool,
    reserved: tuple[int, int] = (0, 0),
) -> Occupancy:
    """Return a kernel's occupancy. `vgpr` includes AGPRs where they share a register file.

    `reserved` has the VGPRs and SGPRs that its descriptor asks for, which can be more than its code uses.
    """
    row = _processor(target)
    if row is None or wave_size not in (32, 64) or workgroup_size < 1 or lds < 0:
        return Occupancy()
    if lds > row.lds:
        return Occupancy(0, "lds", ("lds",), None, LaunchProblem("lds", lds, row.lds))
    if workgroup_size > LARGEST_WORKGROUP:
        problem = LaunchProblem("workgroup", workgroup_size, LARGEST_WORKGROUP)
        return Occupancy(0, "workgroup", ("workgroup",), None, problem)
    placement = _placement(row, workgroup_size, wave_size, cu_mode)
    return _fit(placement, vgpr, sgpr, _ceiling(lds, row.lds_granule) * row.lds_granule, reserved)


@lru_cache(maxsize=1 << 14)  # a library has each kernel for several processors of one family
def _fit(placement: _Placement, vgpr: int, sgpr: int, lds: int, reserved: tuple[int, int]) -> Occupancy:
    row = placement.row
    used = {"vgpr": max(vgpr, reserved[0]), "sgpr": max(sgpr, reserved[1]), "lds": lds}
    limits = placement.limits(**used)
    waves = max(min(limits.values()), 1)
    if limits.get("lds") == waves < row.waves:
        # Where LDS holds occupancy down, LLVM reserves just enough registers to match. They would go with it.
        is_padding = used["vgpr"] <= placement.most("vgpr", waves + 1) + placement.vgpr_granule
        used |= {"vgpr": vgpr if is_padding else used["vgpr"], "sgpr": sgpr}
        limits = placement.limits(**used)
    # At the hardware's own limit nothing else binds, since using less of it would not help.
    binding = ("hardware",) if waves == row.waves else tuple(name for name in limits if limits[name] <= waves)
    headroom = Headroom(placement.most("vgpr", waves))
    if used.keys() >= set(binding):
        budget = {name: placement.most(name, waves + 1) for name in binding}
        headroom = Headroom(headroom.keep_vgpr, min(placement.limits(**used | budget).values()), **budget)
    # All the waves of a workgroup must be resident together.
    most_vgprs = placement.most("vgpr", placement.waves_of_one_group)
    too_many = LaunchProblem("vgpr", used["vgpr"], most_vgprs) if used["vgpr"] > most_vgprs else None
    return Occupancy(waves, binding[0], binding, headroom, too_many)


def with_occupancy(
    resources: Resources,
    target: str | None,
    workgroup_size: int | None,
    wave_size: int = 64,
    cu_mode: bool = False,
    reserved: tuple[int, int] = (0, 0),
) -> Resources:
    """Return the resources with the occupancy that they allow, if enough of them are known."""
    vgpr, sgpr, lds = resources.vgpr, resources.sgpr, resources.lds
    if target is None or workgroup_size is None or vgpr is None or sgpr is None or lds is None:
        return resources
    found = occupancy(target, vgpr, sgpr, lds, workgroup_size, wave_size, cu_mode, reserved)
    return msgspec.structs.replace(resources, **found._asdict())


def with_launch(
    resources: Resources, target: str, workgroup_size: int, wave_size: int, cu_mode: bool
) -> Resources:
    """Return a kernel's resources once its launch is known, whose LDS `resources` already includes."""
    if target.startswith("sm_"):
        problem = launch_problem(target, resources.vgpr or 0, resources.lds or 0, workgroup_size)
        return msgspec.structs.replace(resources, cannot_launch=problem)
    # The descriptor may reserve more registers than the code uses, which only the earlier figure knows.
    reserved = (
        resources.headroom.keep_vgpr if resources.headroom and "vgpr" in resources.occupancy_limits else 0
    )
    vgpr, sgpr, lds = resources.vgpr or 0, resources.sgpr or 0, resources.lds or 0
    found = occupancy(target, vgpr, sgpr, lds, workgroup_size, wave_size, cu_mode, (reserved, 0))
    is_known = resources.vgpr is not None or found.cannot_launch
    return msgspec.structs.replace(resources, **found._asdict()) if is_known else resources
