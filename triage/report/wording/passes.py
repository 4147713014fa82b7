"""Puts a kernel's first diverging pass into words."""

from triage.model.comparison import StageDiff
from triage.model.passes import FirstPass


def describe(found: FirstPass) -> str:
    """Say where the sides diverge, as in "first differs after loop-unroll (llvm)", with any caveats."""
    if found.is_input:
        what = "the module differs" if found.whole_module else "differs"
        return f"{what} from the first dump on, so no pass is to blame" + _bracketed(found.caveat)
    subject = "instructions first differ" if found.flags_differ_before else "first differs"
    text = f"{'the module ' * found.whole_module}{subject} after {found.name}" + _bracketed(
        found.stage,
        found.side and f"only in the {found.side} log",
        found.old_name and f"the old side runs {found.old_name} there",
        "flags or attributes differ earlier" if found.flags_differ_before else None,
        found.caveat,
    )
    if found.reshaped_by:
        text += f", and in more than their order and operands after {found.reshaped_by}"
    return text


def _bracketed(*notes: str | None) -> str:
    return f" ({', '.join(filter(None, notes))})" if any(notes) else ""


def as_stage(found: FirstPass) -> StageDiff:
    """Return the pass's diff in the form that the renderers show a stage's in."""
    return StageDiff(
        name=found.name if found.is_input else f"after {found.name}", differs=True, diff=found.diff
    )
