"""Makes the canonical form of AMDGPU assembly and PTX, which share statements, labels, .loc and .file."""

import posixpath
import re
from collections.abc import Callable, Container, Iterable, Iterator, Mapping

from msgspec import Struct

from triage.kernels.canonical.brackets import STRING
from triage.kernels.canonical.graph import REFERENCE, Definition, literal
from triage.kernels.naming.mangling import without_hashes
from triage.kernels.reader import Context
from triage.model.kernel import PartKind

# .loc 1 12 3 prologue_end
LOC = re.compile(r"\.loc\s++(\d++)\s++(\d++)")
# .file 1 "/src" "dsp.hip" md5 0x1f, or .file 1 "/src/dsp.cu", 1700000000, 512
FILE = re.compile(rf"\.file[ \t]++(\d++)[ \t]++({STRING})(?:[ \t]++({STRING}))?")


def source_files(text: str, context: Context) -> dict[str, str]:
    """Return the path of each source file that a .file directive names, by its number."""
    paths = {number: (first[1:-1], second[1:-1]) for number, first, second in FILE.findall(text)}
    return {
        number: context.without_roots(posixpath.join(*path) if path[1] else path[0])
        for number, path in paths.items()
    }


class AssemblyText(Struct, frozen=True):
    """Makes the definitions of one module of assembly."""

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
        local_names: Callable[[Iterable[str]], Mapping[str, str]] = lambda words: {},
    ) -> Definition:
        """Return a function's or variable's definition, with numbered labels and symbols as references.

        Each line is one statement or label, without comments. `local_names` is given the words in order of
        first use, and returns new names for those that are local.
        """
        located = self._without_unused_labels([*self._located(lines)])
        statements, locations = [line for line, _ in located], [location for _, location in located]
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

    def _located(self, lines: Iterable[str]) -> Iterator[tuple[str, str | None]]:
        """Yield each statement with the "file:line" of the .loc before it."""
        location = None
        for line in lines:
            if line.startswith(".loc") and (match := LOC.match(line)):
                file = self.files.get(match[1])
                location = f"{file}:{match[2]}" if file and match[2] != "0" else None
            elif line:
                yield line, location

    def _without_unused_labels(self, lines: list[tuple[str, str | None]]) -> list[tuple[str, str | None]]:
        """Drop the labels that no instruction uses, which debug info adds."""
        prefix = self.private_prefix
        used = set(self.word.findall("\n".join(s for s, _ in lines if prefix in s and s[-1] != ":")))
        return [(s, at) for s, at in lines if s[-1] != ":" or not s.startswith(prefix) or s[:-1] in used]
