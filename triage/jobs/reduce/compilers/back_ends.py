"""Turns one of clang's jobs into the commands that compile its IR, with nothing of the user's project."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from msgspec import structs

from triage.jobs.reduce.compilers.job import beside, compiler_of
from triage.model.reproducer import Compiler
from triage_bisect.api.compilers import optimization

WITH_VALUE = ("-triple", "-target-cpu", "-target-feature", "-mllvm", "-mrelocation-model", "-pic-level")
# The options of `clang -cc1` that still count after the front end: -O3, -mno-xnack, -ffp-contract=fast
AFTER_FRONT_END = re.compile(
    r"-O\w*|-m(?:code-object-version=\d|(?:no-)?(?:xnack|sramecc)|frame-pointer=\w+|enable-no-\w+|reassociate)"
    r"|-f(?:fast-math|unsafe-math-optimizations|finite-math-only|approx-func|no-signed-zeros|reciprocal-math)"
    r"|-f(?:fp-contract|denormal-fp-math(?:-f32)?|warn-stack-size)=[\w,-]+|-f(?:no-)?unroll-loops"
    r"|-vectorize-(?:loops|slp)|-W(?:error|no-error)(?:=[\w-]+)?"
)
# Those of a linker that bear on the code: -plugin-opt=mcpu=gfx90a, --lto-partitions=8
LINK_OPTION = re.compile(r"--?(?:plugin-opt=|lto-|mllvm=).*")
# Only clang's own optimiser reads this.
NOT_FOR_LLC = ("-amdgpu-internalize-symbols",)
SKIP_OPTIMISER = "-disable-llvm-passes"


def _values(job: Sequence[str], option: str) -> list[str]:
    return [value for name, value in pairwise(job) if name == option]


def clang_on_ir(job: Sequence[str], optimises: bool, action: str = "-emit-obj") -> Compiler:
    """Return the job, changed to read IR."""
    flags = ["-cc1"]
    for word, value in pairwise([*job, ""]):
        if word in WITH_VALUE:
            flags += [word, value]
        elif AFTER_FRONT_END.fullmatch(word):
            flags.append(word)
    return compiler_of("clang", job[0], [*flags, *[SKIP_OPTIMISER] * (not optimises), action, "-x", "ir"])


def code_generators(job: Sequence[str], assembly: bool) -> Iterator[Compiler]:
    """Yield the ways to run only the job's back end. Maintainers prefer llc, but not every LLVM has it."""
    if llc := beside(job[0], "llc"):
        yield compiler_of("llc", llc, llc_flags(job, assembly))
    yield clang_on_ir(job, optimises=False, action="-S" if assembly else "-emit-obj")


def llc_flags(job: Sequence[str], assembly: bool) -> list[str]:
    """Return the options with which llc does what the job's back end does."""
    level = optimization(list(job))
    features = ",".join(_values(job, "-target-feature"))
    return [
        *(f"-mtriple={each}" for each in _values(job, "-triple")),
        *(f"-mcpu={each}" for each in _values(job, "-target-cpu")),
        *[f"-mattr={features}"] * bool(features),
        {"-Os": "-O2", "-Oz": "-O2", "-Og": "-O1", "-Ofast": "-O3"}.get(level, level),
        *(each for each in _values(job, "-mllvm") if each not in NOT_FOR_LLC),
        *["-filetype=obj"] * (not assembly),
    ]


def linker_options(link: Sequence[str]) -> list[str]:
    """Return what bears on the code in a job of lld or of clang-linker-wrapper, as options of clang."""
    options = []
    for previous, word in pairwise(link):
        if word.startswith(("--device-linker=", "--device-compiler=")):
            option = word.split("=", 2)[-1]  # after the triple
            is_for_clang = word.startswith("--device-compiler=")
            if is_for_clang and option.startswith(("-O", "-flto-", "-mllvm=")):
                options.append(option)
            elif not is_for_clang and LINK_OPTION.fullmatch(option):
                options += ["-Xlinker", option]
        elif previous == "-mllvm":
            options += ["-Xlinker", f"-mllvm={word.removeprefix('--offload-opt=')}"]
        elif word.startswith("--offload-opt="):
            options += ["-Xlinker", f"-mllvm={word.partition('=')[2]}"]
        elif LINK_OPTION.fullmatch(word):
            options += ["-Xlinker", word]
    return options


def clang_with_link(job: Sequence[str], target: str, link: Sequence[str]) -> Compiler:
    """Return the command that takes the job's optimised IR through the device link.

    Under the new offload driver the job emits bitcode, and that link optimises again and generates the code.
    """
    flags = [
        *(f"--target={each}" for each in _values(job, "-triple")),
        f"-mcpu={target}",
        optimization(list(job)),
        "-nogpulib",
        *["-flto"] * ("-emit-llvm-bc" in job),
        *("-Xclang", SKIP_OPTIMISER),
        *linker_options(link),
    ]
    return compiler_of("clang", job[0], flags)


def to_assembly_by_link(job: Sequence[str], target: str, link: Sequence[str]) -> Compiler:
    """Return the same command as `clang_with_link`, changed to write one file of assembly."""
    compiler = clang_with_link(job, target, [word for word in link if "lto-partitions" not in word])
    return structs.replace(compiler, flags=[*compiler.flags, "-Wl,--lto-emit-asm"])
