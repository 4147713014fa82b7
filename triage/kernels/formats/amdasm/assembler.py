"""Assembles text with the user's LLVM, so that triage needs no macro processor of its own."""

import re
import resource
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from triage.kernels.reader import Context

TRIPLE = "amdgcn-amd-amdhsa"
# A line such as `.rept 1 << 40` would otherwise use up the machine.
TIMEOUT_SECONDS = 60
LIMITS = {resource.RLIMIT_DATA: 2 << 30, resource.RLIMIT_FSIZE: 256 << 20, resource.RLIMIT_CORE: 0}
# .amdgcn_target "amdgpu9.42-amd-amdhsa--gfx942". Each LLVM accepts only some of its spellings.
TARGET_DIRECTIVE = re.compile(r"^[ \t]*+\.amdgcn_target\b.*+", re.MULTILINE)
# .wavefront_size: 64 in the metadata, or .amdhsa_wavefront_size32 0 in a descriptor
WAVE64 = re.compile(r"\.wavefront_size[ \t]*+:[ \t]*+64\b|\.amdhsa_wavefront_size32[ \t]++0\b")
# The processors that have waves of either size, and 32 lanes by default: gfx1030, gfx11-generic
WAVE32_BY_DEFAULT = re.compile(r"gfx1\d(?:\d\d|-)")
# <stdin>:12:3: error: expected absolute expression, and on the next line the statement
ERROR = re.compile(r"error: (.*+)(?:\n(.*+)\n *+\^)?")
# A symbol that the build defines is missing, so no other version of LLVM would do better.
NEEDS_SYMBOL = re.compile(r"expected absolute expression in `\.(?:if|rept)| in `\.(?:error|err)\b")


class NotAssembled(Exception):
    """The message says why, in words that can follow "since"."""


def assemble(text: str, target: str, context: Context) -> bytes:
    """Return the object file from the first install that accepts the text, or raise NotAssembled."""
    # The directive also stops an LLVM that does not know the processor, which would otherwise carry on.
    source = f'.amdgcn_target "{TRIPLE}--{target}"\n{TARGET_DIRECTIVE.sub("", text)}\n'
    is_wave64 = bool(WAVE32_BY_DEFAULT.match(target) and WAVE64.search(text))
    reasons = []
    for command in _commands(target, is_wave64, context):
        try:
            return _run(command, source.encode(errors="replace"))
        except NotAssembled as reason:
            reasons.append(str(reason))
            if NEEDS_SYMBOL.search(reasons[0]):
                break
        except subprocess.TimeoutExpired:
            raise NotAssembled(f"the assembler took more than {TIMEOUT_SECONDS} seconds") from None
        except OSError as error:
            reasons.append(f"the assembler could not be run ({error.strerror})")
    raise NotAssembled(reasons[0] if reasons else "neither llvm-mc nor clang was found")


def _commands(target: str, is_wave64: bool, context: Context) -> Iterator[list[str]]:
    """Yield a command for each install of LLVM: its llvm-mc, or if it has none, its clang."""
    processor, *features = target.split(":")
    attributes = [feature[-1:] + feature[:-1] for feature in features] + ["+wavefrontsize64"] * is_wave64
    options = [f"-triple={TRIPLE}", f"-mcpu={processor}", f"-mattr={','.join(attributes)}", "-filetype=obj"]
    assemblers = context.programs("llvm-mc")
    for program in assemblers:
        yield [str(program), *options]
    tried = {program.resolve().parent for program in assemblers}
    options = [f"--target={TRIPLE}", f"-mcpu={target}", *["-mwavefrontsize64"] * is_wave64]
    for program in context.programs("clang"):
        if program.resolve().parent not in tried:
            yield [str(program), *options, "-c", "-x", "assembler"]


def _run(command: list[str], source: bytes) -> bytes:
    # In an empty folder, an include whose name a macro puts together finds nothing.
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile(dir=folder) as errors:
        with subprocess.Popen(
            [*command, "-o", "object", "-"],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=errors,
            cwd=folder,
        ) as process:
            try:
                # It waits for its input. If it has ended already, or has lower limits, these are not needed.
                for kind, limit in LIMITS.items():
                    with suppress(OSError):
                        resource.prlimit(process.pid, kind, (limit, limit))
                process.communicate(source, timeout=TIMEOUT_SECONDS)
            finally:
                process.kill()
        if process.returncode != 0:
            errors.seek(0)
            raise NotAssembled(_failure_reason(errors.read(1 << 20).decode(errors="replace")))
        return Path(folder, "object").read_bytes()


def _failure_reason(output: str) -> str:
    error = ERROR.search(output)
    if error is None:
        return "the assembler crashed, or went past its limit of memory or output"
    statement = f" in `{' '.join(error[2].split())[:80]}`" if error[2] else ""
    return f"the assembler says: {error[1][:200]}{statement}"
