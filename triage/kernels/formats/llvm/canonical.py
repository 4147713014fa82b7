"""The canonical form of each function, variable and type."""

import re
from collections.abc import Hashable, Sequence
from functools import cached_property

from triage.kernels.canonical.caching import cached_method
from triage.kernels.canonical.graph import REFERENCE, Definition, literal
from triage.kernels.formats.llvm import syntax
from triage.kernels.formats.llvm.locations import Locations
from triage.kernels.formats.llvm.metadata import Metadata, Numbering
from triage.kernels.formats.llvm.module import Module
from triage.kernels.formats.llvm.settings import Settings
from triage.kernels.formats.llvm.syntax import NAME, STRING, TOKEN, plain
from triage.kernels.formats.llvm.values import local_names, stands_for_type
from triage.kernels.naming.mangling import MANAGED_SUFFIX, without_hashes
from triage.kernels.reader import Context
from triage.model.kernel import PartKind

# define protected amdgpu_kernel void @scale(
KERNEL = re.compile(r"define(?: \w++){0,6}? (?:(?:amdgpu|ptx|spir)_kernel|amdgpu_(?:[cpvghel]s))\s")
# nounwind, memory(argmem: read), "target-cpu"="gfx90a"
ATTRIBUTE = re.compile(rf"(?:(?>{STRING}|\([^()]*+\)|[^\s{{}}]))++")
# for.body:
LABEL = re.compile(rf"({NAME}):", re.ASCII)
# ) local_unnamed_addr #0 {
GROUP = re.compile(rf"({STRING})| (#\d++)")
# comdat($_Z5scalePf)
COMDAT = re.compile(rf" comdat\(\${NAME}\)")
# , !llvm.loop !12
LOOP = re.compile(r", !llvm\.loop (!\d++)")
# [12 x i8] c"/src/a.hip\00"
STRING_CONSTANT = re.compile(rf"\[(\d{{1,12}}) x i8\] c({STRING})")
# @.str to [12 x i8]*
GLOBAL_AND_CAST = re.compile(rf"(@{NAME})(?: to \[\d++ x i8\])?")
# The words in front of a variable's type: internal unnamed_addr addrspace(3) global
QUALIFIERS = re.compile(r"(?:(?!(?:global|constant|alias|ifunc) )\S++ )*\w*+")
# %struct.Image.12
TYPE_ORDINAL = re.compile(r'\.\d++(?="?$)')
# Runs of spaces, and the strings in which they count.
SPACES = re.compile(rf"({STRING})|\s++")

LOCAL_LINKAGES = frozenset({"internal", "private", "available_externally"})


def qualifiers(text: str) -> list[str]:
    """Return the words in front of a variable's type, such as its linkage and address space."""
    match = QUALIFIERS.match(text[:400])
    return match[0].split() if match else []


def is_exported(head: str) -> bool:
    """Return whether the first line of a function gives it a linkage that other modules can see."""
    return LOCAL_LINKAGES.isdisjoint(head.split(maxsplit=2)[:2])


def name_counts(words: list[str]) -> bool:
    """Return whether others can write the variable or supply it, so that an equal one would not do."""
    if "addrspace(3)" in words or "alias" in words:
        return False
    if "external" in words or "extern_weak" in words or "constant" not in words:
        return True
    return "externally_initialized" in words and LOCAL_LINKAGES.isdisjoint(words)


def tidy(line: str) -> str:
    """Return a line without its comment, and with single spaces outside strings."""
    if '"' not in line:
        return " ".join(line.partition(";")[0].split())
    line = syntax.without_comments(line).strip()
    return SPACES.sub(lambda match: match[1] or " ", line) if "  " in line or "\t" in line else line


class Canonical:
    """Makes the definitions of one module's graph."""

    def __init__(self, module: Module, context: Context) -> None:
        self.module = module
        self.metadata = Metadata(module)
        self.settings = Settings(module, self.metadata)
        heads, annotated = module.heads.items(), self.settings.is_annotated_kernel
        self.kernels = {name: None for name, head in heads if KERNEL.match(head) or annotated(name)}
        self._locations = Locations(module, context)
        self._context = context

    def define(self, key: Hashable) -> Definition:
        """Return the definition of a function, a declaration, a variable or a type."""
        name = str(key)
        if name in self.module.functions:
            return self._function(name)
        if name in self.module.declarations:
            return self._declaration(name)
        return self._type(name) if name[0] == "%" else self._variable(name)

    @cached_method
    def group(self, name: str) -> list[str]:
        """Return the sorted attributes of an attribute group such as #0."""
        return sorted(ATTRIBUTE.findall(literal(self.module.entities.get(name, f"<missing:{name[1:]}>"))))

    def annotations(self, name: str) -> list[str]:
        """Return the lines of named metadata, such as !nvvm.annotations, that are about this global."""
        entries = self.settings.about.get(name)
        return self.settings.text(entries, name) if entries else []

    @cached_property
    def shared_lines(self) -> list[str]:
        """Return the lines that hold for every kernel, such as the data layout and the module flags."""
        return self.settings.lines + self.settings.text(self.settings.shared)

    def _function(self, name: str) -> Definition:
        text = syntax.without_debug_lines(literal(self.module.function(name)))
        written = [line for line in map(tidy, text.split("\n")) if line]
        opening = next((number for number, line in enumerate(written) if line.endswith("{")), 0)
        head, body = " ".join(written[: opening + 1]), written[opening + 1 :]
        rewriter = Rewriter(self, name, local_names(head, "\n" + "\n".join(body)))
        if body and LABEL.fullmatch(body[0]):
            del body[0]

        attributes = [word for _, group in GROUP.findall(head) if group for word in self.group(group)]
        attributes += self.annotations(name)
        if is_exported(head) or name in self.kernels:
            attributes += self.shared_lines
        lines = [rewriter.line(GROUP.sub(r"\1", head)), *map(rewriter.statement, body), *rewriter.nodes()]
        locations = [*map(self._locations.of, [head, *body])] if "!dbg" in text else []
        if locations:
            locations += [None] * (len(lines) - len(locations))
        return rewriter.definition("callee", lines, "\n".join(attributes), locations)

    def _declaration(self, name: str) -> Definition:
        rewriter = Rewriter(self, name, {}, own_name=without_hashes(name))
        lines = [rewriter.line(literal(self.module.declarations[name])), *rewriter.nodes()]
        return rewriter.definition("callee", lines, "\n".join(self.annotations(name)))

    def _variable(self, name: str) -> Definition:
        text = literal(self.module.entities[name])
        words = qualifiers(text)
        rewriter = Rewriter(self, name, {})
        own_name = f"{without_hashes(name)} = " if name_counts(words) else ""
        lines = [own_name + rewriter.line(self._without_roots(text)), *rewriter.nodes()]
        if (storage := name + MANAGED_SUFFIX) in self.module.entities:
            lines.append(rewriter.line(f"points to {storage}"))
        is_table = "constant" in words or "addrspace(4)" in words
        kind: PartKind = "callee" if "alias" in words else "table" if is_table else "variable"
        return rewriter.definition(kind, lines, "\n".join(self.annotations(name)))

    def _type(self, name: str) -> Definition:
        text = literal(self.module.entities[name])
        if text == "type opaque":
            return Definition("type", name, f"{TYPE_ORDINAL.sub('', name)} = {text}")
        rewriter = Rewriter(self, name, {})
        return rewriter.definition("type", [rewriter.line(text)])

    def _without_roots(self, text: str) -> str:
        def replace(match: re.Match[str]) -> str:
            written = syntax.unescape(match[2][1:-1])
            data = self._context.bytes_without_roots(written)
            return match[0] if data == written else f'[{len(data)} x i8] c"{syntax.escape(data)}"'

        return STRING_CONSTANT.sub(replace, text) if self._context.roots and "/" in text else text

    @cached_property
    def resized(self) -> dict[str, tuple[str, str]]:
        """Return the old and new type of each string that held a build folder.

        Typed pointers repeat it at every use.
        """
        types = {}
        for name, text in self.module.entities.items() if self._context.roots else ():
            old, new = STRING_CONSTANT.search(text), STRING_CONSTANT.search(self._without_roots(text))
            if old and new and old[1] != new[1]:
                types[name] = f"[{old[1]} x i8]", f"[{new[1]} x i8]"
        return types


class Rewriter:
    """Rewrites the lines of one definition, and collects what they refer to."""

    def __init__(self, canonical: Canonical, name: str, values: dict[str, str], own_name: str = "") -> None:
        self._canonical = canonical
        self._module = canonical.module
        self._name = name
        self._own_name = own_name
        self._values = values
        self._numbering = Numbering(canonical.metadata)
        self._references: list[str] = []

    def statement(self, line: str) -> str:
        """Return the canonical form of a label or an instruction."""
        if line[-1] == ":" and (label := LABEL.fullmatch(line)):
            return self._values.get(plain("%" + label[1]), "%" + label[1])[1:] + ":"
        return line if line == "}" else "  " + self.line(line)

    def line(self, line: str) -> str:
        """Return a line without debug info, with its values numbered and its globals as references."""
        if "!" in line:
            line = LOOP.sub(self._loop, syntax.DEBUG_ATTACHMENT.sub("", line))
        if " comdat(" in line:
            line = COMDAT.sub(" comdat", line)
        if " x i8]" in line and self._canonical.resized:
            line = self._resize(line)
        return TOKEN.sub(self._token, line)

    def nodes(self) -> list[str]:
        """Return a line for each numbered metadata node that the lines so far have used."""
        return [TOKEN.sub(self._token, literal(line)) for line in self._numbering.definitions()]

    def definition(
        self, kind: PartKind, lines: list[str], attributes: str = "", locations: Sequence[str | None] = ()
    ) -> Definition:
        """Return the definition that has these lines, and the references that were collected."""
        label = without_hashes(self._name)
        return Definition(kind, label, "\n".join(lines), self._references, locations, attributes)

    def _loop(self, match: re.Match[str]) -> str:
        hints = self._canonical.metadata.loop_hints(match[1])
        return match[0] if hints is None else hints and f", !llvm.loop !{{{literal(hints)}}}"

    def _resize(self, line: str) -> str:
        """Replace the array types of strings that were resized.

        Each type goes with the next variable on the line.
        """
        pieces, start = [], 0
        for match in GLOBAL_AND_CAST.finditer(line):
            old, new = self._canonical.resized.get(match[1], ("", ""))
            pieces.append(line[start : match.end()].replace(old, new))
            start = match.end()
        return "".join(pieces) + line[start:]

    def _token(self, match: re.Match[str]) -> str:
        token = match[0]
        sigil = token[0]
        if sigil == '"':
            return token
        if sigil == "!":
            return literal(self._numbering(token))
        if sigil == "#":
            return "#{" + " ".join(self._canonical.group(token)) + "}"
        token = plain(token)
        if token in self._values and not (token in self._module.entities and stands_for_type(match)):
            return self._values[token]
        if token == self._name and self._own_name:
            return self._own_name
        if token in self._canonical.kernels and token != self._name:
            return without_hashes(token)  # a kernel launches another, and does not contain it
        if not self._module.defines(token):
            return f"{sigil}?{token[1:]}"
        self._references.append(token)
        return REFERENCE
