"""Source lines from debug info."""

import re

from triage.kernels.canonical.caching import cached_method
from triage.kernels.formats.llvm.module import Module
from triage.kernels.formats.llvm.syntax import unescape
from triage.kernels.reader import Context

# store float %9, ptr %7, align 4, !dbg !17
ATTACHMENT = re.compile(r"!dbg (!\d++)")
# !DILocation(line: 12, column: 3, scope: !9)
LINE = re.compile(r"\bline: (\d++)")
SCOPE = re.compile(r"\bscope: (!\d++)")
# distinct !DILexicalBlock(scope: !2, file: !3, line: 47, column: 3)
FILE = re.compile(r"\bfile: (!\d++)")
# !DIFile(filename: "dsp.hip", directory: "/src")
FILENAME = re.compile(r'filename: "([^"]*+)"')


class Locations:
    """Looks up source lines in a module's debug info."""

    def __init__(self, module: Module, context: Context) -> None:
        self._nodes = module.nodes
        self._context = context

    def of(self, line: str) -> str | None:
        """Return the location, such as "dsp.hip:12", of an instruction or of the first line of a function."""
        attachment = ATTACHMENT.search(line)
        if attachment is None:
            return None
        node = self._nodes.get(attachment[1], "")
        number = LINE.search(node)
        scope = SCOPE.search(node) if "DILocation(" in node else attachment
        file = self._file(scope[1]) if scope else None
        return f"{file}:{number[1]}" if file and number and number[1] != "0" else None

    @cached_method
    def _file(self, scope: str) -> str | None:
        file = FILE.search(self._nodes.get(scope, ""))
        name = FILENAME.search(self._nodes.get(file[1], "")) if file else None
        return name and self._context.without_roots(unescape(name[1]).decode(errors="replace"))
