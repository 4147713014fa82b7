"""What every compiler's failed job offers."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from triage.attach.collection.tracing.failed_compilers import FailedProcess
from triage.attach.processes import Run
from triage.jobs.reduce.session import Session
from triage.model.reproducer import Compiler, Standalone, Tool
from triage_bisect.api.compilers import program_version, with_response_files


class Job(ABC):
    """A compile that failed. Whatever it runs writes only to the session's scratch folder."""

    def __init__(self, session: Session, process: FailedProcess) -> None:
        self.session = session
        self.command = with_response_files(process.command, process.folder)
        self.folder, self.environment = process.folder, process.environment
        self.source: str | None = None  # the file that it compiles
        self.target: str | None = None
        self.kernel: str | None = None  # if the job is for one kernel

    @abstractmethod
    def replay(self) -> Run | None:
        """Run the job again. Return None if that cannot be done."""

    @abstractmethod
    def stages(self, kernel: str | None) -> Iterator[Standalone]:
        """Yield the job's input as files that compile by themselves, the latest stage first.

        `kernel` is the one that the error names, if it names any.
        """

    def run(self, command: Sequence[str]) -> Run:
        """Run a command in the job's folder and environment."""
        return self.session.run(command, self.folder, self.environment)

    def path(self, name: str) -> Path:
        """Return the path of a file that the command names."""
        return Path(self.folder, name)

    def with_absolute_path(self, option: str) -> str:
        """Return an option so that it works from any folder, if its value is a file."""
        name, equals, value = option.partition("=")
        return f"{name}={self.path(value)}" if equals and os.path.isfile(self.path(value)) else option


@cache
def version_of(program: str) -> str:
    """Return the line in which a program gives its version."""
    return program_version(program, os.environ) or os.path.basename(program)


def compiler_of(tool: Tool, program: str | Path, flags: Sequence[str]) -> Compiler:
    """Describe an installed compiler."""
    return Compiler(tool=tool, program=str(program), version=version_of(str(program)), flags=list(flags))


def beside(program: str, name: str) -> Path | None:
    """Return another tool of the same LLVM, if it is installed."""
    path = Path(os.path.realpath(program)).with_name(name)
    return path if os.access(path, os.X_OK) else None
