"""Finds the pass after which two versions of a kernel differ for good."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from itertools import pairwise

from msgspec.structs import replace

from triage.compare.code_matching import CodeMatcher
from triage.compare.diff import lines
from triage.compare.diff.stages import Difference
from triage.kernels.canonical.caching import cached_method
from triage.model.errors import NoDetail
from triage.model.kernel import Kernel, PassHistory, PassStep, Snapshot, Stage
from triage.model.passes import INPUT, FirstPass

DIFF_LINES = 400
# Comparing the mix reads every callee, so it is done for about as many passes as follow the inlining.
MIX_STEPS = 600
Steps = Sequence[PassStep]


def first_diverging_pass(
    old: Snapshot, new: Snapshot, symbol: str, old_symbol: str | None = None
) -> FirstPass | None:
    """Return the first diverging pass of the kernel with this symbol, or None if the logs end alike.

    It raises NoDetail if a log is not whole, or does not hold exactly one such kernel.
    """
    histories = []
    for which, log, wanted in (("old", old, old_symbol or symbol), ("new", new, symbol)):
        found = [kernel.history for kernel in log.kernels if kernel.symbol == wanted and kernel.history]
        if log.gaps:
            raise NoDetail(f"the {which} side's pass log cannot be trusted: {log.gaps[0].message}")
        if len(found) != 1:
            raise NoDetail(f"the {which} side's pass log holds {len(found)} compilations of {wanted[:200]}")
        histories += found
    return first_pass_between(*histories)


def first_pass_between(old: PassHistory, new: PassHistory) -> FirstPass | None:
    """Return the pass after which two histories never agree again, or None if they end alike.

    If they never agree at all, the result `is_input`. But if only flags, attributes or metadata differ at
    first, it is the pass at which the instructions part, and `flags_differ_before`.
    """
    exact = _divergence(old.steps(), new.steps(), CodeMatcher())
    if exact and (exact.is_input or exact.whole_module):
        plain = old.steps(with_flags=False), new.steps(with_flags=False)
        found = _divergence(*plain, CodeMatcher())
        if found and not found.is_input and not found.whole_module:
            later = _divergence(plain[0][-MIX_STEPS:], plain[1][-MIX_STEPS:], _MixMatcher())
            reshaped_by = later.name if later and not later.is_input and later.name != found.name else None
            return replace(found, flags_differ_before=True, reshaped_by=reshaped_by)
    return exact


def early_end(old: Kernel, new: Kernel) -> str | None:
    """Say which side's log stops at a pass from which the other's goes on, as a truncated one would."""
    if not old.history or not new.history:
        return None
    before, after = old.history.pipeline, new.history.pipeline
    for which, kernel, own, other in (("old", old, before, after), ("new", new, after, before)):
        is_prefix = len(own) < len(other) and own == other[: len(own)]
        if is_prefix or (own[-1] != other[-1] and own[-1] in other):
            return f"{which}: {kernel.origin} ends at {own[-1]}, and the other log goes on; is it truncated?"
    return None


class _MixMatcher(CodeMatcher):
    """Takes code for the same if it has the same instructions, whatever their order and operands."""

    @cached_method
    def _mix(self, code: Stage) -> int:
        text = "\n".join(part.text for part in code.parts())
        text = code.numbered.sub("", text) if code.numbered else text
        return hash(tuple(sorted(text.replace(",", " ").split())))

    def key(self, code: Stage) -> Hashable:
        return self._mix(code)

    def same(self, old: Stage, new: Stage) -> bool:
        return self._mix(old) == self._mix(new)


def _last_agreement(old: Steps, new: Steps, matcher: CodeMatcher) -> tuple[int, int] | None:
    """Return the indices of the last steps of two runs after which the code is the same."""
    # Most steps share their code with the one before, and only the last that has it matters.
    olds, news = ({step.code: index for index, step in enumerate(steps)} for steps in (old, new))
    by_key: dict[Hashable, list[Stage]] = defaultdict(list)
    for code in sorted(olds, key=olds.__getitem__, reverse=True):
        by_key[matcher.key(code)].append(code)
    keys = {code: matcher.key(code) for code in news}
    for code in sorted(news, key=news.__getitem__, reverse=True):
        for candidate in by_key.get(keys[code], ()):
            if matcher.same(candidate, code):
                return olds[candidate], news[code]
    return None


def _divergence(old: Steps, new: Steps, matcher: CodeMatcher) -> FirstPass | None:
    """Search from the end for the last point at which the code of both sides is the same."""
    if matcher.same(old[-1].code, new[-1].code):
        return None
    old_keys, new_keys = ([(step.name, step.unit) for step in steps] for steps in (old, new))
    shared = [*lines.matches(old_keys, new_keys), (len(old), len(new))]
    # From one pass that both sides run to the next, each may run others, in an order that is not known.
    for (old_start, new_start), (old_end, new_end) in reversed(list(pairwise(shared))):
        if agreement := _last_agreement(old[old_start:old_end], new[new_start:new_end], matcher):
            old_index, new_index = old_start + agreement[0], new_start + agreement[1]
            is_old_alone, is_new_alone = old_index + 1 < old_end, new_index + 1 < new_end
            return _next_pass(old[old_index:], new[new_index:], is_old_alone, is_new_alone)
    caveat = new[0].caveat or old[0].caveat
    return replace(_described(new[0], old[0], new[0]), name=INPUT, is_input=True, caveat=caveat)


def _next_pass(old: Steps, new: Steps, is_old_alone: bool, is_new_alone: bool) -> FirstPass:
    """Return the pass that follows the last agreement. A pass is alone if the other side does not run it."""
    if old[1:] and new[1:] and (is_old_alone == is_new_alone or old[1].name == new[1].name):
        found = _described(new[1], old[1], new[1])
        found.old_name = old[1].name if old[1].name != new[1].name else None
    elif is_old_alone:
        found = replace(_described(old[1], old[1], new[0]), side="old")
    else:
        found = replace(_described(new[1], old[0], new[1]), side="new")
    # A callee that the log leaves out may have differed all along.
    found.caveat = found.caveat or _unseen_callee(old) or _unseen_callee(new)
    if not old[1:] or not new[1:]:
        found.caveat = f"the {'new' if old[1:] else 'old'} side's log ends before this pass"
    return found


def _unseen_callee(steps: Steps) -> str | None:
    """Return what the log leaves out of the code before a pass, if the pass has pulled that in."""
    omissions = [step.code.omission() for step in steps[:2]]
    return omissions[0] if omissions[0] != omissions[-1] else None


def _described(blamed: PassStep, old: PassStep, new: PassStep) -> FirstPass:
    is_whole = old.module is old.code or new.module is new.code
    codes = [(step.module or step.code) if is_whole else step.code for step in (old, new)]
    diff = (Difference(codes[0], codes[1]).unified().diff or "").splitlines(keepends=True)
    if len(diff) > DIFF_LINES:
        diff[DIFF_LINES:] = [f"\\ {len(diff) - DIFF_LINES:,} more lines are left out\n"]
    title = blamed.title if blamed.title != blamed.name else None
    return FirstPass(
        blamed.name, blamed.code.name, "".join(diff), title, whole_module=is_whole, caveat=blamed.caveat
    )
