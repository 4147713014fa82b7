"""Gathers a comparison's rows: a kernel on all its targets, an edit in all its kernels."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import NamedTuple

import xxhash

from triage.model.comparison import InventoryRow, KernelRow, StageDiff
from triage.model.kernel import COUNTS, Resources
from triage.report.names import ShortNames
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


class Change(NamedTuple):
    """One kernel, with a row for each target, the worst first."""

    rows: list[KernelRow]
    short: ShortNames
    telling: Collection[str] = ()  # the constants that tell it from other specialisations in the report

    @property
    def label(self) -> str:
        constants = variant(self.worst, self.telling.__contains__)
        return self.short[self.worst.name] + (f" ({constants})" if constants else "")

    @property
    def worst(self) -> KernelRow:
        return self.rows[0]

    @property
    def regressed(self) -> bool:
        return bool(self.worst.regressions)

    def targets(self) -> str:
        names = list(dict.fromkeys(filter(None, map(target, self.rows))))
        return ", ".join(names) if len(names) <= 2 else count(len(names), "target")

    def numbers(self) -> str:
        """Old and new resources; of the worst target, where the targets disagree."""
        text = ", ".join(resource_changes(self.worst))
        if text and any(resource_changes(row) != resource_changes(self.worst) for row in self.rows[1:]):
            where = self.worst.target if len({row.target for row in self.rows}) > 1 else self.worst.origin
            worse = sum(bool(row.regressions) for row in self.rows)
            rank = ", the worst" if worse > 1 else ""
            share = f"; {worse} of {len(self.rows)} regressed" if 0 < worse < len(self.rows) else ""
            return f"{text} (on {where}{rank}{share})"
        counted = self.worst.status == "changed" and usage(self.worst.new)
        return text or (SAME_RESOURCES if counted and not any(map(resource_changes, self.rows)) else "")

    def former(self) -> str:
        return f"was {self.short[self.worst.old_name]}" if self.worst.old_name else ""

    def notes(self) -> list[str]:
        return explanation(self.worst, self.telling)


def target(row: KernelRow) -> str:
    return f"{row.old_target} -> {row.target}" if row.old_target else row.target or ""


def labels(rows: Sequence[KernelRow]) -> ShortNames:
    return ShortNames(name for row in rows for name in (row.name, row.old_name) if name is not None)


def by_kernel(rows: Sequence[KernelRow]) -> list[Change]:
    """In the order of each kernel's first row, with the regressions in front."""
    short = labels(rows)
    kernels: dict[object, list[KernelRow]] = defaultdict(list)
    for row in sorted(rows, key=lambda row: not row.regressions):
        kernels[row.name, row.old_name, row.status, row.scope, tuple(row.variant.items())].append(row)
    telling = _telling_constants(each[0] for each in kernels.values())
    return [Change(each, short, telling.get(each[0].name, ())) for each in kernels.values()]


def _telling_constants(rows: Iterable[KernelRow]) -> dict[str, set[str]]:
    first: dict[str, dict[str, str]] = {}
    telling: dict[str, set[str]] = defaultdict(set)
    for row in rows:
        if row.variant:
            other = first.setdefault(row.name, row.variant)
            telling[row.name].update(key for key, _ in row.variant.items() ^ other.items())
    return telling


def by_edit(changes: Iterable[Change]) -> list[list[Change]]:
    """Kernels whose diffs make the same edit share a group."""
    edits: dict[object, list[Change]] = defaultdict(list)
    for index, change in enumerate(changes):
        edits[change.worst.edit or index].append(change)
    return list(edits.values())


def alike(group: Sequence[Change]) -> str:
    """The rest of a group. Kernels that got no diff share one only by how their resources moved."""
    if len(group) < 2:
        return ""
    how = "with the same edit" if telling_diff(group[0].worst) else "with no diff and like resource changes"
    return f"and {count(len(group) - 1, 'more kernel')} {how}"


def resource_changes(row: KernelRow) -> list[str]:
    """Such as "VGPRs 64 -> 96", with the regressions first."""
    if row.old is None or row.new is None:
        return usage(row.new or row.old)
    changes = []
    for field in dict.fromkeys([*(field for field in row.regressions if field in LABELS), *COUNTS]):
        old, new = getattr(row.old, field), getattr(row.new, field)
        if old != new:
            limited = field == "occupancy" and field in row.regressions and row.new.occupancy_limit
            reason = f" (limited by {LABELS.get(limited, limited)})" if limited else ""
            changes.append(f"{LABELS[field]} {number(old)} -> {number(new)}{reason}")
    return changes


def usage(resources: Resources | None) -> list[str]:
    values = {label: getattr(resources, field, None) for field, label in LABELS.items()}
    return [f"{label} {value}" for label, value in values.items() if value]


def number(value: int | None) -> str:
    return "?" if value is None else str(value)


def variant(row: KernelRow, wanted: Callable[[str], bool] = bool) -> str:
    old = row.variant if row.old_variant is None else row.old_variant
    shown = []
    for key in filter(wanted, {**row.variant, **old}):
        before, after = old.get(key, "(none)"), row.variant.get(key, "(none)")
        shown.append(f"{key}={after}" if before == after else f"{key}={before} -> {after}")
    return ", ".join(shown)


def first_difference(row: KernelRow) -> str:
    """Such as "same ttir, ttgir differs"; empty where there is only one stage."""
    names = [stage.name for stage in row.stages]
    first = row.first_difference or next((stage.name for stage in row.stages if stage.differs), None)
    if row.status != "changed" or len(names) < 2 or first not in names:
        return ""
    same = names[: names.index(first)]
    if len(same) > 3:
        return f"same up to {same[-1]}, {first} differs"
    return f"same {' and '.join(same)}, {first} differs" if same else f"first differs in {first}"


def explanation(row: KernelRow, in_label: Collection[str] = ()) -> list[str]:
    """What kind of change it is, and which copy of the kernel."""
    constants = variant(row, lambda key: key not in in_label)
    notes = [constants, f"in {row.scope}" if row.scope else "", first_difference(row)]
    if row.only:
        notes.append(f"{row.only} only")
    if row.causes and row.causes != ["body"]:
        notes.append(f"changed: {some(row.causes, 4)}")
    if row.copies > 1:
        notes.append(f"{row.copies:,} copies")
    return [note for note in notes if note]


def mix_changes(row: KernelRow) -> list[str]:
    return [f"{name} {old} -> {new}" for name, (old, new) in row.mix.items() if old != new]


def telling_diff(row: KernelRow) -> StageDiff | None:
    """The highest stage that has a diff, since that is nearest to the source."""
    return next((stage for stage in row.stages if stage.diff), None)


def diff_lines(diff: str) -> list[str]:
    """The hunks, without the two file headers."""
    lines = diff.rstrip("\n").split("\n")
    return (
        lines[2:] if len(lines) > 1 and lines[0].startswith("--- ") and lines[1].startswith("+++ ") else lines
    )


def identities(rows: Sequence[KernelRow | InventoryRow]) -> list[str]:
    """A key for each row that stays the same from one report to the next, for links and fingerprints."""
    seen: dict[str, int] = defaultdict(int)
    keys = []
    for row in rows:
        facts = (row.name, row.target, getattr(row, "scope", None), row.variant or None)
        key = xxhash.xxh3_64_hexdigest(ascii(facts).encode())[:12]
        seen[key] += 1
        keys.append(key if seen[key] == 1 else f"{key}-{seen[key]}")
    return keys
