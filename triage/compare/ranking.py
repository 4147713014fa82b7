"""Decides which rows of a comparison come first."""

from triage.model.comparison import KernelRow
from triage.model.kernel import Resources

STATUS_ORDER = {"changed": 0, "added": 1, "removed": 2, "renamed": 3, "unchanged": 4}
EFFECT_ORDER = {"better": 0, None: 1, "neutral": 2}


def rank(row: KernelRow) -> tuple[float, int, int, float, int, int, int, str, str]:
    """Return the key that sorts rows by their share of a profile's time, and then the worst first."""
    is_regression, weight = row.is_regression, 0.0
    for signal in row.signals:
        # A signal in the other direction may make up for some of a loss, but that is not known.
        weight += signal.weight * (-0.5 if is_regression and signal.effect != "worse" else 1)
    status, effect = (-1, 0) if is_regression else (STATUS_ORDER[row.status], EFFECT_ORDER[row.effect])
    # Among kernels that no signal tells apart, those that grew are the likeliest to be worth a look.
    old, new = row.old or Resources(), row.new or Resources()
    shrinkage = (
        (old.vgpr or 0) - (new.vgpr or 0),
        (old.lds or 0) - (new.lds or 0),
        -abs((new.code_bytes or 0) - (old.code_bytes or 0)),
    )
    return -(row.time_share or 0), status, effect, -weight, *shrinkage, row.name, row.target or ""
