"""A kernel that Triton failed to compile."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from triage.attach.collection.tracing.failed_compilers import FailedProcess
from triage.attach.processes import Run
from triage.jobs.reduce.compilers.job import Job
from triage.jobs.reduce.scripts import compile_alone
from triage.jobs.reduce.session import Session, text_of
from triage.kernels.formats.triton import TUNED
from triage.model.reproducer import Compiler, Standalone
from triage.redaction.rules.names import is_secret
from triage_bisect.api.compilers import FailedKernel

# The endings of the files in Triton's cache, the latest stage first, with the ending that a reproducer gets.
STAGES = (
    (".llir", ".ll", "LLVM IR"),
    (".ttgir", ".ttgir", "TritonGPU IR"),
    (".ttir", ".ttir", "Triton IR"),
    (".source", ".source", "unoptimised Triton IR"),
)


def triton_compiler(
    python: str, version: str, target: str, options: Mapping[str, Any], environment: Mapping[str, str]
) -> Compiler:
    """Describe Triton for a target such as "hip:gfx942:64"."""
    knobs = {name: value for name, value in environment.items() if not is_secret(name, value)}
    flags = [f"--target={target}", f"--options={json.dumps(options)}"]
    return Compiler(tool="triton", program=python, version=version, flags=flags, environment=knobs)


def triton_of_metadata(python: str, metadata: Mapping[str, Any], environment: Mapping[str, str]) -> Compiler:
    """Describe the Triton that wrote this JSON file beside a kernel."""
    target = "{backend}:{arch}:{warp_size}".format_map(metadata["target"])
    options = {name: metadata[name] for name in TUNED if metadata.get(name) is not None}
    return triton_compiler(python, f"Triton {metadata['triton_version']}", target, options, environment)


class TritonJob(Job):
    """The compile of one kernel. The user's script is never run again."""

    def __init__(self, session: Session, failed: FailedKernel) -> None:
        super().__init__(session, FailedProcess([], failed.folder, {}))
        self._failed = failed
        self.kernel, self.target = failed.kernel, failed.target.split(":")[1]

    def replay(self) -> Run | None:
        """Compile the last stage that Triton got through."""
        latest = next(self.stages(None), None)
        return compile_alone(self.session, latest)[0] if latest else None

    def stages(self, kernel: str | None) -> Iterator[Standalone]:
        """Yield the stages that are in Triton's cache. If the front end failed, there is only the source."""
        failed = self._failed
        version = f"Triton {failed.version}"
        compiler = triton_compiler(failed.python, version, failed.target, failed.options, failed.environment)
        for ending, suffix, stage in STAGES:
            if code := self.dump(ending):
                yield Standalone(stage=stage, suffix=suffix, code=code, compiler=compiler)
        if failed.script:
            yield Standalone(stage="Triton source", suffix=".py", code=failed.script, compiler=compiler)

    def dump(self, ending: str) -> str | None:
        """Return the kernel at one stage, such as ".ttgir", if Triton got that far."""
        return next(map(text_of, Path(self.folder).glob(f"*{ending}")), None)
