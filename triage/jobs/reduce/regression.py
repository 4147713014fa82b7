"""Shrinks a kernel of a report while a condition on its numbers or its code still holds."""

import time
from collections.abc import Iterator
from typing import NamedTuple

from msgspec import structs

from triage.compare import effects
from triage.compare.condition import Condition
from triage.compare.selection import Selection
from triage.jobs.reduce import files, lit
from triage.jobs.reduce.failing_compile import LEAST_SECONDS, TIMES_AS_LONG
from triage.jobs.reduce.kernel_sides import Compiled, compile_side, kernel_in, sides_of
from triage.jobs.reduce.reducing import searching, until_stopped
from triage.jobs.reduce.scripts import compile_alone
from triage.jobs.reduce.session import Session
from triage.jobs.reduce.shrinking.shrink import shrink
from triage.model.comparison import Comparison, KernelRow
from triage.model.errors import TriageError
from triage.model.kernel import Kernel
from triage.model.reduction import Reduction
from triage.model.reproducer import Compiler, Standalone
from triage.report.wording import reductions

ONLY_NEW = (
    "Neither side's IR shows the difference when both sides' back ends are given it, so the new side's was "
    "reduced against the old side's numbers. `triage why` finds the cause, which may lie before the back end."
)


def chosen_row(comparison: Comparison, selection: Selection, when: Condition | None) -> KernelRow:
    """Return the worst changed kernel that is selected, and for which the condition holds."""
    rows = [
        row
        for row in comparison.kernels
        if row.status == "changed"
        and selection.keeps(
            Kernel(row.symbol, row.name, row.target, row.origin, variant=tuple(row.variant.items()))
        )
    ]
    if not rows:
        raise TriageError(
            "the report has no changed kernel" + (f" that matches {selection}" if selection else "")
        )
    if when and not (rows := [row for row in rows if when.holds(when.values_of(row))]):
        raise TriageError(f"--when '{when.text}' holds for none of the changed kernels that are selected")
    if row := next((row for row in rows if row.reproducer), None):
        return row
    raise TriageError(
        f"the report holds no IR of {rows[0].name[:200]}. A report keeps that of its worst three kernels, "
        "and an attachment none; compare again with --kernel and -o"
    )


def _default_condition(row: KernelRow) -> Condition:
    if signal := next((each for each in row.signals if each.effect == "worse"), None):
        return Condition(f"worse({signal.kind})")
    raise TriageError(f"nothing got worse in {row.name[:200]}; say what to keep, as in --when 'vgpr > old'")


class RegressionTest(NamedTuple):
    """Tests whether the condition holds for a file."""

    session: Session
    when: Condition
    symbol: str
    old_compiler: Compiler | None  # None if the old side is a fixed kernel
    old_kernel: Kernel | None
    must_differ: bool  # the condition does not name `old`, so it must be false for the old compile
    seconds: float

    def holds_for(self, new: Kernel | None, old: Kernel | None) -> bool:
        """Return whether the condition holds between two compiled kernels."""
        if new is None or (old is None and (self.when.uses_old or self.must_differ)):
            return False
        if old and self.when.uses_signals:
            with self.session.reading:
                row = effects.judged_row(old, new, lambda stage: stage.parts())
            return bool(self.when.holds(self.when.values_of(row)))
        if old and self.must_differ and self.when.holds(self.when.values(old.resources, None)) is not False:
            return False
        return bool(self.when.holds(self.when.values(new.resources, old.resources if old else None)))

    def holds(self, standalone: Standalone) -> bool:
        """Compile a candidate for each side, and test the kernels."""
        new = self._compiled(standalone)
        if not new or (not self.when.uses_old and not self.when.holds(self.when.values(new.resources, None))):
            return False
        if not self.old_compiler:
            return self.holds_for(new, self.old_kernel)
        return self.holds_for(new, self._compiled(structs.replace(standalone, compiler=self.old_compiler)))

    def _compiled(self, standalone: Standalone) -> Kernel | None:
        run, assembly = compile_alone(self.session, standalone, "kernel.s", self.seconds)
        return kernel_in(self.session, assembly, self.symbol) if run.status == 0 else None


def _starts(
    test: RegressionTest, old: Compiled | None, new: Compiled
) -> Iterator[tuple[Standalone, RegressionTest]]:
    """Yield the files to start from, each with its test. One file that both sides compile is the best."""
    if old and old.kernel and old.standalone.compiler != new.standalone.compiler:
        when = test.when
        must_differ = not when.uses_old and when.holds(when.values(old.kernel.resources, None)) is False
        both = test._replace(old_compiler=old.standalone.compiler, must_differ=must_differ)
        # A later LLVM reads an earlier one's IR, and seldom the other way round.
        yield structs.replace(new.standalone, code=old.standalone.code), both
        yield new.standalone, both
    yield new.standalone, test


def reduce_regression(
    session: Session, comparison: Comparison, row: KernelRow, when: Condition | None
) -> Reduction:
    """Reduce one row of a comparison."""
    when = when or _default_condition(row)
    reduction = Reduction(
        failure=when.text, when=when.text, unit=row.name, symbol=row.symbol, target=row.target
    )
    test = None
    with until_stopped(session, reduction):
        session.say("Compiling both sides of the kernel by themselves")
        start = time.monotonic()
        old, new = (compile_side(session, side) for side in sides_of(comparison, row))
        for name, side in (("old", old), ("new", new)):
            if not side or not side.matches:
                reduction.notes.append(
                    f"The {name} side {side.verdict if side else 'has no IR in the report'}."
                )
        if not new or not new.kernel:
            return reduction
        seconds = max(TIMES_AS_LONG * (time.monotonic() - start), LEAST_SECONDS)
        fixed = RegressionTest(session, when, row.symbol, None, old.kernel if old else None, False, seconds)
        standalone, test = next(
            ((s, t) for s, t in _starts(fixed, old, new) if t.holds(s)), (new.standalone, None)
        )
        if not test:
            reduction.notes.append(f"{when.text} does not hold when the kernel is compiled by itself.")
            return reduction
        if old and old.kernel and not test.old_compiler and old.standalone.compiler != standalone.compiler:
            reduction.notes.append(ONLY_NEW)
        reduction.old_compiler = test.old_compiler
        # The reducer must write IR that both compilers read, so it is that of the side whose IR this is.
        writer = (
            old.standalone.compiler if old and standalone.code == old.standalone.code else standalone.compiler
        )
        with searching(session, reduction, standalone, test.holds) as search:
            shrink(search, writer)
    if test and reduction.reproducer:
        _finish(reduction, test._replace(session=Session(session.scratch)))
    return reduction


def _finish(reduction: Reduction, test: RegressionTest) -> None:
    """Check the files as they are saved, and write the lit test from what they gave."""
    shipped = files.as_saved(reduction)
    assembly = files.assembly_of_script(
        test.session, shipped, reductions.SCRIPT, reductions.compilers(reduction)
    )
    kernels = {side: kernel_in(test.session, text, test.symbol) for side, text in assembly.items()}
    new, old = kernels["new"], kernels.get("old", test.old_kernel)
    reduction.verified = test.holds_for(new, old)
    reduction.new, reduction.old = (kernel.resources if kernel else None for kernel in (new, old))
    if reduction.verified and reduction.reproducer:
        reduction.lit_header = lit.header(reduction, assembly)
        reduction.lit_test = files.lit_name(reduction.reproducer.suffix)
