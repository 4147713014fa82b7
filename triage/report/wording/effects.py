"""Words what a change did to a kernel: its signals, its occupancy and its measured times."""

from collections.abc import Sequence

from triage.model.comparison import Comparison, KernelRow
from triage.model.effect import ProfileSummary, Signal
from triage.model.kernel import Resources
from triage.text.counting import count, some

LIMIT_NAMES = {"vgpr": "VGPRs", "sgpr": "SGPRs", "lds": "LDS", "workgroup": "workgroup size"}
UNITS = {"vgpr": "VGPR", "sgpr": "SGPR", "lds": "byte"}
TIME_UNITS = ((1e9, "s"), (1e6, "ms"), (1e3, "us"), (1, "ns"))


def effect_counts(comparison: Comparison) -> str:
    """Count the kernels by their effect, as in "2 worse, 1 neutral". It is empty if none is known."""
    summary = comparison.summary
    if any(row.is_regression and not row.effect for row in comparison.kernels):
        return ""  # the report was saved before there were effects
    counts = {
        "worse": summary.regressed - summary.mixed,
        "mixed": summary.mixed,
        "better": summary.improved,
        "neutral": summary.neutral,
    }
    if any(counts.values()):
        counts["not judged"] = summary.unjudged
    return ", ".join(f"{number:,} {name}" for name, number in counts.items() if number)


def limits_of(resources: Resources) -> str:
    """Name every limit that binds occupancy, as in "VGPRs and LDS". It is empty at the hardware's limit."""
    limits = resources.occupancy_limits or (resources.occupancy_limit,)
    return " and ".join(LIMIT_NAMES[limit] for limit in limits if limit in LIMIT_NAMES)


def headroom_of(resources: Resources | None) -> str:
    """Say what the next occupancy would take, or how many VGPRs are free before this one falls."""
    if resources is None or resources.vgpr is None:
        return ""
    if problem := resources.cannot_launch:
        return f"cannot launch: {LIMIT_NAMES[problem.resource]} {problem.needed:,}, limit {problem.limit:,}"
    if (room := resources.headroom) is None:
        return ""
    if room.waves is None:
        return f"{count(room.keep_vgpr - resources.vgpr, 'VGPR')} to spare"
    excess = {
        name: getattr(resources, name) - most for name in UNITS if (most := getattr(room, name)) is not None
    }
    if min(excess.values()) <= 0:
        return "limited by the registers that its descriptor reserves"
    amounts = (count(over, UNITS[name]) + " of LDS" * (name == "lds") for name, over in excess.items())
    return f"{' and '.join(amounts)} over the limit for {room.waves} waves"


def signal_numbers(signal: Signal) -> str:
    """Give what a signal measures and its two values, as in "VGPR spills 0 -> 24"."""
    old, new = ("?" if value is None else f"{value:,.0f}" for value in (signal.old, signal.new))
    return f"{signal.measure} {old} -> {new}"


def signal_summary(signal: Signal) -> str:
    """Give a signal's numbers and place, as in "VGPR spills 0 -> 24, in a loop, at gemm.hip:15"."""
    where = "most VGPRs live at" if signal.kind == "occupancy" else "at"
    facts = [
        signal_numbers(signal),
        "in a loop" if signal.in_loop and signal.kind != "loop-size" else "",
        f"{where} {signal.lines[0].file}:{signal.lines[0].line}" if signal.lines else "",
    ]
    lead = "cannot launch: " if signal.effect == "worse" else "can launch: "
    return (lead if signal.kind == "cannot-launch" else "") + ", ".join(filter(None, facts))


def signal_summaries(row: KernelRow) -> list[str]:
    """Describe each signal of a row after its direction, as in "worse: f64 instructions 0 -> 3"."""
    return [f"{signal.effect}: {signal_summary(signal)}" for signal in row.signals]


def percent(share: float) -> str:
    """Return a share of GPU time as a percentage, without rounding a small one to nothing."""
    return "<0.1%" if 0 < share < 0.001 else f"{share:.1%}"


def _duration(nanoseconds: float) -> str:
    size, unit = next((each for each in TIME_UNITS if nanoseconds >= each[0]), TIME_UNITS[-1])
    return f"{nanoseconds / size:.4g} {unit}"


def time_change(row: KernelRow) -> str:
    """Say how the measured time of a launch moved, as in "+12%", if both sides have one."""
    old, new = row.old_time, row.new_time
    return f"{new.mean_ns / old.mean_ns - 1:+.0%}" if old and old.mean_ns and new else ""


def timing(row: KernelRow) -> str:
    """Give a kernel's share of GPU time and its measured time per launch, if there is a profile."""
    if row.time_share is None:
        return ""
    facts = [f"{percent(row.time_share)} of GPU time" if row.time_share else "not in the profile"]
    if row.old_time or row.new_time:
        old, new = (_duration(time.mean_ns) if time else "?" for time in (row.old_time, row.new_time))
        facts.append(
            f"measured {old} -> {new} a launch" + (f" ({moved})" if (moved := time_change(row)) else "")
        )
    return ", ".join(facts) + (", with the other kernels of its name" if row.shares_time else "")


def profile_facts(profiles: Sequence[ProfileSummary]) -> list[tuple[str, str]]:
    """Return a labelled fact for each profile: how much of its time changed, and what it has that we lack."""
    facts = []
    for profile in profiles:
        parts = [profile.path]
        if profile.changed_share is not None:
            changed, regressed = percent(profile.changed_share), percent(profile.regressed_share or 0)
            parts.append(f"{changed} of GPU time is in kernels that changed, {regressed} in regressions")
        if profile.unmatched:
            names = some([name[:40] for name in profile.unmatched_names[:2]], 2)
            parts.append(
                f"{profile.unmatched:,} of its {count(profile.matched + profile.unmatched, 'kernel')} "
                f"({percent(profile.unmatched_share)} of the time) matched nothing, such as {names}"
            )
        facts.append((f"{profile.side} profile" if profile.side else "profile", "; ".join(parts)))
    return facts
