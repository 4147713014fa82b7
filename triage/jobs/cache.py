"""`triage cache`: describes and clears the cache."""

from triage.jobs.project.project import driver_errors
from triage_bisect.api.builds import Cache

UNITS = ("B", "KiB", "MiB", "GiB", "TiB")


def describe_cache() -> list[tuple[str, str]]:
    """Return the cache's folder and the size of each part, as labels and values."""
    with driver_errors():
        cache = Cache.from_environment()
    usage = cache.usage()
    sizes = {part: _size(size) for part, size in usage.items()}
    total = f"{_size(sum(usage.values()))} of {_size(cache.limit)}"
    return [("folder", str(cache.folder)), *sizes.items(), ("total", total)]


def clear_cache() -> None:
    """Empty the cache, apart from what a running triage is using."""
    with driver_errors():
        Cache.from_environment().clear()


def _size(count: int) -> str:
    power = min(max(count.bit_length() - 1, 0) // 10, len(UNITS) - 1)
    return f"{count / 1024**power:.1f} {UNITS[power]}" if power else f"{count} B"
