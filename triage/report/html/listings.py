"""Lays out an explanation's machine code for the page: beside its source, and as a plot of live registers."""

from itertools import groupby
from typing import NamedTuple

from triage.model.explanation import ListedLine, Listing

WIDTH, HEIGHT = 600, 120  # of the plot's area


class Run(NamedTuple):
    """Instructions in a row that come from one source line and lie equally deep in loops."""

    start: int
    source: ListedLine | None
    depth: int
    live_vgprs: list[int]
    code: list[str]


class Plot(NamedTuple):
    """The shapes of a plot, in the units of WIDTH and HEIGHT."""

    outline: str  # the points of a polygon
    loops: list[tuple[float, float]]  # the left edge and the width of each loop; nested ones overlap
    peak: int  # the index of the first instruction at which the most are live
    peak_at: tuple[float, float]


def runs(listing: Listing) -> list[Run]:
    """Group the instructions of a listing by their source line."""
    code = listing.code.split("\n")
    grouped = groupby(range(len(code)), lambda index: (listing.sources[index], listing.loop_depths[index]))
    found = []
    for (source, depth), members in grouped:
        first, *others = members
        span = slice(first, first + len(others) + 1)
        line = None if source is None else listing.lines[source]
        found.append(Run(first, line, depth, listing.live_vgprs[span], code[span]))
    return found


def plot(listing: Listing, most: int) -> Plot:
    """Plot the live registers along a kernel. `most` is the number at the top, which both sides share."""
    live, step = listing.live_vgprs, WIDTH / len(listing.live_vgprs)

    def height(registers: int) -> float:
        return round(HEIGHT * (1 - registers / max(most, 1)), 1)

    points = [(0.0, float(HEIGHT))]
    for registers, members in groupby(range(len(live)), live.__getitem__):
        indices = list(members)
        points += [(round(index * step, 1), height(registers)) for index in (indices[0], indices[-1] + 1)]
    loops = []
    for depth in range(1, max(listing.loop_depths) + 1):
        inside = [each >= depth for each in listing.loop_depths]
        for is_inside, members in groupby(range(len(live)), inside.__getitem__):
            indices = list(members)
            loops += [(round(indices[0] * step, 1), round(len(indices) * step, 1))] if is_inside else []
    peak = live.index(max(live))
    outline = " ".join(f"{x:g},{y:g}" for x, y in [*points, (WIDTH, HEIGHT)])
    return Plot(outline, loops, peak, (round((peak + 0.5) * step, 1), height(live[peak])))
