"""The canonical form that assembly languages share: lines of statements, labels, .loc and .file."""

import posixpath
import re
from collections.abc import Callable, Container, Iterable, Mapping

from msgspec import Struct

from triage.kernels.canonical.graph import REFERENCE, Definition, literal
from triage.kernels.naming.mangling import without_hashes
from triage.kernels.reader import Context
from triage.model.kernel import PartKind

# A string that is left open ends with its line; failing there would scan the line again from each \".
STRING = r'"(?:(?>[^"\\\n]++|\\.))*+"?'
# .loc 1 12 3 prologue_end
LOC = re.compile(r"\.loc\s++(\d++)\s++(\d++)")
# .file 1 "/src" "dsp.hip" md5 0x1f, or .file 1 "/src/dsp.cu", 1700000000, 512
FILE = re.compile(rf"\.file[ \t]++(\d++)[ \t]++({STRING})(?:[ \t]++({STRING}))?")


def source_files(text: str, context: Context) -> dict[str, str]:
    paths = {number: (first[1:-1], second[1:-1]) for number, first, second in FILE.findall(text)}
    return {
        number: context.without_roots(posixpath.join(*path) if path[1] else path[0])
        for number, path in paths.items()
    }


def no_local_names(words: Iterable[str]) -> Mapping[str, str]:
    return {}


class AssemblyText(Struct, frozen=True):
    """What the definitions of one module have in common."""

    word: re.Pattern[str]  # its one group matches whatever can be a symbol, label or register
    label_prefix: str  # of the canonical labels
    private_prefix: str  # of the labels that only their own function can use
    symbols: Container[str]
    files: Mapping[str, str]

    def define(
        self,
        kind: PartKind,
        name: str,
        lines: Iterable[str],
        attributes: str = "",
        local_names: Callable[[Iterable[str]], Mapping[str, str]] = no_local_names,
    ) -> Definition:
        """Each line is one statement or label, without comments.

        `local_names` is given the words in order of first use, and renames those that are local.
        """
        statements, locations = self._without_idle_labels(*self._located(lines))
        labels = dict.fromkeys(line[:-1] for line in statements if line[-1] == ":")
        pieces = self.word.split(literal("\n".join(s if s[-1] == ":" else "  " + s for s in statements)))
        words = pieces[1::2]
        used = dict.fromkeys(words)
        renamed = {word: REFERENCE for word in used if word in self.symbols}
        renamed |= {old: new for old, new in local_names(used).items() if old not in renamed}
        renamed |= {label: f"{self.label_prefix}{number}" for number, label in enumerate(labels)}
        references = [word for word in words if renamed.get(word) == REFERENCE]
        pieces[1::2] = map(renamed.get, words, words)
        known = locations if any(locations) else ()
        return Definition(kind, without_hashes(name), "".join(pieces), references, known, literal(attributes))

    def _located(self, lines: Iterable[str]) -> tuple[list[str], list[str | None]]:
        statements, locations = [], []
        location = None
        for line in lines:
            if line.startswith(".loc") and (match := LOC.match(line)):
                file = self.files.get(match[1])
                location = f"{file}:{match[2]}" if file and match[2] != "0" else None
            elif line:
                statements.append(line)
                locations.append(location)
        return statements, locations

    def _without_idle_labels(
        self, statements: list[str], locations: list[str | None]
    ) -> tuple[list[str], list[str | None]]:
        """Debug info adds labels that no instruction uses."""
        prefix = self.private_prefix
        used = set(self.word.findall("\n".join(s for s in statements if prefix in s and s[-1] != ":")))
        kept = [
            number
            for number, line in enumerate(statements)
            if line[-1] != ":" or not line.startswith(prefix) or line[:-1] in used
        ]
        return [statements[number] for number in kept], [locations[number] for number in kept]
