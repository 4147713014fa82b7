"""Explains a failing test: by the hunks and flags between two sides, or by the pass that miscompiles one."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from msgspec import structs

from triage.compare.diff.stages import Difference
from triage.compare.pairing.pairs import Pair, pair_kernels
from triage.jobs.builds.revision import BuiltRevision
from triage.jobs.delta_debugging import DeltaDebugger
from triage.jobs.why.recompiling import SourceCompiler, SourceCompilers
from triage.jobs.why.session import CannotTry, Session
from triage.model.explanation import KernelExplanation, Note, PassExecution, PassSwitch
from triage.model.passes import FirstPass
from triage.text.decoding import decode
from triage_bisect.api.builds import Variation
from triage_bisect.api.revisions import History
from triage_bisect.api.search import TestCommand, Verdict, find_first_bad

QUESTION = "the test fails"
ALL = -1  # for -opt-bisect-limit
# BISECT: running pass (12) simplifycfg on _Z3madfff
RUNNING = re.compile(r"^BISECT: running pass \((\d+)\) (.+?) on (.*)$", re.MULTILINE)
LONGEST_DIFF = 400  # lines


class Limit(NamedTuple):
    """How many of its optional passes LLVM may run in clang, and how many in the linker."""

    clang: int
    linker: int

    def variation(self) -> Variation:
        """Return the compile of one source with this limit."""
        clang, linker = (f"-opt-bisect-limit={limit}" for limit in self)
        return Variation(llvm_options=(clang,), link_options=(linker,))


NO_PASSES, ALL_PASSES = Limit(0, 0), Limit(ALL, ALL)


class Miscompile:
    """The search for the run of a pass with which a test starts to fail. Each try is a whole build."""

    def __init__(
        self, session: Session, built: BuiltRevision, test: TestCommand, answer: KernelExplanation
    ) -> None:
        self._session, self._spec, self._command, self._answer = session, built.spec, test, answer
        units = [(index, unit) for index, unit in enumerate(built.manifest.units) if unit.targets]
        if not units:
            raise CannotTry("the build ran no device compile of hipcc or clang that triage could see")
        if any(len(unit.targets) > 1 for _, unit in units):
            raise CannotTry("each target counts its own passes; build only for the test's GPU, with --arch")
        compilers = SourceCompilers(session, built, session.old_builder)
        self._sources: dict[str, list[SourceCompiler]] = {}  # by the file that their command writes
        for index, unit in units:
            self._sources.setdefault(unit.output, []).append(compilers.of_unit(index, unit.targets[0]))
        self._in_linker = any(each[0].device.optimises_at_link_time for each in self._sources.values())

    def find(self) -> None:
        """Put the pass into the answer, or raise CannotTry."""
        if (outcome := self._fails("no optional pass", {})) is not False:
            how = "fails" if outcome else "cannot be run"
            raise CannotTry(
                f"the test {how} with every optional pass switched off, so none of them is to blame"
            )
        if not self._fails("all passes", dict.fromkeys(self._sources, ALL_PASSES)):
            raise CannotTry("the test does not fail when it is built and run again")
        needed = DeltaDebugger(
            list(self._sources), lambda some: self._fails("some sources", dict.fromkeys(some, ALL_PASSES))
        ).minimise()
        output, others = needed[-1], dict.fromkeys(needed[:-1], ALL_PASSES)
        runs = [_runs(compiler) for compiler in self._sources[output]]
        in_clang, in_linker = (max(len(each[stage]) for each in runs) for stage in (0, 1))
        limits = [Limit(number, 0) for number in range(in_clang + 1)]
        limits += [Limit(ALL, number) for number in range(1, in_linker + 1)]

        def fails_at(position: int) -> bool | None:
            return self._fails(f"{position} of {len(limits) - 1} passes", others | {output: limits[position]})

        position = _first_failure(len(limits) - 1, fails_at)
        if not fails_at(position) or fails_at(position - 1) is not False:
            raise CannotTry("the test does not give the same result each time, so no pass can be blamed")
        self._describe(output, runs, limits[position - 1], limits[position])
        self._try_without_it(output)

    def _fails(self, label: str, limits: dict[str, Limit]) -> bool | None:
        """Build and test with a limit for some objects, and with no optional pass for the others."""
        flags = {output: self._limit_flags(limit) for output, limit in limits.items()}
        return self._test(label, self._limit_flags(NO_PASSES), flags)

    def _limit_flags(self, limit: Limit) -> tuple[str, ...]:
        return self._llvm_flags(*(f"-opt-bisect-limit={number}" for number in limit))

    def _llvm_flags(self, for_clang: str, for_linker: str) -> tuple[str, ...]:
        """Return the flags that give LLVM an option for device code. -mllvm would reach host code too."""
        linker = ("-Xoffload-linker", f"-mllvm={for_linker}", "-Xoffload-linker", "--lto-partitions=1")
        return ("-Xarch_device", f"-Wp,-mllvm,{for_clang}", *(linker if self._in_linker else ()))

    def _test(self, label: str, flags: tuple[str, ...], by_output: dict[str, tuple[str, ...]]) -> bool | None:
        own = self._spec.settings.overrides
        by_output = {output: own.flags + each for output, each in by_output.items()}
        overrides = structs.replace(own, flags=own.flags + flags, flags_by_output=by_output)
        return self._session.fails(self._spec.varied(label, overrides=overrides), self._command)

    def _describe(
        self, output: str, runs: list[list[list[tuple[str, str]]]], before: Limit, at: Limit
    ) -> None:
        """Name the pass, and the kernel that it changed. One command may compile several sources."""
        changed = [
            (own_runs, difference)
            for compiler, own_runs in zip(self._sources[output], runs, strict=True)
            if (difference := _what_changed(compiler, before, at))
        ]
        if len(changed) != 1:
            raise CannotTry(
                "several sources of one command change at that pass; compile each by itself"
                if changed
                else "the code is the same before and after the pass at which the test starts to fail"
            )
        own_runs, (stage, pair, diff) = changed[0]
        in_linker = at.linker > 0
        number = at[in_linker]
        name, place = own_runs[in_linker][number - 1]
        answer, kernel = self._answer, pair.latest
        answer.name, answer.symbol, answer.target = kernel.name, kernel.symbol, kernel.target
        answer.first_pass = FirstPass(name=name, stage=stage, diff=diff)
        answer.pass_execution = PassExecution(
            number=number, total=len(own_runs[in_linker]), on=place, at_link_time=in_linker
        )
        text = (
            "The pass may be right: it can also bring undefined behaviour or a race in the source to light."
        )
        answer.notes.append(Note("passes", text))

    def _try_without_it(self, output: str) -> None:
        assert self._answer.first_pass
        name = self._answer.first_pass.name
        option = f"-opt-disable={name}"
        if self._sources[output][0].compile(Variation(llvm_options=(option,))).output is None:
            self._answer.not_tried.append(
                Note("passes", "this compiler has no -opt-disable to switch it off")
            )
        elif self._test(f"without {name}", self._llvm_flags(option, option), {}) is False:
            self._answer.passes = [name]
            self._answer.pass_switches = [PassSwitch(name=name, option=f"-mllvm {option}")]


def _runs(compiler: SourceCompiler) -> list[list[tuple[str, str]]]:
    """Return the name and the place of each run of an optional pass, in clang and in the linker."""
    compiler.output(ALL_PASSES.variation(), "with -opt-bisect-limit")
    stages: list[list[tuple[str, str]]] = []
    for number, name, place in RUNNING.findall(
        decode(compiler.compile(ALL_PASSES.variation()).log.read_bytes())
    ):
        if number == "1":
            stages.append([])
        stages[-1].append((name, place))
    return [*stages, [], []][:2]


def _first_failure(last: int, fails_at: Callable[[int], bool | None]) -> int:
    """Bisect as over commits, since a compiler that is stopped half way may crash and must be skipped."""

    def judge(positions: Sequence[str], _: int) -> list[Verdict]:
        verdicts: dict[bool | None, Verdict] = {True: "bad", False: "good", None: "skip"}
        return [verdicts[fails_at(int(position))] for position in positions]

    history = History({str(position): [str(position - 1)] for position in range(1, last + 1)})
    candidates = find_first_bad(history, judge)
    if len(candidates) > 1:
        raise CannotTry(
            f"it is one of the runs {candidates[0]} to {candidates[-1]}, which cannot be built or tested"
        )
    return int(candidates[0])


def _what_changed(compiler: SourceCompiler, before: Limit, at: Limit) -> tuple[str, Pair, str] | None:
    """Return the highest stage that differs between two limits, a kernel that does, and its diff."""
    for emit in ("text", "code"):
        variations = (structs.replace(limit.variation(), emit=emit) for limit in (before, at))
        old, new = (compiler.kernels(compiler.output(each, "with -opt-bisect-limit")) for each in variations)
        for pair in pair_kernels(old, new):
            if pair.status == "changed" and pair.old and pair.new:
                stages = pair.old.stages[-1], pair.new.stages[-1]
                lines = (Difference(*stages).unified().diff or "").splitlines(keepends=True)
                return stages[1].name, pair, "".join(lines[:LONGEST_DIFF])
    return None
