"""A failed job of clang or hipcc, or of the linker that generates their device code."""

import os
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from pathlib import Path

from triage.attach.processes import Run
from triage.jobs.reduce.compilers import back_ends
from triage.jobs.reduce.compilers.job import Job, beside, compiler_of
from triage.jobs.reduce.scripts import NO_OUTPUT
from triage.jobs.reduce.session import text_of
from triage.model.reproducer import Standalone
from triage_bisect.api.compilers import Arguments, device_target, list_jobs

ACTIONS = ("-emit-obj", "-emit-llvm-bc", "-emit-llvm-uselists", "-emit-llvm", "-S", "-fsyntax-only")
# Options of `clang -cc1` whose value is a file that it writes, or that only says what such a file holds.
OUTPUTS = (
    *("-o", "-dependency-file", "-MT", "-serialize-diagnostic-file", "-opt-record-file", "-stack-usage-file"),
    *("-split-dwarf-output", "-split-dwarf-file", "-header-include-file", "-diagnostic-log-file"),
    # These name the device code for the host's job, which clang has deleted by now.
    *("-fcuda-include-gpubinary", "-foffload-include-binary"),
)
OUTPUT_PREFIXES = (
    "-ftime-trace",
    "-coverage-",
    "-stats-file=",
    "-sys-header-deps",
    "-MP",
    "-save-temps",
    "-fembed-offload-object=",
    "-fcolor-diagnostics",
)
# Options that a preprocessed source no longer needs, or that name the user's files.
PREPROCESSOR_OPTIONS = (
    *("-D", "-U", "-I", "-include", "-imacros", "-isystem", "-iquote", "-idirafter", "-isysroot"),
    *("-internal-isystem", "-internal-externc-isystem", "-resource-dir", "-main-file-name", "-cxx-isystem"),
    *("-dumpdir", "-ivfsoverlay", "-dwarf-debug-flags"),
)
# -fdebug-compilation-dir=/src, -fmacro-prefix-map=/src=., -cuid=775f3dec
NAMES_THE_BUILD = re.compile(r"-f\w+-(?:compilation-dir|prefix-map)=|-cuid=")
LIBRARIES = ("-mlink-builtin-bitcode", "-mlink-bitcode-file")
# -plugin-opt=mcpu=gfx90a, -plugin-opt=O3
LINK_SETTING = re.compile(r"--?plugin-opt=(?:mcpu=(?P<processor>.+)|(?P<level>O\d))")
AMDGPU = "amdgcn-amd-amdhsa"
FOR_THE_LINK = "LLVM IR for the device link"


def _without(words: Sequence[str], with_value: Sequence[str]) -> list[str]:
    pairs = pairwise(["", *words])
    return [word for previous, word in pairs if previous not in with_value and word not in with_value]


def _split(job: Sequence[str]) -> tuple[list[str], list[str]]:
    """Return a front-end job without its outputs, and its `-x LANGUAGE SOURCE`."""
    words = [w for w in _without(job, OUTPUTS) if not w.startswith(OUTPUT_PREFIXES)]
    start = max((index for index, word in enumerate(words) if word == "-x"), default=len(words) - 1)
    end = start + 3  # a job that the user wrote need not end with its source
    return [*words[:start], *words[end:]], words[start:end]


class ClangJob(Job):
    """A run of clang's driver, or one `-cc1` job."""

    @cached_property
    def _jobs(self) -> list[list[str]]:
        if "-cc1" in self.command:
            return [self.command]
        # With -save-temps, one compile would be several jobs that read each other's files.
        command = [word for word in self.command if not word.startswith(("-save-temps", "--save-temps"))]
        return list_jobs(command, self.folder, {**self.environment, "TMPDIR": str(self.session.scratch)})

    @cached_property
    def _front_ends(self) -> list[list[str]]:
        # After a crash, the driver runs -E for its report.
        return [job for job in self._jobs if "-cc1" in job and not set(ACTIONS).isdisjoint(job)]

    def replay(self) -> Run | None:
        """Run the front-end jobs up to the one that fails. If none does, run the device link as well."""
        self._failed: list[str] | None = None
        for job in self._front_ends:
            options, source = _split(job)
            if not self.path(source[-1]).is_file():
                return None
            self.source, self.target = source[-1], device_target(job)
            if (run := self.run([*options, *source, "-o", NO_OUTPUT])).status:
                self._failed = job
                return run
        if "-cc1" in self.command or not any(map(device_target, self._front_ends)):
            return None
        arguments = Arguments(self.command)
        with self.session.folder() as folder:
            return self.run([*arguments.flags(), "-c", *arguments.sources[:1], "-o", str(folder / "out")])

    def stages(self, kernel: str | None) -> Iterator[Standalone]:
        """Yield the IR for the back end, the IR for the optimiser, and the preprocessed source."""
        if self._failed:
            yield from self._stages_of(self._failed)
            return
        link = next((job for job in self._jobs if "lld" in job[0] or "linker-wrapper" in job[0]), [])
        for job in self._front_ends:
            if (target := device_target(job)) and (code := self._emit(job, "-emit-llvm")):
                self.source, self.target = job[-1], target
                compiler = back_ends.clang_with_link(job, target, link)
                with self.session.folder({"input.ll": code}) as folder:
                    saving = [compiler.program, *compiler.flags, "-Wl,--save-temps", "input.ll", "-o", "out"]
                    self.session.run(saving, folder)
                    yield from _after_link_optimiser(self, job, folder)
                yield Standalone(stage=FOR_THE_LINK, suffix=".ll", code=code, compiler=compiler)

    def _stages_of(self, job: list[str]) -> Iterator[Standalone]:
        if raw := self._emit(job, "-emit-llvm", back_ends.SKIP_OPTIMISER):
            if code := self._emit(job, "-emit-llvm"):
                for compiler in back_ends.code_generators(job, assembly="-S" in job):
                    yield Standalone(stage="optimised LLVM IR", suffix=".ll", code=code, compiler=compiler)
            compiler = back_ends.clang_on_ir(job, optimises=True)
            yield Standalone(stage="unoptimised LLVM IR", suffix=".ll", code=raw, compiler=compiler)
        options, source = _split(job)
        language = source[1].removesuffix("-cpp-output") if source[0] == "-x" else "c++"
        suffix = {"hip": ".hip", "cuda": ".cu", "c": ".c", "cl": ".cl"}.get(language, ".cpp")
        flags = [
            word for word in _without(options[1:], PREPROCESSOR_OPTIONS) if not NAMES_THE_BUILD.match(word)
        ]
        if language == "ir":
            return
        if code := self._emit(job, "-E"):
            for kept in dict.fromkeys([tuple(_without(flags, LIBRARIES)), tuple(flags)]):
                compiler = compiler_of("clang", job[0], [*kept, "-x", language])
                yield Standalone(stage="preprocessed source", suffix=suffix, code=code, compiler=compiler)
        if code := text_of(path := self.path(source[-1])):  # the preprocessor itself may be what fails
            flags = [word for word in options[1:] if not NAMES_THE_BUILD.match(word)]
            flags = _without(flags, ["-main-file-name"])
            flags = [self._absolute(previous, word) for previous, word in pairwise(["", *flags])]
            compiler = compiler_of("clang", job[0], [*flags, "-iquote", str(path.parent), "-x", language])
            yield Standalone(stage="source", suffix=suffix, code=code, compiler=compiler)

    def _absolute(self, option: str, value: str) -> str:
        return (
            str(self.path(value))
            if option in PREPROCESSOR_OPTIONS and os.path.exists(self.path(value))
            else value
        )

    def _emit(self, job: Sequence[str], *action: str) -> str | None:
        options, source = _split(job)
        options = [word for word in options if word not in ACTIONS]
        with self.session.folder() as folder:
            run = self.run([*options, *action, *source, "-o", str(folder / "out")])
            return None if run.status else text_of(folder / "out")


class LinkJob(Job):
    """A run of lld on bitcode, as under the new offload driver or with -fgpu-rdc."""

    def _command(self, folder: Path, *more: str) -> list[str]:
        words = [word for word in _without(self.command, ["-o"]) if "save-temps" not in word]
        return [*words, *more, "-o", str(folder / "out")]

    def replay(self) -> Run | None:
        """Link again, if all that the link read is still there."""
        inputs = [word for word in _without(self.command[1:], ["-o"]) if word.endswith((".o", ".bc", ".a"))]
        has_bitcode = any(word.endswith((".bc", ".a")) for word in inputs)
        if not has_bitcode or not all(self.path(word).is_file() for word in inputs):
            return None
        with self.session.folder() as folder:
            return self.run(self._command(folder))

    def stages(self, kernel: str | None) -> Iterator[Standalone]:
        """Yield the linked IR after the link's optimiser, and before it."""
        settings = list(filter(None, map(LINK_SETTING.fullmatch, self.command)))
        self.target = next((each["processor"] for each in settings if each["processor"]), None)
        level = next((f"-{each['level']}" for each in reversed(settings) if each["level"]), "-O2")
        if not self.target or not (clang := beside(self.command[0], "clang")):
            return
        job = [str(clang), "-cc1", "-triple", AMDGPU, "-target-cpu", self.target, level, "-emit-llvm-bc"]
        with self.session.folder() as folder:
            self.run(self._command(folder, "--save-temps"))
            yield from _after_link_optimiser(self, job, folder)
            if code := _disassembled(self, job, folder / "out.0.0.preopt.bc"):
                compiler = back_ends.clang_with_link(job, self.target, self.command)
                yield Standalone(stage=FOR_THE_LINK, suffix=".ll", code=code, compiler=compiler)


def _after_link_optimiser(failed: Job, job: Sequence[str], saved: Path) -> Iterator[Standalone]:
    if code := _disassembled(failed, job, saved / "out.0.4.opt.bc"):
        for compiler in back_ends.code_generators(job, assembly=False):
            yield Standalone(stage="optimised LLVM IR", suffix=".ll", code=code, compiler=compiler)


def _disassembled(failed: Job, job: Sequence[str], bitcode: Path) -> str | None:
    """Return bitcode as text. clang does that too, and llvm-dis is often not installed."""
    if not os.path.isfile(bitcode):
        return None
    compiler = back_ends.clang_on_ir(job, optimises=False, action="-emit-llvm")
    failed.run([compiler.program, *compiler.flags, str(bitcode), "-o", str(bitcode.with_suffix(".ll"))])
    return text_of(bitcode.with_suffix(".ll"))
