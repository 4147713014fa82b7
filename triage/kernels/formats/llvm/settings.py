"""Collects a module's settings and named metadata, which hold for all of its kernels or for one global."""

import re
from collections import defaultdict

from triage.kernels.canonical.caching import cached_method
from triage.kernels.canonical.graph import digest
from triage.kernels.formats.llvm.metadata import Metadata
from triage.kernels.formats.llvm.module import Module
from triage.kernels.formats.llvm.syntax import TOKEN

# Named metadata that records who made the module, or that speaks to the linker.
IGNORED_LISTS = frozenset(
    {
        "!llvm.commandline",
        "!llvm.dbg.cu",
        "!llvm.dependent-libraries",
        "!llvm.embedded.objects",
        "!llvm.ident",
        "!llvm.linker.options",
        "!nvvmir.version",
        "!omp_offload.info",
        "!opencl.ocl.version",
        "!opencl.spir.version",
    }
)
# !{i32 7, !"Dwarf Version", i32 5}
IGNORED_FLAG = re.compile(
    r'!\{i32 \d+, !"(?:Dwarf Version|DWARF64|Debug Info Version|debug-info-assignment-tracking|CodeView'
    r'|SDK Version|CG Profile|EnableSplitLTOUnit|ThinLTO|UnifiedLTO|xla_dylib_index)"'
)
# Format strings that only printf's lowering uses.
PRINTF_LIST, PRINTF_FUNCTION = "!llvm.printf.fmts", "@__printf_alloc"
MAX_COPIED_LENGTH = 1000


class Settings:
    """A module's settings. `about` has the named metadata for each global, and `shared` the rest."""

    def __init__(self, module: Module, metadata: Metadata) -> None:
        self.shared: list[tuple[str, str]] = []  # a list's name and one of its nodes
        self.about: defaultdict[str, list[tuple[str, str]]] = defaultdict(list)
        self.lines = [f"{k} = {v}" for k, v in sorted(module.settings.items()) if k != "source_filename"]
        self.lines += module.other_lines
        self._metadata = metadata
        for name, text in module.lists.items():
            if name not in IGNORED_LISTS:
                for node in dict.fromkeys(token for token in TOKEN.findall(text) if token[0] == "!"):
                    self._add(name, node)

    def _add(self, name: str, node: str) -> None:
        content = self._metadata.content(node)
        subject = PRINTF_FUNCTION if name == PRINTF_LIST else self._metadata.subject(node)
        if subject:
            self.about[subject].append((name, node))
        # Annotations of a function that was deleted begin with null.
        elif not (IGNORED_FLAG.match(content) or content.startswith(("!{null", "distinct !{null"))):
            self.shared.append((name, node))

    def is_annotated_kernel(self, function: str) -> bool:
        """Return whether !nvvm.annotations marks the function as a kernel."""
        nodes = (self._metadata.content(node) for _, node in self.about.get(function, ()))
        return any('!"kernel", i32 1' in node for node in nodes)

    def text(self, entries: list[tuple[str, str]], subject: str = "") -> list[str]:
        """Return a line for each entry, sorted so that the module's own order does not count."""
        return sorted({f"{name} {self._spell_out(node, subject)}" for name, node in entries})

    @cached_method
    def _short_content(self, node: str) -> str:
        """Return a node's content, or its hash if it is long, since it may be listed many times."""
        content = self._metadata.content(node)
        return content if len(content) <= MAX_COPIED_LENGTH else f"<{digest(content):x}>"

    def _spell_out(self, node: str, subject: str) -> str:
        def replace(match: re.Match[str]) -> str:
            if match[0][0] == "!":
                return self._metadata.inline(match[0]) or self._short_content(match[0])
            return "<self>" if match[0] == subject else match[0]

        content = self._metadata.content(node)
        # Typed pointers repeat the function's type, with the names of its structs, in front of it.
        if subject and (found := content.find(f"* {subject},")) > 0:
            content = "!{ptr" + content[found + 1 :]
        return TOKEN.sub(replace, content)
