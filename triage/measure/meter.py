"""Turns the readings of many runs into numbers that can be compared."""

import math
import re
from statistics import geometric_mean

from triage.measure.readings import NoNumber, Reading
from triage.measure.units import conversion
from triage.text.counting import count, some

# "512:" and "gfx90a" in "size 512: on gfx90a"
WORD_WITH_DIGITS = re.compile(r"\S*\d\S*")
LINES_QUOTED = 3


class Meter:
    """The first reading settles what is measured and in which unit.

    So nothing seems to change if a commit adds a benchmark or prints one more line, or if a program prints
    "999 ms" and then "1.2 s".
    """

    def __init__(self) -> None:
        self._first: Reading | None = None
        self._lines: dict[str, str] = {}  # a line of each shape that a number was taken from

    @property
    def unit(self) -> str:
        """The unit of the numbers, if they are known to be times or rates."""
        return self._first.unit if self._first else ""

    @property
    def source(self) -> str:
        """What the numbers are, in words."""
        assert self._first
        names = list(filter(None, self._first.values))
        if len(names) > 1:
            return f"{self._first.source}, as the geometric mean of {count(len(names), 'benchmark')}"
        if lines := [f'"{line}"' for line in self._lines.values() if line]:
            return f"{self._first.source}, as in {some(lines, LINES_QUOTED)}"
        return " of ".join([self._first.source, *names])

    @property
    def passes_over_a_unit(self) -> bool:
        """Whether the number has no unit, while a time or a rate was printed before it."""
        return bool(self._first and not self.unit and any(each.unit for each in self._first.earlier))

    def number(self, reading: Reading) -> float:
        """Return the number of one run, or raise NoNumber."""
        first = self._first or reading
        printed = [reading, *reversed(reading.earlier)]
        reading = min(printed, key=lambda each: (each.label != first.label, _shape(each) != _shape(first)))
        if reading.source != first.source:
            raise NoNumber(f"it gave {reading.source}, where other runs gave {first.source}")
        if missing := [name for name in first.values if name not in reading.values]:
            raise NoNumber(f"it has no time for {some(missing, 3)}; choose other benchmarks with --metric")
        if (scale := conversion(reading.unit, first.unit)) is None:
            units = [f"in {each.unit}" if each.unit else "without a unit" for each in (reading, first)]
            raise NoNumber(f"its number is {units[0]}, and that of other runs is {units[1]}; use --metric")
        values = [reading.values[name] for name in first.values]
        for value in values:
            if not 0 < value < math.inf:
                raise NoNumber(f"{reading.source} is {value:g}, and only numbers above zero can be compared")
        self._first = first
        self._lines.setdefault(_shape(reading), reading.line)
        return scale * (values[0] if len(values) == 1 else geometric_mean(values))


def _shape(reading: Reading) -> str:
    """Return a number's label without the words that may differ from run to run."""
    return WORD_WITH_DIGITS.sub("#", reading.label)
