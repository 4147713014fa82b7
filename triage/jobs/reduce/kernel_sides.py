"""Compiles each side of a report's kernel by itself, and checks that this gives the report's numbers."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from msgspec import structs

from triage.containers.blob import Bytes
from triage.containers.member import Member
from triage.jobs.reduce.compilers import back_ends
from triage.jobs.reduce.compilers.ir_tools import AS_DISPATCH
from triage.jobs.reduce.compilers.job import compiler_of
from triage.jobs.reduce.compilers.triton import triton_of_metadata
from triage.jobs.reduce.installed import CannotRun, installed, installs, version_number
from triage.jobs.reduce.scripts import compile_alone
from triage.jobs.reduce.session import Session
from triage.kernels.naming.mangling import without_hashes
from triage.kernels.reader import Context
from triage.kernels.snapshot import read_members
from triage.model.comparison import Comparison, KernelRow
from triage.model.kernel import Kernel, Resources
from triage.model.reproducer import DISPATCH, TRITON_METADATA, Compiler, Standalone
from triage.report.wording.reductions import NUMBER_NAMES, numbers
from triage.text.counting import count

# gfx90a:sramecc+:xnack-, sm_90a
TARGET = re.compile(r"((?:gfx|sm_)[\w-]+)((?::\w+[+-])*)")
# target triple = "amdgcn-amd-amdhsa"
TRIPLE = re.compile(r'^target triple = "([\w.-]+)"', re.MULTILINE)
SECONDS = 300


class KernelSide(NamedTuple):
    """What a report says of one side of a kernel."""

    name: str  # "old" or "new"
    symbol: str
    target: str | None
    resources: Resources
    ir: str | None
    dumps: Mapping[str, str]
    compilers: Sequence[Compiler]
    version: str | None  # of the whole side's compiler


class Compiled(NamedTuple):
    """A side's kernel as it was compiled here, or as it would be."""

    standalone: Standalone
    kernel: Kernel | None  # None if it was not compiled, or gave no machine code that triage reads
    matches: bool  # it has the report's numbers
    verdict: str  # a clause that says so, or says why not


def sides_of(comparison: Comparison, row: KernelRow) -> list[KernelSide]:
    """Return the old and the new side of a row that has a reproducer."""
    kept = row.reproducer
    assert kept
    old, new = (side.compiler if side else None for side in (comparison.old, comparison.new))
    was = row.old_symbol or row.symbol, row.old_target or row.target, row.old or Resources()
    now = row.symbol, row.target, row.new or Resources()
    return [
        KernelSide("old", *was, kept.old, kept.old_dumps, kept.old_compilers, old),
        KernelSide("new", *now, kept.new, kept.new_dumps, kept.new_compilers, new),
    ]


def kernel_in(session: Session, assembly: str, symbol: str) -> Kernel | None:
    """Return one kernel of some assembly."""
    member = Member("kernel.s", Bytes(assembly.encode()))
    with session.reading:
        kernels = read_members([member], Context()).kernels if assembly else []
    return next((each for each in kernels if without_hashes(each.symbol) == without_hashes(symbol)), None)


def differences(side: KernelSide, resources: Resources) -> list[str] | None:
    """Return how some numbers differ from the report's, or None if the report has none."""
    if side.resources.vgpr is None:
        return None
    # Triton gives a kernel its LDS only at the launch.
    fields = [field for field in NUMBER_NAMES if field != "lds" or TRITON_METADATA not in side.dumps]
    pairs = ((field, getattr(resources, field), getattr(side.resources, field)) for field in fields)
    return [
        f"{count(here, NUMBER_NAMES[field])} for the report's {there}"
        for field, here, there in pairs
        if None not in (here, there) and here != there
    ]


def judged(side: KernelSide, standalone: Standalone, kernel: Kernel | None) -> Compiled:
    """Say how a kernel that was compiled here stands to the report's."""
    version = standalone.compiler.version
    wrong = differences(side, kernel.resources if kernel else Resources())
    if wrong is None:
        verdict = f"compiles with {version}; the report has no numbers to check"
    elif not kernel or wrong:
        verdict = (
            f"does NOT give the report's numbers: {version} gives {', '.join(wrong) or 'no such kernel'}"
        )
    else:
        verdict = f"gives the report's {numbers(kernel.resources)} with {version}"
    return Compiled(standalone, kernel, bool(kernel) and wrong == [], verdict)


def compile_side(session: Session, side: KernelSide) -> Compiled | None:
    """Return the way to compile a side that gives the report's numbers, or else the nearest.

    Return None if the report holds nothing of this side that compiles.
    """
    tried: list[Compiled] = []
    refused: list[Compiled] = []
    for recorded in side.compilers or _guesses(session, side):
        if not (standalone := _standalone(side, recorded)):
            continue
        try:
            if side.compilers:
                standalone = structs.replace(standalone, compiler=installed(session, recorded, side.name))
            run, assembly = compile_alone(session, standalone, "kernel.s", SECONDS)
            if run.status != 0:
                raise CannotRun(f"{recorded.version} does not compile it by itself")
        except CannotRun as reason:
            refused.append(Compiled(standalone, None, False, f"is NOT checked: {reason}"))
            continue
        tried.append(judged(side, standalone, kernel_in(session, assembly, side.symbol)))
        if tried[-1].matches or side.resources.vgpr is None:
            return tried[-1]
    nearest = next(iter([*tried, *refused]), None)
    used = nearest and version_number(nearest.standalone.compiler.version)
    if nearest and side.version and version_number(side.version) != used:
        return nearest._replace(verdict=f"{nearest.verdict}; that side was built with {side.version}")
    return nearest


def _standalone(side: KernelSide, compiler: Compiler) -> Standalone | None:
    if compiler.tool == "iree-compile":
        code, stage, suffix = side.dumps.get(DISPATCH), "IREE dispatch", ".mlir"
    else:
        code, stage, suffix = side.ir, "optimised LLVM IR", ".ll"
    return Standalone(stage=stage, suffix=suffix, code=code, compiler=compiler) if code else None


def _guesses(session: Session, side: KernelSide) -> Iterator[Compiler]:
    """Yield the ways that may have compiled a kernel whose build triage did not see, the likeliest first."""
    wanted = version_number(side.version)
    if DISPATCH in side.dumps:
        for path, _ in installs(session, "iree-compile"):
            yield compiler_of("iree-compile", path, [AS_DISPATCH])
    elif TRITON_METADATA in side.dumps:
        with suppress(ValueError, LookupError, TypeError):
            metadata = json.loads(side.dumps[TRITON_METADATA])
            for path, version in installs(session, "triton"):
                yield structs.replace(triton_of_metadata(path, metadata, {}), version=version)
    elif side.ir:
        triple, target = TRIPLE.search(side.ir), TARGET.fullmatch(side.target or "")
        options = ["-cc1", "-O3", *(["-triple", triple[1]] if triple else [])]
        options += ["-target-cpu", target[1]] if target else []
        for feature in target[2].split(":")[1:] if target else ():
            options += ["-target-feature", feature[-1] + feature[:-1]]
        for path, version in installs(session, "clang"):
            if wanted and version_number(version) == wanted:
                yield from back_ends.code_generators([path, *options], assembly=True)
                yield back_ends.to_assembly_by_link([path, *options, "-emit-llvm-bc"], side.target or "", [])
        llcs = list(installs(session, "llc")) or [("llc", side.version or "llc")]
        for path, version in sorted(llcs, key=lambda each: version_number(each[1]) != wanted):
            yield Compiler(
                tool="llc", program=path, version=version, flags=back_ends.llc_flags(options, assembly=True)
            )
