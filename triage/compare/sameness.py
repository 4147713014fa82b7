"""Whether two kernels are the same code."""

from triage.model.kernel import COUNTS, Kernel, Stage


def shared_stages(old: Kernel, new: Kernel) -> list[tuple[Stage, Stage]]:
    """The stages that both have, highest first."""
    if len(old.stages) == len(new.stages) == 1:
        return [(old.stages[0], new.stages[0])] if old.stages[0].name == new.stages[0].name else []
    by_name = {stage.name: stage for stage in old.stages}
    return [(by_name[stage.name], stage) for stage in new.stages if stage.name in by_name]


def differs(old: Stage, new: Stage) -> bool:
    return old.glance() != new.glance() and old.fingerprint() != new.fingerprint()


def resources_differ(old: Kernel, new: Kernel) -> bool:
    """Only numbers that both sides know count. Launch-time LDS is in no stage's code."""
    if old.resources == new.resources:
        return False
    pairs = ((getattr(old.resources, field), getattr(new.resources, field)) for field in COUNTS)
    return any(a != b and a is not None and b is not None for a, b in pairs)


def same_code(old: Kernel, new: Kernel) -> bool:
    """The lowest stage that both have decides. With no stage in common they are not known to be the same."""
    if old.target != new.target and None not in (old.target, new.target):
        return False
    if old.stages and new.stages and old.stages[-1].name == new.stages[-1].name:
        a, b = old.stages[-1], new.stages[-1]
    elif stages := shared_stages(old, new):
        a, b = stages[-1]
    else:
        return False
    return (old.resources is new.resources or not resources_differ(old, new)) and not differs(a, b)
