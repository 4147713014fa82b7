"""Chooses partners among kernels that no exact key tells apart, in time linear in their number."""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence

from rapidfuzz.distance import Indel

from triage.compare.pairing.groups import grouped, unpaired
from triage.model.errors import NoDetail, Unreadable
from triage.model.kernel import Kernel

Pairs = list[tuple[Kernel, Kernel]]
Score = Callable[[Kernel, Kernel], float]

# The words and punctuation of "void ck::gemm<float, 256>(float const*)"
TOKEN = re.compile(r"\w+|[^\w\s]")
BRACKET_OR_COMMA = re.compile(r"[<>(){},]")
DIGITS = re.compile(r"\d+")
ALL_PAIRS = 4096  # with more possible pairs than this, only neighbours in sorted order are scored
NEIGHBOURS = 6
SKETCH_LENGTH = 4000
LEAST_SIMILARITY = 0.7  # for kernels of different functions, both name and body must be this alike
LEAST_LEAD = 0.02  # the lead over the runner-up


def function_name(name: str) -> str:
    """Return the bare name of a function: "ck::gemm" for "void ck::gemm<float>(float*)"."""
    plain = name.replace("(anonymous namespace)", "")
    end = BRACKET_OR_COMMA.search(plain)
    return (plain[: end.start()] if end else plain).rpartition(" ")[2]


def _arguments(name: str) -> tuple[list[str], list[str]]:
    """Return the outermost template arguments and parameters in a name."""
    lists: dict[str, list[str]] = {"<": [], "(": [], "{": []}
    depth = start = 0
    current = lists["<"]
    name = name.replace("(anonymous namespace)", "")
    for match in BRACKET_OR_COMMA.finditer(name):
        mark = match[0]
        if depth == 1 and mark not in lists:
            current.append(name[start : match.start()].strip())
        if depth == 0 and mark in lists:
            current = lists[mark]
        depth = depth + 1 if mark in lists else max(depth - (mark != ","), 0)
        if depth == 1 and (mark in lists or mark == ","):
            start = match.end()
    return lists["<"], lists["("]


def _candidates(
    old: list[Kernel], new: list[Kernel], text: Callable[[Kernel], str]
) -> Iterator[tuple[int, int]]:
    if len(old) * len(new) <= ALL_PAIRS:
        yield from ((a, b) for a in range(len(old)) for b in range(len(new)))
        return
    for step in (1, -1):  # names that differ near the start are neighbours when read backwards
        ordered = sorted((text(kernel)[::step], index) for index, kernel in enumerate(new))
        for a, kernel in enumerate(old):
            at = bisect_left(ordered, (text(kernel)[::step], a))
            yield from ((a, b) for _, b in ordered[max(at - NEIGHBOURS, 0) : at + NEIGHBOURS])


def _ranked(
    old: list[Kernel], new: list[Kernel], score: Score, text: Callable[[Kernel], str]
) -> list[tuple[float, int, int]]:
    scored = ((score(old[a], new[b]), a, b) for a, b in set(_candidates(old, new, text)))
    return sorted(scored, key=lambda row: (-row[0], row[1], row[2]))


def _best_first(old: list[Kernel], new: list[Kernel], score: Score, text: Callable[[Kernel], str]) -> Pairs:
    """Make as many pairs as the smaller side has kernels, the best scores first."""
    olds, news = dict(enumerate(old)), dict(enumerate(new))
    pairs = [
        (olds.pop(a), news.pop(b)) for _, a, b in _ranked(old, new, score, text) if a in olds and b in news
    ]
    return pairs + list(zip(sorted(olds.values(), key=text), sorted(news.values(), key=text), strict=False))


def _clear_winners(old: list[Kernel], new: list[Kernel], score: Score, lead: float) -> Pairs:
    """Return the pairs that score above zero and beat every free rival.

    Copies of one kernel are no rivals.
    """
    ranked = [row for row in _ranked(old, new, score, lambda kernel: kernel.name) if row[0] > 0]
    rivals: dict[tuple[str, int], list[tuple[float, int, int]]] = defaultdict(list)
    for row in ranked:
        rivals["old", row[1]].append(row)
        rivals["new", row[2]].append(row)
    olds, news = dict(enumerate(old)), dict(enumerate(new))

    def contested(best: float, a: int, b: int) -> bool:
        return any(
            other > best - lead
            and x in olds
            and y in news
            and (old[x].name, new[y].name) != (old[a].name, new[b].name)
            for other, x, y in rivals["old", a] + rivals["new", b]
        )

    pairs: Pairs = []
    count = -1
    while count < len(pairs):  # each pair made can clear the way for another
        count = len(pairs)
        ranked = [row for row in ranked if row[1] in olds and row[2] in news]
        for best, a, b in ranked:
            if a in olds and b in news and not contested(best, a, b):
                pairs.append((olds.pop(a), news.pop(b)))
        if len(pairs) - count < len(ranked) // ALL_PAIRS:
            break
    return pairs


def _sequence_score(sequence: Callable[[Kernel], Sequence[Hashable]]) -> Score:
    """Return a score that compares two kernels by a sequence, which is made once for each."""
    numbers: dict[Hashable, int] = {}
    made: dict[int, list[int]] = {}

    def numbered(kernel: Kernel) -> list[int]:
        if id(kernel) not in made:
            made[id(kernel)] = [numbers.setdefault(item, len(numbers)) for item in sequence(kernel)]
        return made[id(kernel)]

    return lambda old, new: Indel.normalized_similarity(numbered(old), numbered(new))


def _sketch(kernel: Kernel) -> Sequence[Hashable]:
    try:
        return kernel.stages[-1].sketch()[:SKETCH_LENGTH] if kernel.stages else [id(kernel)]
    except (NoDetail, Unreadable):
        return [id(kernel)]


def _name_tokens(kernel: Kernel) -> list[str]:
    return TOKEN.findall(kernel.name)


def by_origin(old: list[Kernel], new: list[Kernel]) -> Pairs:
    """Pair kernels by the similarity of their symbols and files."""

    def text(kernel: Kernel) -> str:
        return f"{kernel.symbol} {kernel.origin}"

    return _best_first(old, new, lambda a, b: Indel.normalized_similarity(text(a), text(b)), text)


def by_name(old: list[Kernel], new: list[Kernel]) -> Pairs:
    """Pair kernels by the similarity of their demangled names."""
    names = _sequence_score(_name_tokens)
    return _best_first(old, new, lambda a, b: names(a, b) + (a.origin == b.origin) / 1000, lambda k: k.name)


def by_body(old: list[Kernel], new: list[Kernel]) -> Pairs:
    """Pair kernels by the similarity of their code."""
    return _best_first(old, new, _sequence_score(_sketch), lambda kernel: kernel.symbol)


def by_variant(old: list[Kernel], new: list[Kernel]) -> Pairs:
    """Pair Triton kernels by the similarity of their constants and options."""
    variants, bodies = _sequence_score(lambda kernel: kernel.variant), _sequence_score(_sketch)
    return _best_first(old, new, lambda a, b: variants(a, b) + bodies(a, b) / 1000, lambda k: str(k.variant))


def _distinguishing_arguments(side: list[Kernel], other: list[Kernel], which: slice) -> list[Hashable]:
    """Return, for each instance of a template, the arguments that set it apart and that both sides know."""
    rows = [[item for items in _arguments(kernel.name)[which] for item in items] for kernel in side]
    known = {token for kernel in other for token in _name_tokens(kernel)}
    counts = Counter(cell for row in rows for cell in enumerate(row))
    return [
        tuple(
            token
            for cell in enumerate(row)
            if counts[cell] < len(rows)
            for token in (*TOKEN.findall(cell[1]), ",")
            if token in known
        )
        for row in rows
    ]


def _unique(
    old: list[Kernel], new: list[Kernel], keys: Callable[[list[Kernel], list[Kernel]], list[Hashable]]
) -> Pairs:
    """Pair the kernels whose key belongs to one name on each side."""
    groups = grouped(old, keys(old, new), new, keys(new, old))
    pairs: Pairs = []
    for olds, news in groups.values():
        if len({kernel.name for kernel in olds}) == len({kernel.name for kernel in news}) == 1:
            pairs += by_origin(olds, news)
    return pairs


def by_arguments(old: list[Kernel], new: list[Kernel]) -> Pairs:
    """Pair the instances of one function whose signature or template arguments changed."""
    names, bodies = _sequence_score(_name_tokens), _sequence_score(_sketch)
    steps: list[Callable[[list[Kernel], list[Kernel]], Pairs]] = [
        lambda a, b: _unique(a, b, lambda side, _: [tuple(_arguments(kernel.name)[0]) for kernel in side]),
        lambda a, b: _unique(a, b, lambda side, other: _distinguishing_arguments(side, other, slice(0, 1))),
        lambda a, b: _unique(a, b, lambda side, other: _distinguishing_arguments(side, other, slice(0, 2))),
        lambda a, b: _clear_winners(a, b, names, lead=1e-9),
        lambda a, b: _clear_winners(a, b, lambda x, y: names(x, y) + bodies(x, y), lead=LEAST_LEAD),
    ]
    pairs: Pairs = []
    for step in steps:
        if old and new:
            found = step(old, new)
            pairs += found
            old, new = unpaired(old, new, found)
    return pairs


def _last_name(kernel: Kernel) -> str:
    """Return a kernel's name without its generated parts, and without namespaces, which unrelated
    ones share.
    """
    name = kernel.stem if kernel.stem and kernel.name == kernel.symbol else kernel.name
    return function_name(name).rpartition("::")[2]


def clearly_closest(old: list[Kernel], new: list[Kernel]) -> Pairs:
    """Pair kernels that were renamed and edited at once, where name and code leave no doubt."""
    names, bodies = _sequence_score(_name_tokens), _sequence_score(_sketch)

    functions = {id(kernel): _last_name(kernel) for kernel in (*old, *new)}

    def score(a: Kernel, b: Kernel) -> float:
        first, second = functions[id(a)], functions[id(b)]
        if first != second and DIGITS.sub("", first) == DIGITS.sub("", second):
            return 0  # pass_1 is not pass_2
        name_score = Indel.normalized_similarity(first, second)
        if name_score < LEAST_SIMILARITY or (body := bodies(a, b)) < LEAST_SIMILARITY:
            return 0
        return name_score + names(a, b) + body

    return _clear_winners(old, new, score, LEAST_LEAD)
