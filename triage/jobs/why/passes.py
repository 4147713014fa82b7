"""Finds the passes of clang and LLVM that matter to an effect. It works on the kernel alone, as IR."""

import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path

from msgspec import structs

from triage.compare.first_pass import first_diverging_pass
from triage.jobs.why.case import Case
from triage.jobs.why.question import Verdict
from triage.jobs.why.recompiling import SourceCompiler, named_like
from triage.jobs.why.session import CannotTry
from triage.model.explanation import PassSwitch
from triage.model.kernel import Kernel
from triage.passes.reading import read_pass_log
from triage.text.counting import count, some
from triage.text.decoding import decode
from triage_bisect.api.builds import Variation

LIST_PASSES = ("-opt-disable=no-such-pass", "-print-changed=quiet")
# What makes -opt-disable print each pass that runs, in LLVM 22 and from LLVM 23 on.
VERBOSE_OPTIONS = ("-opt-disable-enable-verbosity", "-opt-bisect-verbose")
# "OptDisable: running pass sroa on gemm", "BISECT: running pass (8) sroa on gemm", or the heading of a dump
PASS_OR_DUMP = re.compile(rb"\w+: running pass (?:\(\d+\) )?(.+?) on |(?:[;#] )?\*\*\* IR Dump After ")
# Without -opt-disable, only some passes could be switched off, each in its own way.
OWN_SWITCHES = {
    "loop-vectorize": "-force-vector-width=1",
    "slp-vectorizer": "-slp-threshold=100000",
    "loop-unroll": "-unroll-threshold=0",
    "licm": "-disable-licm-promotion",
    "simple-loop-unswitch": "-enable-nontrivial-unswitch=false",
    "load-store-vectorizer": "-amdgpu-load-store-vectorizer=false",
    "amdgpu-promote-alloca-to-vector": "-disable-promote-alloca-to-vector",
    "amdgpu-promote-alloca": "-disable-promote-alloca-to-lds",
    "loop-reduce": "-disable-lsr",
    "codegenprepare": "-disable-cgp",
    "machinelicm": "-disable-machine-licm",
    "machine-cse": "-disable-machine-cse",
    "machine-sink": "-disable-machine-sink",
    "machine-scheduler": "-enable-misched=false",
    "postmisched": "-enable-post-misched=false",
    "si-peephole-sdwa": "-amdgpu-sdwa-peephole=false",
    "si-form-memory-clauses": "-amdgpu-max-memory-clause=1",
}
# LLVM lets these be switched off, but later passes then give wrong code.
NEEDED = ("lcssa", "loop-simplify", "twoaddressinstruction")
# What tells how like the old kernel another is. Only the size need not be equal in an exact match.
CLOSENESS = ("vgpr_spills", "scratch", "lds", "vgpr", "code_bytes")
# define protected amdgpu_kernel void @gemm(, define internal void @"a b"(
DEFINITION = re.compile(r'^define [^@\n]*@(?:"([^"]+)"|([\w.$]+))\(', re.MULTILINE)


def with_llvm_options(variation: Variation, *options: str) -> Variation:
    """Return a variation that gives these options to LLVM, in clang and in the linker."""
    return structs.replace(variation, llvm_options=options, link_options=options)


class ExtractedKernel:
    """The IR that the front end gives for a kernel on each side, without the source's other kernels."""

    def __init__(self, case: Case) -> None:
        self._case = case

    @cached_property
    def _alone(self) -> list[str]:
        case = self._case
        sides = list(zip(case.compilers, (case.old, case.new), strict=True))
        return case.session.each("extracting the kernel", lambda side: self._extract(*side), sides)

    def _extract(self, compiler: SourceCompiler, kernel: Kernel) -> str:
        module = compiler.output(Variation(emit="text", skip_optimiser=True), "to IR")
        with self._case.session.reading:
            found = named_like(compiler.kernels(module), kernel)
            if not (text := found and found.stages[0].standalone()):
                raise CannotTry("the kernel is not in the IR that the front end gives")
        return text

    def functions(self) -> list[set[str]]:
        """Return the symbols of the kernel and of all that it calls, on the old side and on the new."""
        return [{quoted or plain for quoted, plain in DEFINITION.findall(text)} for text in self._alone]

    @cached_property
    def inputs(self) -> list[Variation]:
        """What to compile on each side, which is shown to lack the effect and to have it."""
        case = self._case
        for inputs in self._candidates():
            sides = list(zip(case.compilers, inputs, strict=True))
            old, new = case.session.each("checking the kernel", lambda side: case.try_compile(*side), sides)
            if old and new and old.is_cured and new.has_effect:
                return inputs
        raise CannotTry("the old source does not give the old code when it is compiled by itself")

    def _candidates(self) -> Iterator[list[Variation]]:
        case = self._case
        alone = [Variation(ir=text.encode()) for text in self._alone]
        if (part := case.answer.compiler_part) in ("optimiser", "back end"):
            # Two compilers differ from their front ends on, so both get the IR that the guilty part gets.
            side, is_optimised = case.answer.crossings[-1].front_end == "new", part == "back end"
            to_ir = structs.replace(alone[side], emit="bitcode", skip_optimiser=not is_optimised)
            yield [Variation(ir=case.compilers[side].output(to_ir, "to IR"), skip_optimiser=is_optimised)] * 2
        yield alone
        # A function may be inlined once it has a single caller, so the kernel alone can give other code.
        yield [Variation(), Variation()]


def find_first_pass(case: Case, extracted: ExtractedKernel) -> None:
    """Compile both sides with a dump after every pass, and find the pass after which they differ for good."""

    def pass_log(side: tuple[SourceCompiler, Variation, set[str]]) -> Path:
        compiler, source, functions = side
        # With the source's other kernels in it, the log would run to gigabytes.
        only = [f"-filter-print-funcs={name}" for name in sorted(functions) if source.ir is None]
        logging = with_llvm_options(source, "-print-after-all", *only)
        compiler.output(logging, "with a dump after each pass")
        return compiler.compile(logging).log

    sides = list(zip(case.compilers, extracted.inputs, extracted.functions(), strict=True))
    paths = case.session.each("dumping the passes", pass_log, sides)
    old, new = (
        read_pass_log(path, side.built.contents().context)
        for path, side in zip(paths, (case.sides.old, case.sides.new), strict=True)
    )
    kernels = named_like(old.kernels, case.old), named_like(new.kernels, case.new)
    if kernels[0] is None or kernels[1] is None:
        raise CannotTry("the compiler's pass log does not show the kernel")
    case.answer.first_pass = first_diverging_pass(old, new, kernels[1].symbol, kernels[0].symbol)
    for path in paths:
        path.unlink()


def switch_passes_off(case: Case, extracted: ExtractedKernel) -> None:
    """Compile the new kernel without each pass in turn, and name those without which the effect is gone."""
    compiler, kernel = case.compilers[1], extracted.inputs[1]
    if not (switches := _switches(compiler, kernel)):
        switches = OWN_SWITCHES
        case.note(
            "passes", f"This compiler has no -opt-disable, so only {len(switches)} passes were switched off."
        )

    def without(name: str) -> Verdict | None:
        return case.try_compile(compiler, with_llvm_options(kernel, switches[name]))

    verdicts = zip(switches, case.session.each("switching passes off", without, list(switches)), strict=True)
    record_cures(case, dict(verdicts), {name: f"-mllvm {switch}" for name, switch in switches.items()})


def record_cures(case: Case, verdicts: Mapping[str, Verdict | None], options: Mapping[str, str]) -> None:
    """Put the passes without which the effect is gone into the answer, given the verdict without each."""
    cures = {name: verdict for name, verdict in verdicts.items() if verdict and verdict.is_cured}
    sound = [name for name, verdict in cures.items() if not _is_wrecked(verdict, case)]
    # A pass that undoes exactly what happened says more than one that makes a third kernel.
    exact = [name for name in sound if not any(_distance(cures[name], case.old)[1:-1])]
    case.answer.passes = sorted(exact or sound, key=lambda name: _distance(cures[name], case.old))
    case.answer.pass_switches = [
        PassSwitch(
            name=name,
            option=options[name],
            resources=cures[name].kernel.resources,
            gives_old_code=cures[name].is_old_code,
        )
        for name in case.answer.passes
    ]
    if others := [name for name in cures if name not in case.answer.passes]:
        names = some(others, 4)
        case.note("passes", f"Without {names} the effect goes too, but the kernel is not like the old one.")
    elif not cures:
        case.note(
            "passes",
            f"Each of {count(len(verdicts), 'pass')} was switched off in turn, and the effect stayed.",
        )


def _is_wrecked(verdict: Verdict, case: Case) -> bool:
    """Return whether a kernel is worse in a new way, or so much smaller that it may have lost its work."""
    sizes = [kernel.resources.code_bytes or 0 for kernel in (verdict.kernel, case.old, case.new)]
    return verdict.has_other_harm or 2 * sizes[0] < min(sizes[1:])


def _switches(compiler: SourceCompiler, kernel: Variation) -> dict[str, str]:
    """Return the option that switches off each pass that may have changed the kernel, the last one first.

    An earlier pass often cures an effect only because a later one depends on it.
    """
    listings = (compiler.compile(with_llvm_options(kernel, *LIST_PASSES, each)) for each in VERBOSE_OPTIONS)
    if (compiled := next((each for each in listings if each.output is not None), None)) is None:
        return {}
    changing, running = [], None
    with compiled.log.open("rb") as log:
        for match in filter(None, map(PASS_OR_DUMP.match, log)):
            if match[1]:
                running = decode(match[1])
            elif running:
                changing.append(running)
    return {name: f"-opt-disable={name}" for name in reversed(dict.fromkeys(changing)) if name not in NEEDED}


def _distance(verdict: Verdict, old: Kernel) -> tuple[int, ...]:
    """Return how far a version of the kernel is from the old one."""
    pairs = ((getattr(verdict.kernel.resources, name), getattr(old.resources, name)) for name in CLOSENESS)
    return not verdict.is_old_code, *(abs((a or 0) - (b or 0)) for a, b in pairs)
