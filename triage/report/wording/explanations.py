"""Words an explanation, for every format."""

from collections.abc import Iterator
from typing import NamedTuple

from triage.model.effect import SourceLine
from triage.model.explanation import Explanation, FlagEdit, Hunk, KernelExplanation, LineCost, PassSwitch
from triage.model.groups import by_key
from triage.report.short_names import ShortNames
from triage.report.wording.changes import LABELS
from triage.report.wording.passes import describe
from triage.text.counting import count, some

HUNKS_SHOWN = 4
LINES_SHOWN = 3
REMARKS_SHOWN = 3
SWITCHES_SHOWN = 3
HEADLINE_RESOURCES = ("occupancy", "vgpr", "vgpr_spills", "scratch", "lds")


class AnswerLine(NamedTuple):
    """One labelled line of an explanation's answer."""

    label: str
    text: str
    diff: str = ""  # of the source
    code: str = ""  # the source line or the option that it is about
    pass_diff: str = ""


def verdict(explanation: Explanation) -> str:
    """Return the one line that sums up an explanation."""
    if explanation.outcome == "none":
        return (
            "Could not explain" if explanation.kernels or not explanation.complete else "Nothing to explain"
        )
    first = explanation.kernels[0]
    others = f", and {count(len(explanation.kernels) - 1, 'more kernel')}" if explanation.kernels[1:] else ""
    lead = "Explained" if explanation.outcome == "answered" else "Partly explained"
    return f"{lead}: {labels(explanation)[first.name]}{_cause(first)}{others}"


def _cause(kernel: KernelExplanation) -> str:
    causes = [
        *(_place(hunk) for hunk in kernel.hunks),
        *kernel.flags,
        *(f"the {each}" for each in kernel.settings),
    ]
    causes += [kernel.first_pass.name] if kernel.pass_execution and kernel.first_pass else []
    return f", by {some(causes, 2)}" if causes else ""


def labels(explanation: Explanation) -> ShortNames:
    """Return the short name of each kernel."""
    return ShortNames(kernel.name for kernel in explanation.kernels)


def title(kernel: KernelExplanation, label: str) -> str:
    """Return a kernel's name with what changed: "gemm (gfx90a): occupancy 4 -> 2, VGPRs 110 -> 212"."""
    facts = [kernel.question]
    for field in HEADLINE_RESOURCES if kernel.old and kernel.new else ():
        old, new = getattr(kernel.old, field), getattr(kernel.new, field)
        facts += [f"{LABELS[field]} {old:,} -> {new:,}"] if None not in (old, new) and old != new else []
    if not kernel.symbol:  # a test that is not put down to one kernel
        return kernel.question.capitalize()
    target = f" ({kernel.target})" if kernel.target else ""
    return f"{label}{target}: {', '.join(dict.fromkeys(facts))}"


def findings(kernel: KernelExplanation, show_all: bool = False) -> list[AnswerLine]:
    """Return the lines of the answer for one kernel: first what differs, and then what that does."""
    return [
        *_changes(kernel, show_all),
        *_settings(kernel),
        *_passes(kernel, show_all),
        *_lines(kernel, show_all),
        *_remarks(kernel, show_all),
    ]


def _place(where: SourceLine | LineCost | Hunk) -> str:
    return f"{where.file}:{where.line}"


def _flag(edit: FlagEdit) -> str:
    if edit.old and edit.new:
        return f"{edit.new} in place of {edit.old}"
    return edit.new or f"dropping {edit.old}"


def _changes(kernel: KernelExplanation, show_all: bool) -> Iterator[AnswerLine]:
    decisive = [hunk for hunk in kernel.hunks if not hunk.needed_to_compile]
    shown = kernel.hunks if show_all else (decisive or kernel.hunks)[:HUNKS_SHOWN]
    for number, hunk in enumerate(shown, 1):
        if len(kernel.hunks) > 1:
            share = f"is {number} of {len(kernel.hunks)} that are needed together"
        elif kernel.other_causes:
            share = "is enough"
        elif kernel.hunks_searched > 1:
            share = f"is the one of {kernel.hunks_searched:,} hunks that matters"
        else:
            share = "is the edit that matters"
        yield AnswerLine("Hunk", f"{_place(hunk)} {share}", diff=hunk.diff)
    if rest := kernel.hunks[len(shown) :]:
        reason = " for the source to compile" if all(hunk.needed_to_compile for hunk in rest) else ""
        yield AnswerLine("Hunks", f"also needed{reason}: {some(list(map(_place, rest)), 4)}")
    if flags := list(map(_flag, kernel.flag_edits)):
        if len(flags) > 1:
            yield AnswerLine("Flags", f"{', '.join(flags[:-1])} and {flags[-1]} are needed together")
        else:
            yield AnswerLine("Flag", f"{flags[0]} is {'needed' if kernel.hunks else 'enough'}")
    for other in kernel.other_causes:
        changes = [*map(_place, other.hunks), *map(_flag, other.flag_edits)]
        diff = other.hunks[0].diff if len(other.hunks) == 1 else ""
        yield AnswerLine(
            "Also", f"{some(changes, 4)} would have the same effect without the above", diff=diff
        )


def _settings(kernel: KernelExplanation) -> Iterator[AnswerLine]:
    if kernel.settings:
        settings = " or ".join(kernel.settings)
        yield AnswerLine(
            "Cause", f"the new {settings}: the old sources with the old flags have the effect too"
        )
    if kernel.compiler_part:
        last = kernel.crossings[-1]
        parts = f"{last.front_end} front end, {last.optimiser} optimiser and {last.back_end} back end"
        outcome = "is there" if last.has_effect else "is gone"
        yield AnswerLine("Part", f"the {kernel.compiler_part}: with the {parts}, the effect {outcome}")


def _switch(switch: PassSwitch, kernel: KernelExplanation) -> str:
    if switch.gives_old_code:
        result = "the old code again"
    elif switch.resources and kernel.old and kernel.new and kernel.old.vgpr != kernel.new.vgpr:
        result = f"{switch.resources.vgpr} VGPRs" + " again" * (switch.resources.vgpr == kernel.old.vgpr)
    else:
        result = "the test passes" if kernel.pass_execution else "the effect is gone"
    return f"{switch.name}: without it, {result}"


def _passes(kernel: KernelExplanation, show_all: bool) -> Iterator[AnswerLine]:
    first, execution = kernel.first_pass, kernel.pass_execution
    if first and execution:
        run = f"run {execution.number:,} of {execution.total:,}" + " in the linker" * execution.at_link_time
        yield AnswerLine(
            "Pass", f"{first.name} on {execution.on}: the test fails from this {run} on", pass_diff=first.diff
        )
    shown = kernel.pass_switches if show_all else kernel.pass_switches[:SWITCHES_SHOWN]
    yield from (AnswerLine("Pass", _switch(switch, kernel), code=switch.option) for switch in shown)
    if rest := kernel.passes[len(shown) :]:
        yield AnswerLine("Pass", f"the effect is also gone without {some(rest, 4)}")
    if first and not execution:
        yield AnswerLine("Kernel", describe(first), pass_diff=first.diff)


def _line(cost: LineCost, kernel: KernelExplanation) -> str:
    assert kernel.peak_vgprs and kernel.scratch_instructions
    facts = []
    old, new = cost.scratch
    if old != new:
        facts.append(
            f"has {new:,} of the {count(kernel.scratch_instructions[1], 'scratch instruction')} (was {old:,})"
        )
    old, new = cost.live_vgprs
    if old != new:
        facts.append(f"holds {new} of the {kernel.peak_vgprs[1]} VGPRs live at the peak (was {old})")
    through = [f"inlines {_place(cost.inlines[0])}"] if cost.inlines else []
    through += [f"called from {_place(cost.called_from[0])}"] if cost.called_from else []
    return f"{_place(cost)} {' and '.join(facts)}" + "".join(f"; {each}" for each in through)


def _lines(kernel: KernelExplanation, show_all: bool) -> Iterator[AnswerLine]:
    if show_all:
        shown = [cost for cost in kernel.lines if len({*cost.live_vgprs}) > 1 or len({*cost.scratch}) > 1]
    else:
        # A line that rose by a tenth as much as the first is noise beside it.
        least = max(1, kernel.lines[0].rise // 10) if kernel.lines else 0
        shown = [cost for cost in kernel.lines[:LINES_SHOWN] if cost.rise > least]
    return (AnswerLine("Line", _line(cost, kernel), code=cost.text or "") for cost in shown)


def _remarks(kernel: KernelExplanation, show_all: bool) -> Iterator[AnswerLine]:
    for remark in kernel.remarks if show_all else kernel.remarks[:REMARKS_SHOWN]:
        place = f"{remark.file}:{remark.line}: " if remark.file and remark.line else ""
        yield AnswerLine("Remark", f"{place}{remark.message} ({remark.status})")


def caveats(kernel: KernelExplanation) -> list[tuple[str, str]]:
    """Return the notes, and what was not tried with the reason, each after its label."""
    by_reason = by_key(kernel.not_tried, lambda note: note.text).items()
    untried = [("Skipped", f"{', '.join(note.part for note in notes)}: {why}") for why, notes in by_reason]
    return [*(("Note", note.text) for note in kernel.notes), *untried]


def effort(explanation: Explanation) -> str:
    """Say what the answer cost, and how many kernels it leaves out."""
    costs = {
        "build": explanation.builds,
        "device compile": explanation.device_compiles,
        "compile": explanation.kernel_compiles,
    }
    parts = [count(number, noun) + " of IR" * (noun == "compile") for noun, number in costs.items() if number]
    more = explanation.more_kernels
    left = (
        f" {count(more, 'more changed kernel')} fit the question; choose with --kernel or --top."
        if more
        else ""
    )
    return f"This took {', '.join(parts) or 'no build'}.{left}"


def quoted_files(explanation: Explanation) -> list[str]:
    """Return the source files of which an explanation holds some text."""
    files = []
    for kernel in explanation.kernels:
        listed = [line for each in (kernel.old_listing, kernel.new_listing) if each for line in each.lines]
        hunks = [*kernel.hunks, *(hunk for other in kernel.other_causes for hunk in other.hunks)]
        files += [hunk.file for hunk in hunks if hunk.diff]
        files += [cost.file for cost in kernel.lines if cost.text]
        files += [line.file for line in listed if line.text]
    return list(dict.fromkeys(files))
