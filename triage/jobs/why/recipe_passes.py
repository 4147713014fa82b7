"""Finds the passes of Triton, IREE or XLA that matter to an effect. Each try runs the whole build again."""

from itertools import pairwise

from triage.compare.first_pass import first_pass_between
from triage.containers.targets import processor_of
from triage.jobs.builds.revision import BuiltRevision
from triage.jobs.why.case import BuiltSide, Case
from triage.jobs.why.passes import OWN_SWITCHES, record_cures
from triage.jobs.why.recipe_compilers import RecipeCompiler
from triage.jobs.why.recompiling import paired_with
from triage.jobs.why.session import CannotTry
from triage.model.kernel import Kernel, PassHistory
from triage.passes.reading import read_pass_log
from triage.text.counting import count, some
from triage_bisect.api.builds import ARTIFACTS, PASS_LOG_NAME, BuildSpec, Settings

MOST_BUILDS = 12  # for switching passes off


class RecipePasses:
    """The searches over passes for one kernel of a recipe's compiler."""

    def __init__(self, case: Case, compiler: RecipeCompiler) -> None:
        self._case = case
        self._compiler = compiler
        self._histories: dict[BuiltSide, PassHistory | CannotTry] = {}

    def find_first_pass(self) -> None:
        """Build both sides with a pass log, and find the pass after which they differ for good."""
        case = self._case
        old = self._history(case.sides.old, case.old)
        case.answer.first_pass = first_pass_between(old, self._history(case.sides.new, case.new))
        if case.answer.first_pass is None:
            stage = case.question.row.first_difference
            where = f"it first differs in its {stage} code" if stage else "only its resources differ"
            case.note(
                "first pass",
                f"The kernel is the same after the last pass that {self._compiler.name} logs; {where}.",
            )

    def switch_passes_off(self) -> None:
        """Build the new side without each likely pass in turn, and name those that the effect needs."""
        case, compiler = self._case, self._compiler
        switches = self._switches()
        if not switches:
            raise CannotTry(compiler.limit or "no pass that can be switched off changed the kernel")
        tried = dict(list(switches.items())[:MOST_BUILDS])
        verdicts = {}
        for name, switch in tried.items():
            settings = compiler.with_switch(case.sides.new.built.spec, switch)
            verdict = case.verdict_of_build(self._build(case.sides.new, settings, f"without {name}"))
            # A pass that the compiler needs runs all the same, so such a build says nothing about it.
            if verdict and not case.is_same(verdict.kernel, case.new):
                verdicts[name] = verdict
        if verdicts:
            record_cures(case, verdicts, tried)
        if idle := [name for name in tried if name not in verdicts]:
            case.note("passes", f"Switching off {some(idle, 4)} changed nothing, or left no such kernel.")
        if compiler.limit:
            case.note("passes", compiler.limit)
        if left := [name for name in switches if name not in tried]:
            case.note("passes", f"Each try is a whole build, so {some(left, 4)} stayed on.")

    def _switches(self) -> dict[str, str]:
        """Return the option that switches off each pass that changed the new kernel, the likeliest first."""
        case, first = self._case, self._case.answer.first_pass
        suspects = [first.name, first.reshaped_by] if first and not first.is_input else []
        if not suspects and case.question.wants_old_code:
            raise CannotTry("the sides do not part at a pass, so switching one off cannot give the old code")
        steps = self._history(case.sides.new, case.new).steps()
        switches = {
            step.name: switch
            for before, step in pairwise(steps)
            if step.code is not before.code and (switch := self._compiler.switch(step))
            if step.name in suspects
            or (not case.question.wants_old_code and step.code.fingerprint() != before.code.fingerprint())
        }
        # An earlier pass often cures an effect only because a later one depends on it.
        order = list(reversed(switches))
        order.sort(key=lambda name: (name not in suspects, name not in OWN_SWITCHES))
        return {name: switches[name] for name in order}

    def _build(self, side: BuiltSide, settings: Settings, purpose: str) -> BuiltRevision:
        spec = side.built.spec
        return self._case.session.build(BuildSpec.of(f"{spec.label} {purpose}", spec.source, settings))

    def _history(self, side: BuiltSide, kernel: Kernel) -> PassHistory:
        """Return the passes of one side's kernel. A build that did not give them is not made again."""
        if side not in self._histories:
            try:
                self._histories[side] = self._logged(side, kernel)
            except CannotTry as reason:
                self._histories[side] = reason
        if isinstance(found := self._histories[side], CannotTry):
            raise found
        return found

    def _logged(self, side: BuiltSide, kernel: Kernel) -> PassHistory:
        compiler, label = self._compiler, side.built.spec.label
        built = self._build(side, compiler.logging(side.built.spec.settings, kernel), "with a pass log")
        if built.manifest.failure:
            raise CannotTry(f"with {compiler.name}'s pass log switched on, {label} {built.manifest.failure}")
        files = built.manifest.artifacts
        # Only the one log that is needed is read.
        built.manifest.artifacts = [name for name in files if not name.endswith(f"/{PASS_LOG_NAME}")]
        again = paired_with(kernel, side.snapshot.kernels, built.snapshot().kernels)
        if again is None or not self._case.is_same(kernel, again):
            raise CannotTry(f"{label} gave other code for the kernel when it was built again with a pass log")
        logged = [again]
        if (name := compiler.log_of(again)) in files:
            log = read_pass_log(built.build.folder / ARTIFACTS / str(name), built.contents().context)
            if log.gaps:
                raise CannotTry(f"the pass log of {label} cannot be trusted: {log.gaps[0].message}")
            logged = [each for each in log.kernels if each.symbol == again.symbol]
        if len(logged) > 1:
            logged = [each for each in logged if processor_of(each.target) == processor_of(again.target)]
        histories = [each.history for each in logged if each.history]
        if len(histories) != 1:
            raise CannotTry(
                f"{compiler.name} logged {count(len(histories), 'compilation')} of the kernel for {label}"
            )
        return histories[0]
