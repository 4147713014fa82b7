"""Groups and describes a comparison's rows: a kernel on all its targets, and an edit in all its kernels."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import NamedTuple

import xxhash

from triage.kernels.naming.ordinals import xla_stem
from triage.model.comparison import InventoryRow, KernelRow, StageDiff
from triage.model.groups import by_key, group_by
from triage.model.kernel import COUNTS, Resources
from triage.report.short_names import ShortNames
from triage.report.wording import effects, passes
from triage.text.counting import count, some

LABELS = {
    "vgpr": "VGPRs",
    "agpr": "AGPRs",
    "sgpr": "SGPRs",
    "lds": "LDS",
    "scratch": "scratch",
    "vgpr_spills": "VGPR spills",
    "sgpr_spills": "SGPR spills",
    "occupancy": "occupancy",
    "code_bytes": "code bytes",
}
SAME_RESOURCES = "same resources"
# @@ -3,7 +3,8 @@ body
HUNK_HEADER = re.compile(r"@@ -(\d+),\d+ \+(\d+),")


class KernelChange(NamedTuple):
    """One kernel of a comparison, with a row for each target. The worst row comes first."""

    rows: list[KernelRow]
    short: ShortNames
    distinguishing: Collection[str] = ()  # the constants in which its specialisations differ

    @property
    def label(self) -> str:
        """The kernel's short name, with the constants that tell it from its other specialisations."""
        constants = variant(self.worst, self.distinguishing.__contains__)
        return self.short[self.worst.name] + (f" ({constants})" if constants else "")

    @property
    def worst(self) -> KernelRow:
        """The row of the target on which the kernel did worst."""
        return self.rows[0]

    @property
    def regressed(self) -> bool:
        """Whether the kernel regressed on any target."""
        return self.worst.is_regression

    def targets(self) -> str:
        """Name the kernel's targets. Those on which it fared otherwise come last, with their effect.

        An example is "gfx90a, gfx942; neutral on 3 targets".
        """
        worst_effects = {target(row): row.effect for row in reversed(self.rows)}
        by_effect = by_key(dict.fromkeys(filter(None, map(target, self.rows))), worst_effects.get)
        return "; ".join(
            ("" if effect == self.worst.effect else f"{effect or 'not judged'} on ")
            + (", ".join(names) if len(names) <= 2 else count(len(names), "target"))
            for effect, names in by_effect.items()
        )

    def resource_summary(self) -> str:
        """Describe the old and new resources. If the targets disagree, describe those of the worst."""
        worst = resource_changes(self.worst)
        if any(resource_changes(row) != worst for row in self.rows[1:]):
            where = self.worst.target if len({row.target for row in self.rows}) > 1 else self.worst.origin
            worse = sum(row.is_regression for row in self.rows)
            rank = ", the worst" if worse > 1 else ""
            share = f"; {worse} of {len(self.rows)} regressed" if 0 < worse < len(self.rows) else ""
            text = ", ".join(worst) or (SAME_RESOURCES if usage(self.worst.new) else "resources not known")
            return f"{text} (on {where}{rank}{share})"
        return SAME_RESOURCES if self.has_same_resources else ", ".join(worst)

    @property
    def has_same_resources(self) -> bool:
        """Whether the code changed, and its resource counts are known and the same on every target."""
        counted = self.worst.status == "changed" and bool(usage(self.worst.new))
        return counted and not any(map(resource_changes, self.rows))

    def occupancy_note(self) -> str:
        """Give the headroom, after the occupancy itself if that is not among the resources that changed."""
        old, new = self.worst.old, self.worst.new
        if new is None or (new.occupancy is None and not new.cannot_launch):
            return ""
        if new.cannot_launch or old is None or old.occupancy != new.occupancy:
            return effects.headroom_of(new)
        limits = effects.limits_of(new)
        occupancy = f"occupancy {new.occupancy}" + (f" (limited by {limits})" if limits else "")
        return ", ".join(filter(None, [occupancy, effects.headroom_of(new)]))

    def old_name_note(self) -> str:
        """Return "was NAME" for a renamed kernel, and otherwise nothing."""
        return f"was {self.short[self.worst.old_name]}" if self.worst.old_name else ""

    def notes(self) -> list[str]:
        """Return the notes that explain the change, without the constants that are in the label."""
        return explanation(self.worst, self.distinguishing)


def target(row: KernelRow) -> str:
    """Return a row's target, as in "gfx90a", or "gfx90a -> gfx942" if the sides differ."""
    return f"{row.old_target} -> {row.target}" if row.old_target else row.target or ""


def labels(rows: Sequence[KernelRow]) -> ShortNames:
    """Return short labels for the old and new names of these rows."""
    return ShortNames(name for row in rows for name in (row.name, row.old_name) if name is not None)


def by_kernel(rows: Sequence[KernelRow]) -> list[KernelChange]:
    """Group the rows by kernel. Regressions come first, and the order is otherwise kept."""
    short = labels(rows)
    kernels = group_by(
        sorted(rows, key=lambda row: not row.is_regression),
        lambda row: (row.name, row.old_name, row.status, row.scope, tuple(row.variant.items())),
    )
    for each in kernels:  # the first row speaks for the others, so it must have the most to say
        each.sort(key=lambda row: (not row.is_regression, not row.signals, row.old == row.new))
    distinguishing = _distinguishing_constants(each[0] for each in kernels)
    return [KernelChange(each, short, distinguishing.get(_series(each[0]), ())) for each in kernels]


def _series(row: KernelRow) -> str:
    """Return a kernel's name without XLA's ordinal, which says nothing of what a fusion does."""
    return xla_stem(row.name) or row.name


def _distinguishing_constants(rows: Iterable[KernelRow]) -> dict[str, set[str]]:
    """Return, for each kernel name, the constants whose values differ among its specialisations."""
    return {
        series: {key for row in alike for key, _ in row.variant.items() ^ alike[0].variant.items()}
        for series, alike in by_key((row for row in rows if row.variant), _series).items()
    }


def by_edit(changes: Iterable[KernelChange]) -> list[list[KernelChange]]:
    """Group the kernels whose diffs make the same edit."""
    return group_by(changes, lambda change: change.worst.edit or id(change))


def rest_of_group(group: Sequence[KernelChange]) -> str:
    """Describe a group's kernels after the first.

    Those without a diff were grouped by their resource changes.
    """
    if len(group) < 2:
        return ""
    how = (
        "with the same edit" if highest_diff(group[0].worst) else "with no diff and similar resource changes"
    )
    return f"and {count(len(group) - 1, 'more kernel')} {how}"


def resource_changes(row: KernelRow) -> list[str]:
    """Describe each resource that changed, as in "VGPRs 64 -> 96". Regressions come first."""
    if row.old is None or row.new is None:
        return usage(row.new or row.old)
    changes = []
    for field in dict.fromkeys([*(field for field in row.regressions if field in LABELS), *COUNTS]):
        old, new = getattr(row.old, field), getattr(row.new, field)
        if (old or 0) != (new or 0):  # a target without AGPRs has no count of them
            limits = effects.limits_of(row.new) if field == "occupancy" else ""
            reason = f" (limited by {limits})" if limits else ""
            changes.append(f"{LABELS[field]} {number(old)} -> {number(new)}{reason}")
    return changes


def usage(resources: Resources | None) -> list[str]:
    """Describe each resource that a kernel uses, as in "VGPRs 64"."""
    values = {label: getattr(resources, field, None) for field, label in LABELS.items()}
    return [f"{label} {value}" for label, value in values.items() if value]


def number(value: int | None) -> str:
    """Return a count as text, or "?" if it is not known."""
    return "?" if value is None else str(value)


def variant(row: KernelRow, wanted: Callable[[str], bool] = bool) -> str:
    """Describe the wanted constants of a specialised kernel, as in "BLOCK=64 -> 128, num_warps=4"."""
    old = row.variant if row.old_variant is None else row.old_variant
    shown = []
    for key in filter(wanted, {**row.variant, **old}):
        before, after = old.get(key, "(none)"), row.variant.get(key, "(none)")
        shown.append(f"{key}={after}" if before == after else f"{key}={before} -> {after}")
    return ", ".join(shown)


def first_difference(row: KernelRow) -> str:
    """Say where the sides diverge, as in "same ttir, ttgir differs", unless that is the highest stage."""
    if row.first_pass:
        return passes.describe(row.first_pass)
    names = [stage.name for stage in row.stages]
    first = row.first_difference
    if row.status != "changed" or first not in names[1:]:
        return ""
    higher = row.stages[: names.index(first)]
    if any(stage.differs for stage in higher):  # that difference died out
        return f"same {higher[-1].name}, {first} differs"
    same = [stage.name for stage in higher]
    if len(same) > 3:
        return f"same up to {same[-1]}, {first} differs"
    return f"same {' and '.join(same)}, {first} differs"


def explanation(row: KernelRow, in_label: Collection[str] = ()) -> list[str]:
    """Return notes on which copy of the kernel this is, and on what kind of change it had."""
    old = row.variant if row.old_variant is None else row.old_variant
    constants = variant(row, lambda key: key not in in_label and old.get(key) != row.variant.get(key))
    notes = [constants, f"in {row.scope}" if row.scope else "", first_difference(row)]
    if row.only:
        notes.append(f"{row.only} only")
    # Nearly every change is one of the body, and the attributes then follow from it.
    causes = [cause for cause in row.causes if cause != "attributes" or "body" not in row.causes]
    if causes and causes != ["body"]:
        notes.append(f"changed: {some(causes, 4)}")
    if row.flagged:
        notes.append("--fail-when holds")
    if row.copies > 1:
        notes.append(f"{row.copies:,} copies")
    return [note for note in notes if note]


def mix_changes(row: KernelRow) -> list[str]:
    """Describe each class of instruction whose count changed, as in "scratch 0 -> 24"."""
    return [f"{name} {old} -> {new}" for name, (old, new) in row.mix.items() if old != new]


def hot_loop_note(row: KernelRow) -> str:
    """Describe the hottest loop, as in "hot loop: mfma 32 -> 32, waits 13 -> 7", if its counts changed."""
    if all(old == new for old, new in row.loop_mix.values()):
        return ""
    shown = (
        f"{name} {old} -> {new}" for name, (old, new) in row.loop_mix.items() if old != new or name == "mfma"
    )
    return f"hot loop: {', '.join(shown)}"


def shown_stages(row: KernelRow) -> list[StageDiff]:
    """Return a row's stages, after the diff of its first diverging pass if it has one."""
    return [passes.as_stage(row.first_pass), *row.stages] if row.first_pass else row.stages


def highest_diff(row: KernelRow) -> StageDiff | None:
    """Return the highest stage that has a diff, since that is the nearest to the source."""
    return next((stage for stage in shown_stages(row) if stage.diff), None)


def diff_lines(diff: str) -> list[str]:
    """Return the lines of a unified diff without its two file headers."""
    lines = diff.rstrip("\n").split("\n")
    return lines[2:] if [line[:4] for line in lines[:2]] == ["--- ", "+++ "] else lines


def located_lines(stage: StageDiff) -> list[str]:
    """Return the lines of a stage's diff, with a comment wherever the source line changes."""
    lines = diff_lines(stage.diff or "")
    if not (stage.old_locations or stage.new_locations):
        return lines
    old = new = 0
    last = None
    for index, line in enumerate(lines):
        if header := HUNK_HEADER.match(line):
            old, new, last = int(header[1]), int(header[2]), None
            continue
        place = stage.old_locations.get(old) if line.startswith("-") else stage.new_locations.get(new)
        if place and (line[0], place) != last:
            lines[index], last = f"{line}  ; {place.removeprefix('$SOURCE/')}", (line[0], place)
        old, new = old + (not line.startswith("+")), new + (not line.startswith("-"))
    return lines


def identities(rows: Sequence[KernelRow | InventoryRow]) -> list[str]:
    """Return a key for each row that stays the same from report to report, for links and fingerprints."""
    seen = Counter[str]()
    facts = ((row.name, row.target, getattr(row, "scope", None), row.variant or None) for row in rows)
    return [numbered(stable_hash(*each)[:12], seen) for each in facts]


def stable_hash(*facts: object) -> str:
    """Return a hash of the facts that is the same in every run."""
    return xxhash.xxh3_64_hexdigest(ascii(facts).encode())


def numbered(key: str, seen: Counter[str]) -> str:
    """Count the key, and return it with a suffix such as "-2" if it was seen before."""
    seen[key] += 1
    return key if seen[key] == 1 else f"{key}-{seen[key]}"
