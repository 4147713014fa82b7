"""Words the number of things, and shortens long lists of them."""

from collections.abc import Sequence


def count(number: int, noun: str) -> str:
    """Return the number with its noun in the singular or the plural: "1 kernel", "1,200 crashes"."""
    return f"{number:,} {noun}" + ("" if number == 1 else "es" if noun.endswith(("sh", "ss")) else "s")


def some(items: Sequence[str], limit: int) -> str:
    """List the first `limit` items and count the rest: "a, b and 3 more". A single extra item is listed."""
    if len(items) <= limit + 1:
        return ", ".join(items)
    return f"{', '.join(items[:limit])} and {len(items) - limit:,} more"
