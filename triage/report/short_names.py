"""Shortens long C++ names to what tells them apart."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import groupby
from os.path import commonprefix

from triage.kernels.naming.signatures import (
    ANONYMOUS,
    DROPPED,
    SHORT_ARGUMENT,
    USUAL_START,
    Node,
    Signature,
    function_scope,
    function_word,
    signature,
)
from triage.model.groups import by_key
from triage.report.escaping import cut_middle

WIDTH = 64  # a name this long is left alone
WIDTH_OF_DIFFERENCES = 120
LONGEST_WITH_SHORT_RUNS = 150
LONGEST = 240
SHORT_RUN = 16  # a run of arguments this short is shown, since "..." would save next to nothing
TILE = ("MPerBlock", "NPerBlock", "KPerBlock", "BlockTile")
# "unsigned long", "float const*", "__half*", "HIP_vector_type": parameters that say nothing about a kernel
PLAIN_TYPE = re.compile(
    r"(?:void|bool|char|short|int|long|signed|unsigned|float|double|half|_\w+|HIP_vector_type|\w*(?:complex|bfloat)\w*)\b"
)

Place = tuple[int, ...]  # the way down to an argument
FUNCTION, PARAMETERS = (0,), (1,)


def _words(node: Node, place: Place) -> Iterator[tuple[Place, str]]:
    """Yield the place and the text of each node of a name's tree."""
    yield place, node.word + node.tail
    for index, child in enumerate(node.children):
        yield from _words(child, (*place, index))


def _distinguishing_places(words: list[dict[Place, str]]) -> list[set[Place]]:
    """Return, for each name, the leftmost arguments that together set it apart from all the others."""
    distinguishing: list[set[Place]] = [set() for _ in words]
    alike = [list(range(len(words)))]
    for place in sorted({place for each in words for place in each}):
        still_alike = []
        for group in alike:
            by_word = by_key(group, {index: words[index].get(place) for index in group}.get)
            if len(by_word) > 1:
                for index in group:
                    distinguishing[index].add(place)
            still_alike += [members for members in by_word.values() if len(members) > 1]
        alike = still_alike
    return distinguishing


def _tile_places(node: Node, place: Place) -> Iterator[Place]:
    """Yield the places of the arguments that give a Composable Kernel tile's size."""
    for index, child in enumerate(node.children):
        if node.names and node.names[index] in TILE:
            yield (*place, index)
        yield from _tile_places(child, (*place, index))


def _opening_places(function: Node) -> set[Place]:
    """Choose what to show of a template's only instance: its tile size, or the first arguments that fit."""
    if tile := set(_tile_places(function, FUNCTION)):
        return tile
    places: set[Place] = set()
    for index in range(len(function.children)):
        if places and len(_shown(function, FUNCTION, places | {(*FUNCTION, index)})) > WIDTH:
            break
        places.add((*FUNCTION, index))
    return places


def _arguments(node: Node, place: Place, places: set[Place], short_run: int) -> Iterator[str]:
    """Yield the arguments at these places, and "..." where others were dropped.

    Named arguments need no position, so one "..." at their end stands for all the rest.
    """
    wanted = {each[len(place)] for each in places if each[: len(place)] == place and each != place}
    for is_wanted, run in groupby(range(len(node.children)), wanted.__contains__):
        if is_wanted:
            for index in run:
                child, here = node.children[index], (*place, index)
                if child.names and here not in places:  # the names say enough without the template's own
                    yield from _arguments(child, here, places, short_run)
                else:
                    yield (f"{node.names[index]}=" if node.names else "") + _shown(
                        child, here, places, short_run
                    )
        elif not node.names:
            text = ", ".join(node.children[index].text for index in run)
            yield text if len(text) <= short_run else DROPPED
    if node.names and not wanted.issuperset(range(len(node.children))):
        yield DROPPED


def _listed(node: Node, place: Place, places: set[Place], short_run: int = SHORT_RUN) -> str:
    runs = groupby(_arguments(node, place, places, short_run), DROPPED.__eq__)
    return ", ".join(DROPPED if dropped else ", ".join(run) for dropped, run in runs)


def _shown(node: Node, place: Place, places: set[Place], short_run: int = SHORT_RUN) -> str:
    """Print a node with only the arguments at these places, and "..." for the others."""
    if not node.children or len(node.text) <= (WIDTH if place == FUNCTION else SHORT_ARGUMENT):
        return node.text
    return f"{node.word}<{_listed(node, place, places, short_run)}>{node.tail}"


def _overload_place(function: Node, parameters: Node) -> set[Place]:
    """Return the place of the first parameter if it has a class type, such as a random number engine.

    That tells overloads apart, even those that the report does not list.
    """
    if not parameters.children:
        return set()
    word = parameters.children[0].word.split(" ")[0].rstrip("*&")
    return set() if PLAIN_TYPE.match(word) or word in function.text else {(*PARAMETERS, 0)}


def _family_labels(family: list[Signature]) -> list[str]:
    """Return labels for the instances and overloads of one function."""
    words = [
        dict([*_words(each.function, FUNCTION), *_words(each.parameters, PARAMETERS)]) for each in family
    ]
    differing = {
        place for each in words for place, _ in each.items() ^ words[0].items() if place[:1] == FUNCTION
    }
    labels = []
    for (function, parameters), distinguishing in zip(family, _distinguishing_places(words), strict=True):
        label = _shown(function, FUNCTION, differing or _opening_places(function))
        if len(label) > WIDTH_OF_DIFFERENCES and differing:
            label = _shown(function, FUNCTION, distinguishing)
        if len(label) > LONGEST_WITH_SHORT_RUNS:
            label = _shown(function, FUNCTION, distinguishing, short_run=0)
        if len(label) <= WIDTH_OF_DIFFERENCES:
            distinguishing |= _overload_place(function, parameters)
        if any(place[:1] == PARAMETERS for place in distinguishing):
            label += f"({_listed(parameters, PARAMETERS, distinguishing)})"
        labels.append(label)
    return labels


def _disambiguated(label: str, names: list[str]) -> list[str]:
    """Make distinct labels for names that got the same one, by adding the stretch in which they differ."""
    start = len(commonprefix(names))  # noqa: RUF071
    end = len(commonprefix([name[start:][::-1] for name in names]))  # noqa: RUF071
    stretches = [name[max(start - 8, 0) : len(name) - max(end - 8, 0)] for name in names]
    labels = [f"{label} [{cut_middle(stretch, 48)}]" for stretch in stretches]
    if len(set(labels)) < len(labels):
        return [f"{label} #{number}" for number, label in enumerate(labels, 1)]
    return labels


@lru_cache(maxsize=1 << 12)  # each format of a saved report asks for the same
def _labels(names: tuple[str, ...]) -> dict[str, str]:
    if max(map(len, names)) <= WIDTH:
        labels = [
            name.removeprefix("void ") if USUAL_START.match(name.replace(ANONYMOUS, "")) else name
            for name in names
        ]
    else:
        # Namesakes from different namespaces must not look like instances of one template.
        whole_scope = len(set(map(function_scope, names))) > 1
        family = [signature(name, whole_scope=whole_scope) for name in names]
        if len(set(family)) < len(family):  # some differ only in the namespace of a type
            family = [signature(name, whole_scope=whole_scope, qualified_types=True) for name in names]
        labels = _family_labels(family)
    cut = {name: cut_middle(label or name, LONGEST) for name, label in zip(names, labels, strict=True)}
    short: dict[str, str] = {}
    for label, alike in by_key(names, cut.__getitem__).items():
        short.update(zip(alike, [label] if len(alike) == 1 else _disambiguated(label, alike), strict=True))
    return short


class ShortNames(Mapping[str, str]):
    """A mapping from each kernel name to a short label. Different names get different labels.

    The labels of one function's instances are computed when the first is asked for, since a screen shows few.
    """

    def __init__(self, names: Iterable[str]) -> None:
        self._functions = {name: function_word(name)[:WIDTH] for name in dict.fromkeys(names)}
        self._families = by_key(self._functions, self._functions.__getitem__)
        self._labels: dict[str, str] = {}

    def __getitem__(self, name: str) -> str:
        if name not in self._labels:
            self._labels.update(_labels(tuple(self._families[self._functions[name]])))
        return self._labels[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._functions)

    def __len__(self) -> int:
        return len(self._functions)
