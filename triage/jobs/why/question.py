"""The effect that is to be explained, as a test that any other version of the kernel can be put to."""

from collections.abc import Callable
from functools import cache

from msgspec import Struct, structs

from triage.compare.condition import Condition
from triage.compare.effects import judged_row
from triage.compare.equality import same_code
from triage.model.comparison import KernelRow
from triage.model.effect import Signal
from triage.model.kernel import Kernel, Part, Stage
from triage.report.wording.effects import signal_numbers


class Verdict(Struct, frozen=True):
    """How one version of a kernel stands to the old one."""

    kernel: Kernel
    has_effect: bool | None  # None if that cannot be told
    is_cured: bool  # nothing is left of the effect
    has_other_harm: bool  # it is worse in a way in which the new side is not
    is_old_code: bool
    is_like_new: bool  # it has the signals and the resources of the new side


class Question:
    """Asks whether a version of a kernel shows what the new side shows.

    That is the condition of --when. Without one it is the weightiest signal, worse ones first, and for a
    kernel with no signal it is the new code itself.
    """

    def __init__(self, old: Kernel, new: Kernel, condition: Condition | None) -> None:
        self._old, self._new, self._condition = old, new, condition
        self._old_parts: Callable[[int], list[Part]] = cache(lambda index: old.stages[index].parts())
        self.row = judged_row(old, new, self._parts)
        signals = sorted(self.row.signals, key=lambda signal: signal.effect != "worse")
        self._signal = signals[0] if signals and condition is None else None
        self.wants_old_code = condition is None and self._signal is None  # nothing less is a cure
        effect = signal_numbers(self._signal) if self._signal else "the code changed"
        self.text = condition.text if condition else effect

    def verdict(self, kernel: Kernel) -> Verdict:
        """Judge a version of the kernel against the old one."""
        row = judged_row(self._old, kernel, self._parts)
        is_old_code = row.status == "unchanged"
        if self._condition:
            has_effect = self._condition.holds(self._condition.values_of(row))
            is_cured = has_effect is False
        elif wanted := self._signal:
            alike = [each for each in row.signals if (each.kind, each.effect) == (wanted.kind, wanted.effect)]
            has_effect = any(_is_most_of(each, wanted) for each in alike)
            is_cured = not alike
        else:
            has_effect, is_cured = same_code(self._new, kernel), is_old_code
        return Verdict(
            kernel,
            has_effect,
            is_cured,
            not _harms(row) <= _harms(self.row),
            is_old_code,
            _figures(row) == _figures(self.row),
        )

    def _parts(self, stage: Stage) -> list[Part]:
        index = next((index for index, own in enumerate(self._old.stages) if own is stage), None)
        return stage.parts() if index is None else self._old_parts(index)


def _figures(row: KernelRow) -> tuple[object, ...]:
    """SGPRs and the size of the code and its loops are left out, since nearly any edit moves them."""
    resources = row.new and structs.replace(row.new, code_bytes=None, sgpr=None)
    return resources, {(each.measure, each.new) for each in row.signals if each.kind != "loop-size"}


def _harms(row: KernelRow) -> set[str]:
    return {signal.kind for signal in row.signals if signal.effect == "worse"}


def _is_most_of(signal: Signal, whole: Signal) -> bool:
    """Return whether a signal is more than half the size of another. Two spills do not explain a hundred."""
    if signal.measure != whole.measure:
        return False
    if signal.old is None or signal.new is None or whole.old is None or whole.new is None:
        return True
    return 2 * abs(signal.new - signal.old) > abs(whole.new - whole.old)
