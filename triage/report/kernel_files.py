"""Writes the code and the diffs of changed kernels into the output folder of a report."""

import re
from pathlib import Path

import xxhash

from triage.isa.program import DECODERS
from triage.model.comparison import KernelRow, StageDiff
from triage.redaction.process import redactor
from triage.report.wording.changes import located_lines
from triage.writing import record

# "<", "(" and " " in "gemm<16>(float const*)"
UNSAFE_IN_FILE_NAME = re.compile(r"[^A-Za-z0-9_+-]+")


def stage_file_names(stage: str) -> tuple[str, str, str]:
    """Return the names of the files that hold a stage's old code, its new code, and their diff."""
    stage = UNSAFE_IN_FILE_NAME.sub("_", stage)
    return f"old.{stage}", f"new.{stage}", f"{stage}.diff"


class KernelFiles:
    """The folder `kernels/` of a report, with a folder in it for each kernel."""

    def __init__(self, output: Path) -> None:
        """Remove what an earlier run wrote there, since it would pass for this run's."""
        record.remove(output, "kernels/")
        self._output = output
        self._folders: dict[int, str] = {}

    def expect(self, rows: list[KernelRow]) -> None:
        """Give each row a folder of its own."""
        taken: set[str] = set()
        for row in rows:
            name = f"kernels/{_folder_name(row)}"
            while name in taken:  # copies in one file, with different results
                name += "+"
            taken.add(name)
            self._folders[id(row)] = name

    def keep(self, row: KernelRow, stage: StageDiff, old: str, new: str) -> str:
        """Write one stage's files without their secrets, and return the row's folder."""
        folder, diff = self._folders[id(row)], stage.diff or ""
        if stage.name in DECODERS:
            diff = "\n".join([*diff.split("\n", 2)[:2], *located_lines(stage), ""])
        files = {
            f"{folder}/{name}": [redactor().code(text).encode("utf-8", "backslashreplace")]
            for name, text in zip(stage_file_names(stage.name), (old, new, diff), strict=True)
            if text
        }
        record.write(self._output, files)
        return folder


def _folder_name(row: KernelRow) -> str:
    """Return a name that is short and safe whatever the kernel is called, and different for each row."""
    readable = UNSAFE_IN_FILE_NAME.sub("_", row.name.removeprefix("void ")[:200]).strip("_")[:60]
    identity = repr((row.symbol, row.old_symbol, row.target, row.origin, row.scope, row.variant, row.status))
    target = UNSAFE_IN_FILE_NAME.sub("_", row.target or "any")[:30]
    return f"{readable or 'kernel'}-{target}-{xxhash.xxh32_hexdigest(ascii(identity).encode())}"
