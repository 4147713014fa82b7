"""Reads and compares dumps that are given as text."""

import re
from pathlib import Path

from hypothesis import strategies as st

from triage.compare.snapshots import Options, compare
from triage.containers.blob import Bytes
from triage.containers.member import Member
from triage.kernels.reader import Context
from triage.kernels.snapshot import read_members

DATA = Path(__file__).parent / "data"
randoms = st.randoms(use_true_random=True)


def sample(pattern):
    """The text of the first file that matches."""
    return sorted(DATA.glob(pattern))[0].read_text()


def one_of(texts):
    """Draws by name, so that a failure does not print a whole dump."""
    return st.sampled_from(list(texts)).map(texts.get)


def read(files, context=None):
    """`files` is one file's content, or a dict of them by path."""
    files = files if isinstance(files, dict) else {"dump": files}
    members = [
        Member(name, Bytes(data.encode() if isinstance(data, str) else data)) for name, data in files.items()
    ]
    return read_members(members, context or Context())


def diff(old, new):
    return compare(read(old), read(new), Options())


def changes(old, new):
    """The status of each kernel that is not unchanged; "outside" for launch code that differs."""
    return changes_in(diff(old, new))


def changes_in(comparison):
    assert comparison.complete, comparison.gaps
    outside = {unit.name: "outside" for unit in comparison.outside_kernels}
    return outside | {row.name: row.status for row in comparison.kernels}


def edited(text, old, new):
    assert old in text, old
    return text.replace(old, new, 1)


def changed_lines(comparison):
    texts = [stage.diff or "" for row in comparison.kernels for stage in row.stages]
    return [line for text in texts for line in text.splitlines()[2:] if line.startswith(("+", "-"))]


def stages_of(kernel):
    return [stage.name for stage in kernel.stages]


def shuffled_names(text, pattern, spelling, random):
    """Gives each name that the pattern matches another, one to one."""
    names = list(dict.fromkeys(re.findall(pattern, text)))
    numbers = dict(zip(names, random.sample(range(10 * len(names)), len(names)), strict=True))
    return re.sub(pattern, lambda match: spelling.format(numbers[match[0]]), text)


def mutated(text, pattern, random, start=0, end=None):
    """Appends a digit to one match of the pattern."""
    match = random.choice(list(re.compile(pattern).finditer(text, start, end or len(text))))
    return text[: match.end()] + "7" + text[match.end() :]


def unnoticed_cuts(text, name="dump", count=150):
    """The cuts that leave a complete "no changes" against the whole text, by the length that remains."""
    whole = read({name: text})
    line_ends = [match.end() for match in re.finditer("\n", text)]
    cuts = {*range(0, len(text), len(text) // count + 1), *line_ends[:: len(line_ends) // count + 1]}
    comparisons = ((cut, compare(whole, read({name: text[:cut]}), Options(diffs=0))) for cut in sorted(cuts))
    return [cut for cut, comparison in comparisons if comparison.complete and not changes_in(comparison)]
