"""Which file of a baseline is which file now, judged only by their paths and their findings."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping

Evidence = Mapping[str, Counter[Hashable]]  # for each file, signs of its findings that survive a move

_MAX_SHARING = 50  # a name or a sign that more files share than this tells nothing


def _suffixes(path: str) -> list[str]:
    parts = path.split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]


def _likeness(old: Counter[Hashable], new: Counter[Hashable]) -> float:
    return (old & new).total() / min(old.total(), new.total())


def _by_path(gone: Evidence, fresh: Evidence) -> Iterator[tuple[tuple[float, ...], str, str]]:
    """Another build folder, or a move: the end of the path stays."""
    ending_in = defaultdict(list)
    for file in fresh:
        for suffix in _suffixes(file):
            ending_in[suffix].append(file)
    for file, signs in gone.items():
        for suffix in _suffixes(file):
            if len(others := ending_in.get(suffix, [])) <= _MAX_SHARING:
                for other in others:
                    yield (1 + suffix.count("/"), _likeness(signs, fresh[other])), file, other


def _by_findings(gone: Evidence, fresh: Evidence) -> Iterator[tuple[tuple[float, ...], str, str]]:
    """A new name: most of the findings stay, on the same source text."""
    showing = defaultdict(list)
    for file, signs in fresh.items():
        for sign in signs:
            showing[sign].append(file)
    for file, signs in gone.items():
        others = {other for sign in signs if len(showing[sign]) <= _MAX_SHARING for other in showing[sign]}
        for other in sorted(others):
            if (likeness := _likeness(signs, fresh[other])) > 0.5:
                yield (0, likeness, (signs & fresh[other]).total()), file, other


def moved_files(old: Evidence, new: Evidence) -> dict[str, str]:
    """Old path to new path, one to one, among the files that only one side names."""
    gone = {file: signs for file, signs in old.items() if file not in new}
    fresh = {file: signs for file, signs in new.items() if file not in old}
    candidates = [*_by_path(gone, fresh), *_by_findings(gone, fresh)]
    moves: dict[str, str] = {}
    for _, file, other in sorted(candidates, key=lambda candidate: candidate[0], reverse=True):
        if file not in moves and other in fresh:
            moves[file] = other
            del fresh[other]
    return moves
