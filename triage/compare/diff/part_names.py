"""Keeps the names of callees, tables and types out of a diff where they do not count.

One new string renumbers every `.str.N`, and a renamed callee would show at each of its calls.
"""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from msgspec.structs import replace

from triage.compare.diff import lines
from triage.isa.amdgpu import REGISTER
from triage.model.kernel import Part

# What sets apart .str.3, $str$4 and __unnamed_2
ORDINAL = re.compile(r"[.$_]\d+$")
LEAST_SIMILARITY = 0.5  # the share of its lines that an edited callee must keep to be taken for the same one
MAX_LABELS = 2000  # past this, the search for them costs more than it is worth


def _pattern(labels: Sequence[str]) -> re.Pattern[str]:
    longest_first = "|".join(map(re.escape, sorted(labels, key=len, reverse=True)))
    return re.compile(rf"(?<![\w.$])(?:{longest_first})(?![\w$]|\.\w)")


def _name_counts(part: Part, attributes: str) -> bool:
    """Return whether a part's name is part of its meaning, as for an external function or a
    host-set variable.
    """
    name = part.label.lstrip("@")
    if part.kind == "callee":
        return "\n" not in part.text or name in attributes
    return name in attributes or part.text.lstrip(" ;").startswith(part.label) or " opaque" in part.text[-8:]


def _reached(parts: Sequence[Part]) -> list[Part]:
    """Return the parts whose name could as well be another."""
    attributes = {part.label: part.text for part in parts if part.kind == "attributes"}
    named = [part for part in parts if part.label and part.kind != "attributes"]
    counts = Counter(part.label for part in named)
    return [
        part
        for part in named
        if counts[part.label] == 1
        and not REGISTER.fullmatch(part.label)
        and not _name_counts(part, attributes.get(part.label, ""))
    ]


def _contents(parts: list[Part]) -> list[str]:
    pattern = _pattern([part.label for part in parts])
    return [lines.substitute(pattern, "", part.text) for part in parts]


def _is_edited(old: Part, old_text: str, new_text: str) -> bool:
    before, after = old_text.split("\n"), new_text.split("\n")
    return old.kind != "callee" or len(lines.matches(before, after)) >= LEAST_SIMILARITY * max(
        len(before), len(after)
    )


def _new_names(old: list[Part], new: list[Part]) -> dict[str, str]:
    """Map old names to new ones.

    Parts are listed as they are reached, so partners stand in the same order.
    """
    before, after = _contents(old), _contents(new)
    pairs = lines.matches(before, after)
    for (a, b), (c, d) in pairwise([(-1, -1), *pairs, (len(old), len(new))]):
        between = zip(range(a + 1, c), range(b + 1, d), strict=True) if c - a == d - b else ()
        pairs += [
            (x, y)
            for x, y in between
            if old[x].kind == new[y].kind and _is_edited(old[x], before[x], after[y])
        ]
    # A name that both sides know still means the same thing, unless the compiler only counted it off.
    known = {part.label for part in old} & {part.label for part in new}
    names = {
        a: b
        for a, b in ((old[x].label, new[y].label) for x, y in pairs)
        if a != b and (known.isdisjoint((a, b)) or ORDINAL.sub("", a) == ORDINAL.sub("", b))
    }
    # A part whose name is taken over needs another.
    displaced = {part.label for part in old} & set(names.values()) - names.keys()
    return names | {label: f"{label}.old" for label in displaced}


def relabelled(old: Sequence[Part], new: Sequence[Part]) -> Sequence[Part]:
    """Return the old parts, each under the name of its counterpart.

    That is one to one, so it hides no change.
    """
    if [part.label for part in old] == [part.label for part in new] or len(old) + len(new) > MAX_LABELS:
        return old
    before, after = _reached(old), _reached(new)
    names = _new_names(before, after) if before and after else {}
    if not names:
        return old
    pattern = _pattern([*names])
    return [
        replace(
            part,
            label=names.get(part.label, part.label),
            text=lines.substitute(pattern, lambda match: names[match[0]], part.text),
        )
        for part in old
    ]
