"""Which file of a baseline is which file now, when the two logs come from different folders.

Calling a new finding `existing` hides it, so in doubt two files are different.
Equal findings alone prove nothing: `hipDeviceSynchronize();` reads the same in every file.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from functools import cache

from rapidfuzz.distance import Postfix, Prefix

from triage.findings.paths import is_absolute

Places = Mapping[str, set[tuple[int | None, str]]]  # for each file, the line and source text of its findings

_MIN_SAME_TEXTS = 3  # of source lines, to show that two folders are checkouts of one project
_MAX_SHARING = 50  # a name that more files share than this tells nothing
# ..    build-gfx90a    cmake-build-debug    tmpk3j2_x    pip-req-build-4b1x    bazel-out    run17    1842
_BUILD_FOLDER = re.compile(
    r"(?i)\.\.|.*build.*|te?mp.*|out|bazel-.*|debug|release|(?:run|job|pytest)?[-_]?\d+"
)
# old    baseline    pr-1842    v6.4    4be91d0    repo-main
_CHECKOUT_FOLDER = re.compile(
    r"(?i)(?:.*[-_])?(?:old|new|base|baseline|head|before|after|good|bad|main|master|pr-?\d+"
    r"|v?\d+(?:\.\d+)+|[0-9a-f]{7,40})"
)
_HOMES = ("/home", "/Users")


def _suffixes(path: str) -> list[str]:
    parts = path.split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]


class _Sides:
    def __init__(self, old: Places, new: Places) -> None:
        self._old, self._new = old, new
        self._old_folders, self._new_folders = (_folders(side) for side in (old, new))
        self._unmoved_folders = _folders(old.keys() & new.keys())
        self._have_same_findings = cache(self._compare_folders)

    def are_one_file(self, old: str, new: str) -> bool:
        """Whether two paths with the same ending differ only in the folder where the build ran."""
        old_parts, new_parts = old.split("/"), new.split("/")
        shared = Postfix.similarity(old_parts, new_parts)
        old_root, new_root = old_parts[:-shared], new_parts[:-shared]
        if is_absolute(old) != is_absolute(new):
            relative_root = new_root if is_absolute(old) else old_root
            return all(map(_BUILD_FOLDER.fullmatch, relative_root))
        start = Prefix.similarity(old_root, new_root)
        if all(map(_BUILD_FOLDER.fullmatch, old_root[start:] + new_root[start:])):
            return True
        if not is_absolute(old):
            return False
        # Two folders are not each other's copy if one log names files in both.
        old_folder, new_folder = "/".join(old_root), "/".join(new_root)
        are_nested = start in (len(old_root), len(new_root))
        if not are_nested and (old_folder in self._new_folders or new_folder in self._old_folders):
            return False
        parent = "/".join(old_root[:start])
        if start <= 1 or parent in _HOMES:  # /home/a/gemm.hip and /ci/gemm.hip, or /home/b/gemm.hip
            return True
        # /src/gemm/kernel.hip and /src/scan/kernel.hip may be two checkouts, or two parts of one.
        if parent in self._unmoved_folders:
            return False
        are_named_so = not are_nested and all(
            _CHECKOUT_FOLDER.fullmatch(root[start]) for root in (old_root, new_root)
        )
        return are_named_so or self._have_same_findings(old_folder, new_folder)

    def _compare_folders(self, old_folder: str, new_folder: str) -> bool:
        """Return whether the findings show that two folders hold the same files.

        They do if all findings of one file stayed at their lines, or if several source lines are the same.
        """
        same_texts = set()
        for file, before in self._old.items():
            twin = new_folder + file.removeprefix(old_folder)
            if file.startswith(f"{old_folder}/") and (after := self._new.get(twin)):
                if before <= after:
                    return True
                texts = {text for _, text in before if text} & {text for _, text in after}
                same_texts |= {(file, text) for text in texts}
        return len(same_texts) >= _MIN_SAME_TEXTS


def _folders(files: Collection[str]) -> set[str]:
    """Return every folder above one of the files."""
    return {file[:at] for file in files for at, letter in enumerate(file) if letter == "/"}


def _with_same_ending(gone: Collection[str], fresh: Collection[str]) -> Iterator[tuple[int, str, str]]:
    ending_in = defaultdict(list)
    for file in fresh:
        for suffix in _suffixes(file):
            ending_in[suffix].append(file)
    for file in gone:
        for suffix in _suffixes(file):
            if len(others := ending_in.get(suffix, [])) <= _MAX_SHARING:
                yield from ((suffix.count("/"), file, other) for other in others)


def moved_files(old: Places, new: Places, settled: Collection[str] = ()) -> dict[str, str]:
    """Map old paths to new ones, one to one, among the files that only one side names.

    `settled` holds the files that are known to have stayed, or to have been renamed.
    """
    gone = [file for file in old if file not in new and file not in settled]
    fresh = dict.fromkeys(file for file in new if file not in old and file not in settled)
    sides = _Sides(old, new)
    moves: dict[str, str] = {}
    for _, file, other in sorted(_with_same_ending(gone, fresh), key=lambda pair: -pair[0]):
        if file not in moves and other in fresh and sides.are_one_file(file, other):
            moves[file] = other
            del fresh[other]
    return moves
