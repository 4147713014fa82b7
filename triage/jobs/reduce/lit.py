"""Writes the RUN and CHECK lines that make a reduced regression a lit test."""

import re
from collections.abc import Mapping

from triage.jobs.reduce.scripts import TRITON_SCRIPT, compile_line
from triage.model.reduction import Reduction
from triage.model.reproducer import Compiler
from triage.report import escaping
from triage.report.wording import reductions

# How assembly gives each number: "    .vgpr_count:     116", "; Occupancy: 4"
KEYS = {
    "vgpr": ".vgpr_count:",
    "agpr": ".agpr_count:",
    "sgpr": ".sgpr_count:",
    "vgpr_spills": ".vgpr_spill_count:",
    "sgpr_spills": ".sgpr_spill_count:",
    "scratch": ".private_segment_fixed_size:",
    "lds": ".group_segment_fixed_size:",
    "occupancy": "Occupancy:",
}
# "\tglobal_atomic_cmpswap v1, v[2:3]"
MNEMONIC = re.compile(r"^\s+((?:[sv]|ds|global|flat|scratch|buffer|image)_\w+)", re.MULTILINE)
# vgpr and spills in "vgpr > old and worse(spills)"
WORD = re.compile(r"\w+")
PROGRAMS = {"clang": "%clang", "triton": "%python"}
MOST_MNEMONICS = 8
NO_CHECK = "No number or instruction tells the two compiles apart, so this test needs a line of your own."


def _run_line(compiler: Compiler, check: str) -> str:
    program = PROGRAMS.get(compiler.tool, compiler.tool)
    line = compile_line(compiler, program, "%s", "%t.s", f"%S/{TRITON_SCRIPT}")
    return f"RUN: {'env ' * bool(compiler.environment)}{line} && FileCheck {check}%s < %t.s"


def _numbers(assembly: str) -> dict[str, str]:
    found = (
        (field, re.findall(rf"{re.escape(key)}\s+(\d+)$", assembly, re.MULTILINE))
        for field, key in KEYS.items()
    )
    return {field: values[-1] for field, values in found if values}


def _checks(prefix: str, when: str, assembly: str, other: str | None) -> list[str]:
    """Return lines that hold for some assembly, and not for the other side's."""
    own, others = _numbers(assembly), _numbers(other or "")
    differing = [field for field in own if own[field] != others.get(field)]
    words = WORD.findall(when)
    named = [field for field in differing if field in words or field.partition("_")[2] in words]
    lines = [f"{prefix}-DAG: {KEYS[field]} {own[field]}{{{{$}}}}" for field in named or differing]
    if named:
        return lines
    # The condition is about instructions, such as a compare-and-swap loop.
    mnemonics, theirs = (dict.fromkeys(MNEMONIC.findall(text or "")) for text in (assembly, other))
    only_own = [f"{prefix}-DAG: {name}" for name in mnemonics if name not in theirs]
    only_theirs = [f"{prefix}-NOT: {name}" for name in theirs if name not in mnemonics]
    return (
        only_own[:MOST_MNEMONICS]
        or only_theirs[:MOST_MNEMONICS]
        or lines
        or [f"{prefix}: s_endpgm", NO_CHECK]
    )


def header(reduction: Reduction, assembly: Mapping[str, str]) -> str:
    """Return the comments that go before the reduced input.

    For two versions of a compiler, the test expects what the old one gives, and so fails until the new one is
    fixed. Otherwise it records what each compile gives now.
    """
    assert reduction.reproducer and reduction.when
    compilers, when = reductions.compilers(reduction), reduction.when
    old, new = compilers.get("old"), compilers["new"]
    if old and old.version != new.version:
        expects = f"This expects what {old.version} gives, so it fails with {new.version}, where {when}."
        lines = [_run_line(new, ""), "", expects]
        lines += ["", *_checks("CHECK", when, assembly["old"], assembly["new"])]
    else:
        lines = [_run_line(each, f"--check-prefix={side.upper()} ") for side, each in compilers.items()]
        lines += ["", f"This records what {new.version} gives, where {when}.", ""]
        for side in compilers:
            lines += _checks(
                side.upper(), when, assembly[side], assembly.get("old" if side == "new" else "new")
            )
    comment = ";" if reduction.reproducer.suffix == ".ll" else "//"
    return "".join(f"{comment} {escaping.line(line)}\n" if line else "\n" for line in lines)
