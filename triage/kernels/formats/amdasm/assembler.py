"""Assembles text with the user's LLVM, so that triage needs no macro processor of its own."""

import re
import subprocess
import tempfile
from collections.abc import Iterator

from triage.kernels.reader import Context

TRIPLE = "amdgcn-amd-amdhsa"
TIMEOUT_SECONDS = 60
# .amdgcn_target "amdgpu9.42-amd-amdhsa--gfx942". Each LLVM accepts only some of its spellings.
TARGET_DIRECTIVE = re.compile(r"^[ \t]*+\.amdgcn_target\b.*+", re.MULTILINE)
# <stdin>:12:3: error: expected absolute expression, and on the next line the statement
ERROR = re.compile(r"error: (.*+)(?:\n(.*+)\n *+\^)?")


class NotAssembled(Exception):
    """The message says why, in words that can follow "it was not assembled: "."""


def _commands(target: str, context: Context) -> Iterator[list[str]]:
    processor, *features = target.split(":")
    attributes = ",".join(feature[-1:] + feature[:-1] for feature in features)
    for program in context.programs("llvm-mc"):
        yield [
            str(program),
            f"-triple={TRIPLE}",
            f"-mcpu={processor}",
            f"-mattr={attributes}",
            "-filetype=obj",
        ]
    for program in context.programs("clang"):
        yield [str(program), f"--target={TRIPLE}", f"-mcpu={target}", "-c", "-x", "assembler"]


def assemble(text: str, target: str, context: Context) -> bytes:
    """Return the object file from the first install that accepts the text, or raise NotAssembled."""
    # The directive also stops an LLVM that does not know the processor, which would otherwise carry on.
    source = f'.amdgcn_target "{TRIPLE}--{target}"\n{TARGET_DIRECTIVE.sub("", text)}\n'.encode(
        errors="replace"
    )
    reasons = []
    for command in _commands(target, context):
        try:
            # In an empty folder, an include that a macro puts together finds nothing.
            with tempfile.TemporaryDirectory() as folder:
                done = subprocess.run(
                    [*command, "-o", "-", "-"],
                    input=source,
                    capture_output=True,
                    cwd=folder,
                    timeout=TIMEOUT_SECONDS,
                )
        except subprocess.TimeoutExpired:
            raise NotAssembled(f"the assembler took more than {TIMEOUT_SECONDS} seconds") from None
        except OSError as error:
            reasons.append(f"the assembler could not be run ({error.strerror})")
            continue
        if done.returncode == 0:
            return done.stdout
        reasons.append(_complaint(done.stderr.decode(errors="replace")))
    raise NotAssembled(reasons[0] if reasons else "neither llvm-mc nor clang was found")


def _complaint(output: str) -> str:
    error = ERROR.search(output)
    if error is None:
        return "the assembler failed"
    statement = f" in `{' '.join(error[2].split())[:80]}`" if error[2] else ""
    return f"the assembler says: {error[1][:200]}{statement}"
