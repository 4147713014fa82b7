"""`triage cache`."""

from triage.jobs.project import driver_errors
from triage_bisect.cache import Cache

UNITS = ("B", "KiB", "MiB", "GiB", "TiB")


def describe_cache() -> list[tuple[str, str]]:
    with driver_errors():
        cache = Cache.from_environment()
    usage = cache.usage()
    sizes = {part: _size(size) for part, size in usage.items()}
    total = f"{_size(sum(usage.values()))} of {_size(cache.limit)}"
    return [("folder", str(cache.folder)), *sizes.items(), ("total", total)]


def clear_cache() -> None:
    with driver_errors():
        Cache.from_environment().clear()


def _size(count: int) -> str:
    power = min(max(count.bit_length() - 1, 0) // 10, len(UNITS) - 1)
    return f"{count / 1024**power:.1f} {UNITS[power]}" if power else f"{count} B"
