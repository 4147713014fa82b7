"""The rules about what a kernel is allotted: launch limits, occupancy, spills and scratch memory."""

from collections.abc import Iterator, Sequence

from triage.compare.signals.evidence import Loss, Version, rose
from triage.isa.instruction import Instruction
from triage.isa.program import weight_of
from triage.kernels.nvidia_limits import warps_by_registers

LAUNCH_MEASURES = {"lds": "bytes of LDS", "vgpr": "VGPRs", "workgroup": "threads in a workgroup"}
# An SGPR is spilled into a lane of a VGPR, which is so cheap that a few do not matter.
FEWEST_SGPR_SPILLS = 4


def cannot_launch(first: Version, second: Version) -> Iterator[Loss]:
    """Find a kernel that asks for more than its target has."""
    if (problem := second.resources.cannot_launch) and not first.resources.cannot_launch:
        measure = LAUNCH_MEASURES[problem.resource]
        need = f"{problem.needed:,} {measure}, where {second.target} allows {problem.limit:,}"
        yield Loss(
            "cannot-launch",
            measure,
            getattr(first.resources, problem.resource, None),
            problem.needed,
            10_000,
            f"The kernel cannot be launched: it needs {need}.",
            f"The kernel can now be launched; it needed {need}.",
        )


def occupancy(first: Version, second: Version) -> Iterator[Loss]:
    """Find a kernel of which fewer waves fit on the GPU at once."""
    before, after, measure = first.resources.occupancy, second.resources.occupancy, "occupancy"
    if before is None and after is None and first.target == second.target:
        before, after = (warps_by_registers(side.target, side.resources.vgpr) for side in (first, second))
        measure = "warps per SM that the registers allow"
    # Two targets can differ in their greatest number of waves, and a kernel that reaches it lacks nothing.
    if before and after and after < before and "hardware" not in second.resources.occupancy_limits:
        yield Loss(
            "occupancy",
            measure,
            before,
            after,
            400 * (1 - after / before),
            "Fewer waves run at once, so there are fewer to hide the latency of memory.",
            "More waves run at once, so there are more to hide the latency of memory.",
            _at_peak_pressure(second),
        )


def _at_peak_pressure(version: Version) -> Sequence[Instruction]:
    """Return the instructions at which most VGPRs are live, if VGPRs are the limit and lines are known."""
    program = version.program
    if not (program and program.is_amdgpu and "vgpr" in version.resources.occupancy_limits):
        return ()
    body = program.functions[0]
    if not any(each.location for each in body.instructions):
        return ()
    live = body.live_vgprs()
    peak = max(live)
    return [each for each, count in zip(body.instructions, live, strict=True) if count == peak]


def spills(first: Version, second: Version) -> Iterator[Loss]:
    """Find registers that the compiler had to put aside."""
    before, after = first.resources.vgpr_spills, second.resources.vgpr_spills
    if before is not None and after is not None and rose(before, after, by=0.05):
        yield Loss(
            "spills",
            "VGPR spills",
            before,
            after,
            100 + 150 * (1 - before / after),
            "The compiler ran out of VGPRs, so more values are put aside and fetched back.",
            "Fewer values are put aside for want of VGPRs.",
            _scratch_accesses(second),
        )
    before, after = first.resources.sgpr_spills, second.resources.sgpr_spills
    if before is not None and after is not None and rose(before + FEWEST_SGPR_SPILLS - 1, after, by=0.25):
        yield Loss(
            "spills",
            "SGPR spills",
            before,
            after,
            15,
            "The compiler ran out of SGPRs, so more values are kept in the lanes of a VGPR.",
            "Fewer values are kept in the lanes of a VGPR for want of SGPRs.",
            is_minor=True,
        )


def scratch(first: Version, second: Version) -> Iterator[Loss]:
    """Find more traffic to scratch memory, or else much more of that memory."""
    before, after = _scratch_accesses(first), _scratch_accesses(second)
    if first.program and second.program:
        traffic = weight_of(before), weight_of(after)
        # Unrolling multiplies the accesses of a loop with the rest of it, so their share must rise too.
        totals = (max(weight_of(program.instructions), 1) for program in (first.program, second.program))
        shares = [part / total for part, total in zip(traffic, totals, strict=True)]
        if rose(*traffic, by=0.1) and rose(shares[0], shares[1], by=0.1):
            measure = "scratch instructions"
            if len(after) <= len(before):
                measure = "scratch instructions in the innermost loops"
                deepest = max(each.depth for each in after)
                before, after = ([each for each in side if each.depth >= deepest] for side in (before, after))
            yield Loss(
                "scratch",
                measure,
                len(before),
                len(after),
                60 + 150 * (1 - traffic[0] / traffic[1]),
                "More accesses go to scratch memory, which is as slow as global memory.",
                "Fewer accesses go to scratch memory, which is as slow as global memory.",
                after,
            )
            return
        if rose(traffic[1], traffic[0], by=0.1):
            return  # less traffic outweighs a larger allocation
    old_bytes, new_bytes = first.resources.scratch, second.resources.scratch
    if old_bytes is not None and new_bytes is not None and rose(old_bytes, new_bytes, by=0.25):
        yield Loss(
            "scratch",
            "bytes of scratch",
            old_bytes,
            new_bytes,
            20 if second.program else 150 * (1 - old_bytes / new_bytes),
            "Each thread keeps more in scratch memory, which is as slow as global memory.",
            "Each thread keeps less in scratch memory, which is as slow as global memory.",
            after,
        )


def _scratch_accesses(version: Version) -> list[Instruction]:
    return version.program.select(lambda each: each.operation.space == "scratch") if version.program else []
