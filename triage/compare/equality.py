"""Decides whether two kernels are the same code."""

from triage.model.kernel import COUNTS, Kernel, Stage


def shared_stages(old: Kernel, new: Kernel) -> list[tuple[Stage, Stage]]:
    """Return the old and the new code at each stage that both kernels have, highest first."""
    if len(old.stages) == len(new.stages) == 1:
        return [(old.stages[0], new.stages[0])] if old.stages[0].name == new.stages[0].name else []
    by_name = {stage.name: stage for stage in old.stages}
    return [(by_name[stage.name], stage) for stage in new.stages if stage.name in by_name]


def edited_tables(old: Stage, new: Stage) -> list[str]:
    """Return the tables that the code might read and that were edited, not just added or removed."""
    before, after = old.possible_tables(), new.possible_tables()
    if not before or not after or before == after:
        return []
    edited = [name for name in before if after.get(name, before[name]) != before[name]]
    # A table can have no name, or a new one. It shows as contents that went while others came.
    old_contents, new_contents = set(before.values()), set(after.values())
    went = [name for name in before if name not in after and before[name] not in new_contents]
    came = [name for name in after if name not in before and after[name] not in old_contents]
    return edited + (went + came if went and came else [])


def differs(old: Stage, new: Stage) -> bool:
    """Return whether the code of two stages differs, or anything that it may reach."""
    if old.quick_hash() == new.quick_hash():
        return False
    return old.fingerprint() != new.fingerprint() or bool(edited_tables(old, new))


def resources_differ(old: Kernel, new: Kernel) -> bool:
    """Return whether a number that both sides know differs. Launch-time LDS is in no stage's code."""
    if old.resources == new.resources:
        return False
    pairs = ((getattr(old.resources, field), getattr(new.resources, field)) for field in COUNTS)
    return any(a != b and a is not None and b is not None for a, b in pairs)


def same_code(old: Kernel, new: Kernel) -> bool:
    """Return whether two kernels are known to be the same. The lowest stage that both have decides."""
    if old.target != new.target and None not in (old.target, new.target):
        return False
    if old.stages and new.stages and old.stages[-1].name == new.stages[-1].name:
        a, b = old.stages[-1], new.stages[-1]
    elif stages := shared_stages(old, new):
        a, b = stages[-1]
    else:
        return False
    return (old.resources is new.resources or not resources_differ(old, new)) and not differs(a, b)
