"""Turns the readings of many runs into numbers that can be compared."""

import math
from statistics import geometric_mean

from triage.measure.readings import NANOSECONDS, NoNumber, Reading
from triage.text.counting import count, some


class Meter:
    """The first reading settles what is measured and in which unit.

    So a commit that adds a benchmark, or a program that prints "999 ms" and then "1.2 s", changes nothing.
    """

    def __init__(self) -> None:
        self._first: Reading | None = None

    @property
    def unit(self) -> str:
        """The unit of the numbers, if they are known to be times."""
        return self._first.unit if self._first else ""

    @property
    def source(self) -> str:
        """What the numbers are, in words."""
        assert self._first
        names = list(filter(None, self._first.values))
        if len(names) > 1:
            return f"{self._first.source}, as the geometric mean of {count(len(names), 'benchmark')}"
        return " of ".join([self._first.source, *names])

    def number(self, reading: Reading) -> float:
        """Return the number of one run, or raise NoNumber."""
        first = self._first or reading
        if reading.source != first.source:
            raise NoNumber(f"it gave {reading.source}, where other runs gave {first.source}")
        if missing := [name for name in first.values if name not in reading.values]:
            raise NoNumber(f"it has no time for {some(missing, 3)}; choose other benchmarks with --metric")
        if bool(reading.unit) != bool(first.unit):
            units = [
                f"in {each.unit}" if each.unit else "without a unit of time" for each in (reading, first)
            ]
            raise NoNumber(f"its number is {units[0]}, and that of other runs is {units[1]}; use --metric")
        values = [reading.values[name] for name in first.values]
        for value in values:
            if not 0 < value < math.inf:
                raise NoNumber(f"{reading.source} is {value:g}, and only numbers above zero can be compared")
        self._first = first
        scale = NANOSECONDS[reading.unit] / NANOSECONDS[first.unit] if first.unit else 1
        return scale * (values[0] if len(values) == 1 else geometric_mean(values))
