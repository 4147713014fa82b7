"""Splits the difference between two compile commands into changes that can be made one at a time."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from triage.compare.diff import lines
from triage_bisect.api.builds import Option

FINITE_MATH = ("-fno-honor-infinities", "-fno-honor-nans")
UNSAFE_MATH = (
    "-fassociative-math",
    "-freciprocal-math",
    "-fno-signed-zeros",
    "-fno-trapping-math",
    "-fapprox-func",
    "-ffp-contract=fast",
)
FAST_MATH = (*UNSAFE_MATH, *FINITE_MATH, "-fno-math-errno", "-fno-rounding-math", "-D__FAST_MATH__")
# What clang's manual says that each of these stands for. A compile checks that before it is believed.
UMBRELLAS = {
    "-ffast-math": FAST_MATH,
    "-Ofast": ("-O3", *FAST_MATH),
    "-ffp-model=fast": FAST_MATH,
    "-ffp-model=aggressive": FAST_MATH,
    "-funsafe-math-optimizations": UNSAFE_MATH,
    "-ffinite-math-only": FINITE_MATH,
}
# What a flag sets, without its value: "-O" of "-O2", "-DTILE" of "-DTILE=8", "-f" and "unroll-loops" of
# "-fno-unroll-loops"
SETTING = re.compile(r"(-O)|(-[fm])(?:no-)?(?!llvm)([^=]*)|([^=]*)")


class FlagChange(NamedTuple):
    """One place in a command, with what each side has there."""

    place: tuple[int, ...]  # orders the places
    old: Option | None
    new: Option | None


class FlagDifference:
    """Two commands, aligned with each other."""

    def __init__(self, places: Sequence[FlagChange]) -> None:
        self._places = sorted(places, key=lambda each: each.place)
        self.changes = [each for each in self._places if each.old != each.new]

    @classmethod
    def between(cls, old: Sequence[Option], new: Sequence[Option]) -> "FlagDifference":
        """Align the options of two commands."""
        return cls(_aligned(old, new, ()))

    def options(self, changes: Collection[object]) -> tuple[Option, ...]:
        """Return the options of the old command with these changes made."""
        chosen = (each.new if each in changes else each.old for each in self._places)
        return tuple(filter(None, chosen))

    def with_umbrellas_split(
        self, changes: Sequence[FlagChange]
    ) -> tuple["FlagDifference", list[FlagChange]]:
        """Replace each flag such as -ffast-math among these changes by its parts. Return the changes too."""
        parts = [
            part for each in changes for part in _aligned(_parts(each.old), _parts(each.new), each.place)
        ]
        finer = FlagDifference([*(each for each in self._places if each not in changes), *parts])
        return finer, [part for part in parts if part.old != part.new]


def _parts(option: Option | None) -> list[Option]:
    if option is None:
        return []
    return [(part,) for part in UMBRELLAS[option[0]]] if option[0] in UMBRELLAS else [option]


def _setting(option: Option) -> tuple[str | None, ...]:
    match = SETTING.match("".join(option))
    assert match
    return match.groups()


def _aligned(old: Sequence[Option], new: Sequence[Option], prefix: tuple[int, ...]) -> list[FlagChange]:
    """Pair the options. -O2 becoming -O3 is one change: with neither, a third program would be judged."""
    partners = {after: before for before, after in lines.matches(old, new)}
    gone = [index for index in range(len(old)) if index not in partners.values()]
    for after, option in enumerate(new):
        alike = [before for before in gone if _setting(old[before]) == _setting(option)]
        if after not in partners and alike:
            partners[after] = alike[0]
            gone.remove(alike[0])
    places = [
        FlagChange((*prefix, after, 0), old[partners[after]] if after in partners else None, option)
        for after, option in enumerate(new)
    ]
    for before in gone:
        follows = max((after for after, partner in partners.items() if partner < before), default=-1)
        places.append(FlagChange((*prefix, follows, before + 1), old[before], None))
    return places
