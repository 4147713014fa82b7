"""A failed run of a compiler that reads one file of IR: llc, opt or iree-compile."""

import os
import re
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from pathlib import Path

from triage.attach.processes import Run
from triage.jobs.reduce.compilers.job import Job, beside, compiler_of
from triage.jobs.reduce.scripts import NO_OUTPUT
from triage.jobs.reduce.session import text_of
from triage.model.reproducer import Standalone, Tool

# The options that write files: -o=k.s, --pass-remarks-output=r.yaml, --dump-compilation-phases-to=phases
WRITES = re.compile(
    r"--?(?:o|[\w-]*(?:dump-[\w-]+|-output|output-file|-reproducer|tree-dir|-trace-file|split-dwarf-file))(?:=|$)"
)
# Of those, the ones that are switches
SWITCH = re.compile(r"--?[\w-]*local-reproducer|--?disable-output")
# net.7.stream.mlir
PHASE_FILE = re.compile(r".*\.(\d+)\.([\w-]+)\.mlir")
# hal.executable.export public @main_dispatch_0_matmul_64x64_f32
EXPORT = re.compile(r"hal\.executable\.export public @([\w$.]+)")
# -mcpu=gfx942, --iree-rocm-target=gfx942
TARGET = re.compile(r"--?(?:mcpu|iree-(?:rocm|hip|cuda)-target)=(.+)")
AS_DISPATCH = "--compile-mode=hal-executable"
IR_SUFFIXES = (".ll", ".bc", ".mir", ".mlir", ".mlirbc", ".llir")


class IrToolJob(Job):
    """A run of llc or opt."""

    ADDED: tuple[str, ...] = ()  # the options that triage adds to the user's

    @cached_property
    def _flags(self) -> list[str]:
        """The options, without those that write files. Finding them also finds the input."""
        words = [
            word
            for previous, word in pairwise(["", *self.command[1:]])
            if not WRITES.match(word)
            and not (WRITES.fullmatch(previous) and not previous.endswith("=") and not SWITCH.match(previous))
        ]
        files = [word for word in words if not word.startswith("-") and os.path.isfile(self.path(word))]
        self.source = next((word for word in files if word.endswith(IR_SUFFIXES)), next(iter(files), None))
        self.target = next((match[1] for match in map(TARGET.fullmatch, words) if match), None)
        return [self.with_absolute_path(word) for word in words if word != self.source]

    def _with(self, *more: str) -> list[str]:
        """Return the options, with these and `ADDED` in place of any of the same name."""
        added = [*self.ADDED, *more]
        names = {word.partition("=")[0] for word in added}
        return [*(word for word in self._flags if word.partition("=")[0] not in names), *added]

    def replay(self) -> Run | None:
        """Run the tool again, unless it read its standard input.

        It writes no dumps, since an error of IREE would then point into a dump and not at the model.
        """
        flags = self._with()
        return self.run([self.command[0], *flags, self.source, "-o", NO_OUTPUT]) if self.source else None

    def stages(self, kernel: str | None) -> Iterator[Standalone]:
        """Yield the input as text."""
        path = self.path(self.source or "")
        code = text_of(path)
        if code is None and (disassembler := beside(self.command[0], "llvm-dis")):
            code = self.run([str(disassembler), str(path), "-o", "-"]).log
        tool: Tool = "llc" if os.path.basename(self.command[0]).startswith("llc") else "opt"
        stage, suffix = ("machine IR", ".mir") if path.suffix == ".mir" else ("LLVM IR", ".ll")
        if code:
            compiler = compiler_of(tool, self.command[0], self._flags)
            yield Standalone(stage=stage, suffix=suffix, code=code, compiler=compiler)


class IreeJob(IrToolJob):
    """A run of iree-compile."""

    # With these, MLIR names the pass that failed.
    ADDED = ("--mlir-print-ir-after-failure", "--mlir-disable-threading")

    def stages(self, kernel: str | None) -> Iterator[Standalone]:
        """Yield each dispatch, then the whole program after each phase, and then the input."""
        with self.session.folder() as folder:
            dumps = f"--iree-hal-dump-executable-sources-to={folder}/sources"
            flags = self._with(dumps, f"--dump-compilation-phases-to={folder}/phases")
            self.run([self.command[0], *flags, self.source or "", "-o", NO_OUTPUT])
            dispatches = list(filter(None, map(text_of, sorted(folder.glob("sources/*.mlir")))))
            for dispatch in sorted(dispatches, key=lambda each: kernel not in EXPORT.findall(each)):
                self.kernel = next(iter(EXPORT.findall(dispatch)), None)
                yield self._standalone("IREE dispatch", dispatch, AS_DISPATCH)
            self.kernel = None
            phases = list(filter(None, (PHASE_FILE.fullmatch(str(path)) for path in folder.glob("phases/*"))))
            for phase in sorted(phases, key=lambda phase: -int(phase[1])):
                if code := text_of(Path(phase[0])):
                    stage = f"MLIR after IREE's phase {phase[2]}"
                    yield self._standalone(stage, code, f"--compile-from={phase[2]}")
        if code := text_of(self.path(self.source or "")):
            yield self._standalone("MLIR", code)

    def code_options(self) -> list[str]:
        """Return the options that may bear on the code of a dispatch."""
        return [word for word in self._flags if word.startswith(("--iree-", "-O"))]

    def _standalone(self, stage: str, code: str, *more: str) -> Standalone:
        compiler = compiler_of("iree-compile", self.command[0], self._with(*more))
        return Standalone(stage=stage, suffix=".mlir", code=code, compiler=compiler)
