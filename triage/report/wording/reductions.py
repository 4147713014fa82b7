"""The words of a reduction, which all formats share."""

from triage.model.kernel import Resources
from triage.model.reduction import Reduction
from triage.model.reproducer import Compiler, Tool
from triage.report import escaping
from triage.text.counting import count

SCRIPT = "reproduce.sh"
# The variable from which a script takes each compiler's path.
VARIABLES: dict[Tool, str] = {
    "clang": "CLANG",
    "llc": "LLC",
    "opt": "OPT",
    "iree-compile": "IREE_COMPILE",
    "triton": "PYTHON",
}
NUMBER_NAMES = {
    "vgpr": "VGPR",
    "agpr": "AGPR",
    "sgpr": "SGPR",
    "vgpr_spills": "VGPR spill",
    "sgpr_spills": "SGPR spill",
    "scratch": "scratch byte",
    "lds": "LDS byte",
}
FENCE_LANGUAGES = {".ll": "llvm", ".py": "python", ".hip": "cpp", ".cu": "cpp", ".cpp": "cpp", ".c": "c"}


def numbers(resources: Resources) -> str:
    """Return the numbers of a kernel that are not zero: "116 VGPRs, 24 SGPRs"."""
    counts = ((getattr(resources, field), name) for field, name in NUMBER_NAMES.items())
    return ", ".join(count(number, name) for number, name in counts if number) or "no registers"


def compilers(reduction: Reduction) -> dict[str, Compiler]:
    """Return the compiler of each side that the script compiles."""
    sides = {"old": reduction.old_compiler, "new": reduction.reproducer and reduction.reproducer.compiler}
    return {side: compiler for side, compiler in sides.items() if compiler}


def verdict(reduction: Reduction) -> str:
    """Return the one line that says what came of the reduction."""
    if not reduction.lines:
        return (
            "Found the failure, but made no reproducer"
            if reduction.outcome == "partial"
            else "Nothing was reduced"
        )
    before, after = reduction.lines
    size = (
        f"from {before:,} to {count(after, 'line')}"
        if after < before
        else f"no further than {count(after, 'line')}"
    )
    if not reduction.verified:
        return f"Reduced {size}, but the result does NOT reproduce it"
    what = "the regression" if reduction.when else "the failure"
    return f"Reduced {what} {size}" + ("" if reduction.is_finished else ", and stopped before the end")


def facts(reduction: Reduction) -> list[tuple[str, str]]:
    """Return labelled facts about what fails, or about what got worse."""
    found = [
        ("holds" if reduction.when else "failure", reduction.failure),
        ("pass", reduction.failed_pass),
        ("kernel", reduction.unit),
        ("source", reduction.source),
        ("target", reduction.target),
    ]
    sides = compilers(reduction)
    for side, resources in (("old", reduction.old), ("new", reduction.new)):
        if resources:
            by = f"with {sides[side].version}" if side in sides else "in the old side's own kernel"
            occupancy = f", occupancy {resources.occupancy}" if resources.occupancy else ""
            found.append((side, f"{numbers(resources)}{occupancy} {by}"))
    if not reduction.when and "new" in sides:
        found.append(("needs", sides["new"].version))
    return [(label, text) for label, text in found if text]


def compile_commands(reduction: Reduction) -> list[list[str]]:
    """Return the compiles of the script, as a reader would type them."""
    return [
        [
            *(["python", "compile.py"] if each.tool == "triton" else [each.tool]),
            *each.flags,
            reduction.file or "",
        ]
        for each in compilers(reduction).values()
    ]


def check(reduction: Reduction) -> str | None:
    """Return the sentence that says whether the script was seen to reproduce."""
    if not reduction.lines:
        return None
    shows = (
        "gave these numbers"
        if reduction.when
        else "failed with the same message" + " and pass" * bool(reduction.failed_pass)
    )
    if reduction.verified:
        return f"Checked: run from a clean folder, {SCRIPT} {shows}."
    return f"NOT reproduced: run from a clean folder, {SCRIPT} did not show the same."


def sentences(reduction: Reduction) -> list[str]:
    """Return what was checked, the notes, and what the search cost."""
    lines = [*filter(None, [check(reduction)]), *reduction.notes]
    if reduction.lines:
        reducers = f", by {' and '.join(reduction.reducers)}" if reduction.reducers else ""
        lines.append(
            f"It took {count(reduction.compiles, 'compile')} and {reduction.seconds:.0f} s{reducers}."
        )
    return lines


def script_comments(reduction: Reduction) -> list[str]:
    """Return the lines at the top of the script, which say what it should show."""
    return [
        f"{label}: {escaping.cut(text, 280)}"
        for label, text in facts(reduction)
        if label not in ("needs", "source")
    ]
