"""The diff of one stage of one kernel."""

from collections.abc import Callable, Sequence
from functools import cached_property
from operator import methodcaller

import xxhash

from triage.compare.diff import lines
from triage.compare.diff.part_names import relabelled
from triage.compare.diff.renumbering import renumber
from triage.compare.equality import edited_tables
from triage.isa.amdgpu import REGISTER
from triage.isa.program import AMDGPU_STAGES
from triage.model.comparison import StageDiff
from triage.model.kernel import Part, Stage

SAME_TEXT = "the encoded bytes differ, but they print alike"
POSSIBLY_READ = "an address in the code has an offset folded into it, and may be meant for this table"


def heading(part: Part) -> str:
    """Return the title of a part in a listing or a hunk header."""
    if part.kind == "attributes" and part.label:
        return f"attributes of {part.label}"
    return f"{part.kind} {part.label}".strip()


class Text:
    """A stage's parts as one list of lines."""

    def __init__(self, parts: Sequence[Part]) -> None:
        self.lines: list[str] = []
        self.parts: list[Part] = []  # of each line
        self.locations: list[str | None] = []
        for part in parts:
            title = [f"; ---- {heading(part)}"] if self.lines else []
            body = part.text.removesuffix("\n").split("\n") if part.text else []
            locations = [*part.locations[: len(body)], *[None] * (len(body) - len(part.locations))]
            self.lines += title + body
            self.parts += [part] * (len(title) + len(body))
            self.locations += [None] * len(title) + locations

    def __str__(self) -> str:
        return "".join(f"{line}\n" for line in self.lines)

    def with_source_lines(self) -> str:
        """Return the text with a comment wherever the source line changes."""
        text, last = [], None
        for line, place in zip(self.lines, self.locations, strict=True):
            text.append(f"{line}  ; {place}\n" if place and place != last else f"{line}\n")
            last = place or last
        return "".join(text)


def _possible_tables(stage: Stage, names: list[str]) -> list[Part]:
    """Return a part for each edited table that the kernel is not known to read, but might."""
    tables = stage.possible_tables()
    return [
        Part("table", f"{name} (possibly read)", f"  ; {POSSIBLY_READ}; contents hash {tables[name]:032x}")
        for name in names
        if name in tables
    ]


class Difference:
    """The edits between two versions of a stage, either of which may be missing.

    Making one raises NoDetail if the code cannot be shown.
    """

    def __init__(
        self,
        old: Stage | None,
        new: Stage | None,
        parts_of: Callable[[Stage], list[Part]] = methodcaller("parts"),
    ) -> None:
        stage = new or old
        assert stage
        self.name = stage.name
        self._numbered = stage.numbered
        old_parts, new_parts = (parts_of(side) if side else [] for side in (old, new))
        old_parts = list(relabelled(old_parts, new_parts))
        if old and new:
            known = {part.label for part in (*old_parts, *new_parts)}
            names = [name for name in edited_tables(old, new) if name not in known]
            old_parts += _possible_tables(old, names)
            new_parts = new_parts + _possible_tables(new, names)
        self.old, self.new = Text(old_parts), Text(new_parts)
        if old and new and self._numbered:
            self.new.lines = renumber(self.old.lines, self.new.lines, self._numbered)
        self.edits = lines.edits(self.old.lines, self.new.lines)

    def _parts_in(self, edits: list[lines.Edit]) -> list[Part]:
        parts = (
            self.new.parts[e.new_start : e.new_end] + self.old.parts[e.old_start : e.old_end] for e in edits
        )
        return list({id(part): part for touched in parts for part in touched}.values())

    @cached_property
    def causes(self) -> list[str]:
        """The headings of the parts that differ."""
        return list(dict.fromkeys(map(heading, self._parts_in(self.edits))))

    def unified(self) -> StageDiff:
        """Return the unified diff, with the source location of each line that has one."""
        result = StageDiff(name=self.name, differs=True)
        text = [f"--- old/{self.name}", f"+++ new/{self.name}"]
        for hunk in lines.hunks(self.edits):
            span, body = lines.hunk_lines(self.old.lines, self.new.lines, hunk)
            where = heading(self._parts_in(hunk[:1])[0])
            text += [f"{lines.hunk_header(span)} {where}", *body]
            for side, found, indices in (
                (self.old, result.old_locations, range(*span[:2])),
                (self.new, result.new_locations, range(*span[2:])),
            ):
                found.update({index + 1: place for index in indices if (place := side.locations[index])})
        if not self.edits:
            text.append(f"@@ -0,0 +0,0 @@ {SAME_TEXT}")
        result.diff = "".join(f"{line}\n" for line in text)
        return result

    def edit_key(self) -> str:
        """Return a hash that is equal for kernels that got the same edit, whatever their registers
        and names.
        """
        hasher = xxhash.xxh3_64(self.name.encode())
        seen = set()  # an unrolled loop repeats an edit
        for edit in self.edits:
            text = "\n".join([*self.old.lines[edit[0] : edit[1]], "->", *self.new.lines[edit[2] : edit[3]]])
            text = lines.substitute(self._numbered, "%", text) if self._numbered else text
            seen.add(lines.substitute(REGISTER, "%", text) if self.name in AMDGPU_STAGES else text)
        for text in sorted(seen):
            hasher.update(text.encode(errors="replace"))
        return hasher.hexdigest()
