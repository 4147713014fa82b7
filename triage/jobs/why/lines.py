"""Puts the registers and the scratch instructions of a kernel down to source lines, old against new."""

from collections import Counter, defaultdict
from collections.abc import Callable
from functools import cache
from posixpath import normpath

from msgspec import structs

from triage.compare.equality import resources_differ
from triage.isa.instruction import Instruction
from triage.isa.liveness import definitions_at
from triage.isa.program import AMDGPU_STAGES, Program
from triage.jobs.builds.file_edits import shown_lines
from triage.jobs.why.case import BuiltSide, Case
from triage.jobs.why.recompiling import SourceCompiler, named_like
from triage.jobs.why.remarks import WITH_LINES
from triage.jobs.why.session import CannotTry
from triage.kernels.formats.codeobject.source_lines import Frame, frames_of
from triage.model.effect import SourceLine
from triage.model.explanation import LineCost, ListedLine, Listing
from triage.model.kernel import Kernel
from triage_bisect.api.revisions import SourceFiles

# A function with fewer lines than this is an accessor or a wrapper, and the line that calls it is blamed.
FEWEST_LINES = 3
LINES_KEPT = 20
LONGEST_LISTING = 6000  # instructions
LONGEST_TEXT = 300
PROJECT_ROOTS = ("$SOURCE/", "$WORKSPACE/")


def project_path(file: str) -> str:
    """Return the path of a file from the top of the repository or of the workspace, if it is in one."""
    return normpath(file).removeprefix(PROJECT_ROOTS[0]).removeprefix(PROJECT_ROOTS[1])


class LineProfile:
    """One side's machine code, with the line that each instruction is put down to."""

    def __init__(self, kernel: Kernel) -> None:
        stage = kernel.stages[-1]
        if stage.name not in AMDGPU_STAGES:
            raise CannotTry("live registers are counted only in the machine code of AMD GPUs")
        self.program = Program(kernel, stage.name, stage.parts())
        locations = {each.location for each in self.program.instructions if each.location}
        if not locations:
            raise CannotTry("the kernel has no line table, or llvm-symbolizer was not found")
        self._frames = {location: frames_of(location) for location in locations}
        lines: defaultdict[tuple[str, str], set[int]] = defaultdict(set)
        for frame in {frame for frames in self._frames.values() for frame in frames}:
            lines[frame.function, frame.file].add(frame.line)
        self._large = {function for function, numbers in lines.items() if len(numbers) >= FEWEST_LINES}
        self.live = [function.live_vgprs() for function in self.program.functions]
        self.peak = max(map(max, filter(None, self.live)))
        function, live = next(
            each for each in zip(self.program.functions, self.live, strict=True) if self.peak in each[1]
        )
        self.at_peak = definitions_at(function.instructions, function.blocks, live.index(self.peak))
        self.scratch = self.program.select(lambda each: each.operation.space == "scratch")

    def place(self, instruction: Instruction) -> tuple[SourceLine, list[SourceLine], list[SourceLine]] | None:
        """Return the line to blame for an instruction, the lines that it inlines, and those that call it.

        It is the innermost line of the project's own code that is in no very small function.
        """
        frames = self._frames.get(instruction.location or "")
        if not frames:
            return None
        own = [frame for frame in frames if frame.file.startswith(PROJECT_ROOTS)] or frames
        blamed = next((frame for frame in own if (frame.function, frame.file) in self._large), own[-1])
        index = frames.index(blamed)
        return _line(blamed), list(map(_line, frames[:index])), list(map(_line, frames[index + 1 :]))


def _line(frame: Frame) -> SourceLine:
    return SourceLine(project_path(frame.file), frame.line)


def find_lines(case: Case) -> None:
    """Put the cost of each line, and both listings, into the answer."""
    kernels = _with_line_tables(case)
    old, new = map(LineProfile, kernels)
    difference, answer = case.sides.difference, case.answer
    old_text, new_text = _text_reader(difference.old_files), _text_reader(difference.new_files)
    answer.peak_vgprs = old.peak, new.peak
    answer.scratch_instructions = len(old.scratch), len(new.scratch)
    answer.old_listing, answer.new_listing = _listing(old, old_text), _listing(new, new_text)

    def moved(line: SourceLine) -> SourceLine:
        return SourceLine(*case.patch.on_new_side(line.file, line.line))

    def by_line(profile: LineProfile, instructions: list[Instruction]) -> Counter[SourceLine]:
        lines = (place[0] for place in map(profile.place, instructions) if place)
        return Counter(map(moved, lines) if profile is old else lines)

    live = by_line(old, old.at_peak), by_line(new, new.at_peak)
    scratch = by_line(old, old.scratch), by_line(new, new.scratch)
    costs = [
        LineCost(
            file=line.file,
            line=line.line,
            live_vgprs=(live[0][line], live[1][line]),
            scratch=(scratch[0][line], scratch[1][line]),
            text=new_text(line),
        )
        for line in {*live[0], *live[1], *scratch[0], *scratch[1]}
    ]
    costs.sort(key=lambda cost: (-cost.rise, -cost.live_vgprs[1], cost.file, cost.line))
    answer.lines = costs[:LINES_KEPT]
    places = list(filter(None, map(new.place, [*new.at_peak, *new.scratch])))
    for cost in answer.lines:
        own = [place for place in places if place[0] == SourceLine(cost.file, cost.line)]
        callers = Counter(tuple(outer) for _, _, outer in own).most_common(1)
        cost.called_from = list(callers[0][0]) if callers else []
        cost.inlines = [line for line, _ in Counter(inner[0] for _, inner, _ in own if inner).most_common(3)]


def _with_line_tables(case: Case) -> list[Kernel]:
    """Return the old and the new kernel, read so that each instruction has all its inlined frames."""
    sides = case.sides
    try:
        compilers = case.compilers
    except CannotTry:  # Triton and IREE emit line tables unasked
        return [_as_built(sides.old, case.old), _as_built(sides.new, case.new)]
    pairs = list(zip(compilers, (case.old, case.new), strict=True))
    return case.session.each("compiling with line tables", lambda pair: _replayed(case, *pair), pairs)


def _as_built(side: BuiltSide, kernel: Kernel) -> Kernel:
    contents = structs.replace(side.built.contents(), with_inlined_frames=True)
    index = next(index for index, each in enumerate(side.snapshot.kernels) if each is kernel)
    return contents.snapshot([]).kernels[index]


def _replayed(case: Case, compiler: SourceCompiler, built: Kernel) -> Kernel:
    output = compiler.output(WITH_LINES, "with line tables")
    kernel = named_like(compiler.kernels(output, with_inlined_frames=True), built)
    if kernel and case.is_same(kernel, built):
        return kernel
    if not kernel or resources_differ(_without_size(kernel), _without_size(built)):
        raise CannotTry("with line tables the kernel needs other resources, so its lines would be another's")
    case.note("lines", "Line tables left the resources as they were, but changed some instructions.")
    return kernel


def _without_size(kernel: Kernel) -> Kernel:
    return structs.replace(kernel, resources=structs.replace(kernel.resources, code_bytes=None))


def _text_reader(files: SourceFiles) -> Callable[[SourceLine], str | None]:
    """Return a function that gives the text of a line of the repository, without its secrets."""

    @cache
    def lines_of(path: str) -> list[str]:
        return shown_lines(dict(files.contents([path]))[path]) if files.has(path) else []

    def text(line: SourceLine) -> str | None:
        lines = lines_of(line.file)
        return lines[line.line - 1].strip()[:LONGEST_TEXT] if 0 < line.line <= len(lines) else None

    return text


def _listing(profile: LineProfile, text_of: Callable[[SourceLine], str | None]) -> Listing:
    instructions = profile.program.instructions
    live = [count for function in profile.live for count in function]
    start = max(0, min(live.index(profile.peak) - LONGEST_LISTING // 2, len(live) - LONGEST_LISTING))
    shown = instructions[start : start + LONGEST_LISTING]
    numbers: dict[SourceLine, int] = {}
    sources = [
        numbers.setdefault(place[0], len(numbers)) if place else None for place in map(profile.place, shown)
    ]
    return Listing(
        code="\n".join(each.text for each in shown),
        live_vgprs=live[start : start + LONGEST_LISTING],
        loop_depths=[each.depth for each in shown],
        sources=sources,
        lines=[ListedLine(line.file, line.line, text_of(line)) for line in numbers],
        start=start,
        total=len(instructions),
    )
