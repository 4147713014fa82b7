"""Writes the shell scripts of reproducers. What triage tests is the same line that the script holds."""

import os
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path

from triage.attach.processes import Run
from triage.jobs.reduce.session import Session, text_of
from triage.model.reproducer import Compiler, Standalone
from triage.report import escaping
from triage.report.wording.reductions import VARIABLES

TRITON_SCRIPT = "compile.py"
NO_OUTPUT = "/dev/null"
TRITON_VERSION = 'import triton; print("Triton", triton.__version__)'
NUMBERS = r"\.([sva]gpr_count|[sv]gpr_spill_count|(private|group)_segment_fixed_size):|; Occupancy:"


def compile_line(
    compiler: Compiler, program: str, file: str, output: str, script: str = TRITON_SCRIPT
) -> str:
    """Return the shell line that compiles a file. The other arguments are words of the shell."""
    variables = [f"{name}={shlex.quote(value)}" for name, value in compiler.environment.items()]
    start = [*variables, program, *[script] * (compiler.tool == "triton"), *map(shlex.quote, compiler.flags)]
    if compiler.tool == "iree-compile" and output != NO_OUTPUT:  # its own output wraps the code
        dump = f"--iree-hal-dump-executable-intermediates-to={output}.d"
        return " ".join([*start, file, dump, "-o", NO_OUTPUT, "&&", f"cat {output}.d/*.rocmasm >{output}"])
    if "-Wl,--lto-emit-asm" in compiler.flags:  # later versions of lld add an ending to the name
        return " ".join([*start, file, "-o", f"{output}.link", "&&", f"cat {output}.link* >{output}"])
    return " ".join([*start, file, "-o", output])


def supporting_files(*compilers: Compiler) -> dict[str, str]:
    """Return the files that these compilers need beside their input."""
    if all(compiler.tool != "triton" for compiler in compilers):
        return {}
    return {TRITON_SCRIPT: Path(__file__).with_name(f"{TRITON_SCRIPT}.template").read_text()}


def _choice(compiler: Compiler, variable: str, shared: str | None = None) -> list[str]:
    """Return the lines that take the compiler from a variable, and warn if it is another version."""
    default = shlex.quote(compiler.program)
    version = escaping.line(compiler.version)
    ask = f"-c {shlex.quote(TRITON_VERSION)}" if compiler.tool == "triton" else "--version"
    warning = shlex.quote(f"note: this needs {version}; set {variable} to its path")
    return [
        f"# Needs {version}. Set {variable} to its path.",
        f"{variable}=${{{variable}:-{f'${{{shared}:-{default}}}' if shared else default}}}",
        f'"${variable}" {ask} 2>&1 | grep -qF -- {shlex.quote(version)} || echo {warning} >&2',
    ]


def _script(about: Sequence[str], lines: Sequence[str]) -> str:
    comments = [f"# {escaping.cut(escaping.line(each), 300)}" for each in about]
    return "\n".join(["#!/bin/sh", *comments, 'cd "$(dirname "$0")" || exit', *lines, ""])


def failure_script(compiler: Compiler, file: str, about: Sequence[str]) -> str:
    """Return a script that runs the compiler, and so ends as it does."""
    variable = VARIABLES[compiler.tool]
    return _script(
        about, [*_choice(compiler, variable), compile_line(compiler, f'"${variable}"', file, NO_OUTPUT)]
    )


def numbers_script(sides: Mapping[str, tuple[Compiler, str]], about: Sequence[str]) -> str:
    """Return a script that compiles each side's file to SIDE.s, and prints the kernel's numbers."""
    lines = []
    for side, (compiler, file) in sides.items():
        variable = side_variable(side, compiler)
        lines += ["", *_choice(compiler, variable, VARIABLES[compiler.tool])]
        lines.append(compile_line(compiler, f'"${variable}"', file, f"{side}.s") + " || exit")
        lines.append(f"grep -HE '{NUMBERS}' {side}.s")
    return _script(about, [*lines, "exit 0"])


def side_variable(side: str, compiler: Compiler) -> str:
    """Return the variable that names one side's compiler: OLD_LLC."""
    return f"{side.upper()}_{VARIABLES[compiler.tool]}"


def compile_alone(
    session: Session, standalone: Standalone, output: str = NO_OUTPUT, seconds: float | None = None
) -> tuple[Run, str]:
    """Compile a file in a clean folder. Return how that ended, and the output if it was kept."""
    compiler, file = standalone.compiler, f"input{standalone.suffix}"
    line = compile_line(compiler, shlex.quote(compiler.program), file, output)
    with session.folder({file: standalone.code, **supporting_files(compiler)}) as folder:
        run = session.run(["/bin/sh", "-c", line], folder, os.environ, seconds)
        return run, text_of(folder / output) or ""
