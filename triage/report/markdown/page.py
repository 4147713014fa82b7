"""Fits sections into the size of a GitHub comment or issue, and says what did not fit."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

from triage.text.counting import count

T = TypeVar("T")

# GitHub allows 65,536 characters. Counting bytes is safe however it counts them.
LIMIT = 64_000
NOTE_BYTES = 120


class Section(NamedTuple):
    """A heading that is always shown, and items that are left out if the page is too long."""

    head: str
    items: Sequence[str] = ()
    total: int = 0  # of items, with those that were never written
    noun: str = ""


def listing(
    head: str, things: Sequence[T], write: Callable[[T], str], noun: str, most: int = 200
) -> list[Section]:
    """Return one section that lists at most `most` of the things, or no section if there are none."""
    return [Section(head, [write(thing) for thing in things[:most]], len(things), noun)] if things else []


def _size(text: str) -> int:
    return len(text.encode("utf-8", "replace"))


def _within(section: Section, room: int) -> str:
    """Return the section with the items that fit in `room` bytes."""
    kept = []
    for item in section.items:
        if _size(item) <= room:
            kept.append(item)
            room -= _size(item)
    text = (section.head + "".join(kept)).rstrip("\n") + "\n"
    if cut := section.total - len(kept):
        text += (
            f"\n_Cut to fit: {count(cut, 'more ' + section.noun)}, left out here but in the full report._\n"
        )
    return text


def fit(sections: Sequence[Section], limit: int = LIMIT) -> str:
    """Join the sections within `limit` bytes.

    Small ones stay whole, and the large ones share the rest equally.
    """
    room = limit - sum(_size(section.head) + NOTE_BYTES for section in sections)
    sizes = [sum(map(_size, section.items)) for section in sections]
    texts = {}
    for done, index in enumerate(sorted(range(len(sections)), key=sizes.__getitem__)):
        share = min(room // (len(sections) - done), sizes[index])
        texts[index] = _within(sections[index], share)
        room -= share
    return "\n".join(texts[index] for index in range(len(sections)))
