"""Shortens long C++ names to what tells them apart."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from triage.report.inert import cut_middle

WIDTH = 56  # a name this long is left alone
LONGEST = 150
SHORT_ARGUMENT = 32  # an argument this long is shown whole, not searched for the part that differs
DEEPEST = 12
LONGEST_PARSED = 100_000

# the marks in "f<a, g<b>>(int)", less the ">" of "->"
MARK = re.compile(r"[<(\[{)\]}, ]|(?<!-)>")
# "rocprim::detail::", "(anonymous namespace)::"
NAMESPACE = re.compile(r"\(anonymous namespace\)::|(?<![\w:])(?:\w+::)+")
# the cast in "(ck::GemmSpecialization)7"
CAST = re.compile(r"\([\w:]+\)(?=-?\d)")


class Applied(NamedTuple):
    """head<arguments>tail, or head(arguments)tail."""

    head: str
    arguments: list[str]
    tail: str


class Column(NamedTuple):
    """One argument, in each of several names."""

    name: str | None
    values: list[str]


def _marks(text: str) -> Iterator[tuple[int, str, int]]:
    """Position, mark and depth. A bracket has the depth of what surrounds it."""
    depth = 0
    for match in MARK.finditer(text):
        mark = match[0]
        depth -= mark in ">)]}"
        yield match.start(), mark, depth
        depth += mark in "<([{"


def _split(text: str, bracket: str = "<") -> Applied | None:
    cuts: list[int] = []
    for at, mark, depth in _marks(text):
        if not cuts:
            if mark == bracket and depth == 0:
                cuts.append(at)
        elif mark == "," and depth == 1:
            cuts.append(at)
        elif depth == 0:
            arguments = [text[a + 1 : b].strip() for a, b in zip(cuts, [*cuts[1:], at], strict=True)]
            return Applied(text[: cuts[0]], arguments, text[at + 1 :])
    return None


def _signature(name: str) -> Applied:
    """The function without its return type, and its parameters."""
    text = name.replace("(anonymous namespace)::", "")
    call = _split(text, "(") if text.endswith(")") else None
    if call is None or call.tail or not call.head:
        return Applied(text, [], "")
    spaces = [at for at, mark, depth in _marks(call.head) if mark == " " and depth == 0]
    return call._replace(head=call.head[spaces[-1] + 1 :]) if spaces else call


def _compact(text: str) -> str:
    return NAMESPACE.sub("", text)


def _argument_names(template: str, count: int) -> Sequence[str | None]:
    return [None] * count


def _columns(texts: list[str], name: str | None = None, depth: int = 0) -> list[Column]:
    """The innermost arguments in which the texts differ."""
    if len(set(texts)) == 1:
        return []
    whole = [_compact(CAST.sub("", text) if name else text) for text in texts]
    if depth > DEEPEST or (depth and max(map(len, whole)) <= SHORT_ARGUMENT):
        return [Column(name, whole)]
    parts = [part for part in map(_split, texts) if part]
    if len(parts) < len(texts) or len({(part.head, len(part.arguments)) for part in parts}) > 1:
        return _unlike_columns(texts, whole, name)
    columns = []
    for index, label in enumerate(_argument_names(parts[0].head, len(parts[0].arguments))):
        columns += _columns([part.arguments[index] for part in parts], label, depth + 1)
    return columns + _columns([part.tail for part in parts], None, depth + 1)


def _unlike_columns(texts: list[str], whole: list[str], name: str | None) -> list[Column]:
    """For different templates in one place: the template, then what differs within each kind."""
    kinds: dict[tuple[str, int], list[int]] = defaultdict(list)
    for index, text in enumerate(texts):
        part = _split(text)
        kinds[(part.head, len(part.arguments)) if part else (text, 0)].append(index)
    values = [text if len(text) <= SHORT_ARGUMENT else text.partition("<")[0] for text in whole]
    for (_, count), members in kinds.items():
        if count and len(members) > 1 and len(texts[members[0]]) < LONGEST_PARSED:
            inner = _needed(_columns([texts[index] for index in members]))
            for position, index in enumerate(members):
                if inner and values[index] != whole[index]:
                    values[index] += f"<{_arguments(inner, position)}>"
    return [Column(name, values)]


def _needed(columns: list[Column]) -> list[Column]:
    """All the columns if they are few; else without those that tell no more names apart."""
    if sum(len(column.name or "") + len(column.values[0]) + 3 for column in columns) <= WIDTH:
        return columns
    kept: list[Column] = []
    classes, count = [0] * len(columns[0].values), 1
    for column in columns:
        numbers: dict[tuple[int, str], int] = {}
        classes = [numbers.setdefault(key, len(numbers)) for key in zip(classes, column.values, strict=True)]
        if len(numbers) > count:
            kept.append(column)
            count = len(numbers)
    return kept


def _arguments(columns: list[Column], index: int) -> str:
    shown = [f"{name}={values[index]}" if name else values[index] for name, values in columns]
    return ", ".join([*filter(None, shown), "..."])


def _family_labels(base: str, calls: list[Applied]) -> list[str]:
    """Labels for the instances and overloads of one function."""
    labels = [_compact(call.head) for call in calls]
    if max(map(len, labels)) > WIDTH and (columns := _needed(_columns([call.head for call in calls]))):
        # Instances with different numbers of arguments come back whole, as one column.
        whole = columns[0].values[0].partition("<")[0] == base
        labels = (
            columns[0].values if whole else [f"{base}<{_arguments(columns, i)}>" for i in range(len(calls))]
        )
    elif len(set(labels)) == 1 and "<" in labels[0] and len(labels[0]) > WIDTH:
        labels = [_opening(labels[0])] * len(calls)
    overloads: dict[str, list[int]] = defaultdict(list)
    for index, label in enumerate(labels):
        overloads[label].append(index)
    for members in overloads.values():
        lists = [f"f<{', '.join(calls[index].arguments)}>" for index in members]
        if len(set(lists)) > 1:
            alike = len({len(calls[index].arguments) for index in members}) == 1
            columns = _needed(_columns(lists)) if alike else []
            for position, index in enumerate(members):
                shown = _arguments(columns, position) if columns else _compact(lists[position][2:-1])
                labels[index] += f"({shown})"
    return labels


def _opening(label: str) -> str:
    """A lone instance has nothing to be told from, so it keeps the arguments that fit."""
    part = _split(label)
    if part is None:
        return label
    shown: list[str] = []
    for argument in part.arguments:
        brief = argument if len(argument) <= SHORT_ARGUMENT else argument.partition("<")[0]
        if shown and len(part.head) + len(", ".join([*shown, brief])) > WIDTH:
            shown.append("...")
            break
        shown.append(brief)
    return f"{part.head}<{', '.join(shown)}>"


def _shared_start(texts: list[str]) -> int:
    first, last = min(texts), max(texts)
    return next((at for at, (a, b) in enumerate(zip(first, last, strict=False)) if a != b), len(first))


def _told_apart(label: str, names: list[str]) -> list[str]:
    """The last resort, for names that came out alike: add the stretch in which they differ."""
    start = _shared_start(names)
    end = _shared_start([name[start:][::-1] for name in names])
    stretches = [name[max(start - 8, 0) : len(name) - max(end - 8, 0)] for name in names]
    labels = [f"{label} [{cut_middle(stretch, 48)}]" for stretch in stretches]
    if len(set(labels)) < len(labels):
        return [f"{label} #{number}" for number, label in enumerate(labels, 1)]
    return labels


def short_names(names: Iterable[str]) -> dict[str, str]:
    """A short label for each name. Different names get different labels."""
    families: dict[str, dict[str, Applied]] = defaultdict(dict)
    for name in dict.fromkeys(names):
        call = _signature(name) if len(name) < LONGEST_PARSED else Applied(cut_middle(name, LONGEST), [], "")
        families[_compact(call.head.partition("<")[0])][name] = call
    owners: dict[str, list[str]] = defaultdict(list)
    for base, family in families.items():
        if max(map(len, family)) <= WIDTH:
            labels = [name.removeprefix("void ") for name in family]
        else:
            labels = _family_labels(base, list(family.values()))
        for name, label in zip(family, labels, strict=True):
            owners[cut_middle(label, LONGEST) or cut_middle(name, LONGEST)].append(name)
    short = {}
    for label, alike in owners.items():
        short.update(zip(alike, [label] if len(alike) == 1 else _told_apart(label, alike), strict=True))
    return short
