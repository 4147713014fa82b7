"""Reads the kernels of an LLVM module, and what it exports besides."""

import re
from collections.abc import Hashable

from triage.containers import limits
from triage.containers.member import Member
from triage.containers.targets import target_in
from triage.kernels.canonical import exports
from triage.kernels.canonical.caching import cached_method
from triage.kernels.canonical.graph import Graph, GraphStage
from triage.kernels.formats.llvm import bitcode, is_host_triple
from triage.kernels.formats.llvm.canonical import LOCAL_LINKAGES, Canonical, is_exported, qualifiers
from triage.kernels.formats.llvm.module import Module
from triage.kernels.formats.llvm.module_pair import QuickHash, ReachableCode
from triage.kernels.formats.llvm.quick_hash import GROUP, QuickHashes
from triage.kernels.formats.llvm.standalone import standalone
from triage.kernels.formats.llvm.syntax import symbol
from triage.kernels.formats.llvm.values import NUMBERED
from triage.kernels.reader import Context
from triage.model.kernel import Kernel, Snapshot

# "target-cpu"="gfx90a"
PROCESSOR = re.compile(r'"target-cpu"="([^"]++)"')
# "target-features"="+dpp,+sramecc,-xnack"
TARGET_FEATURE = re.compile(r'[",]([-+])(sramecc|xnack)(?=[",])')
# Bookkeeping of the compiler and the runtime, whose names or contents follow the whole module.
BOOKKEEPING = ("@llvm.used", "@llvm.compiler.used", "@llvm.embedded", "@llvm.cmdline", "@__hip_", "@__oclc_")
# The host's constructor that reaches all the GPU code, as one string of bytes: @__hip_module_ctor
REGISTRATION = re.compile(r"@__(?:hip|cuda)_module_ctor\b")
# Where the next module of a text bundle, or of several runs written to one file, begins.
NEXT_MODULE = "\n; ModuleID = '"
PIECE_BYTES = 1 << 20


class ModuleReader:
    """Reads one module. Its kernels share its graphs."""

    def __init__(self, text: str, member: Member, context: Context) -> None:
        self.module = Module(text)
        self.canonical = Canonical(self.module, context)
        self.graph = Graph(self.canonical.define)
        self.quick_hashes = QuickHashes(self.canonical, self.graph)
        self.reachable_code = ReachableCode(self.quick_hashes)
        self._member = member
        self._host = self.module.triple if is_host_triple(self.module.triple) else None

    def snapshot(self) -> Snapshot:
        """Return the module's kernels, and a gap if it is damaged."""
        heads = self.module.heads.items()
        kernels = self.canonical.kernels
        functions = [name for name, head in heads if name not in kernels and is_exported(head)]
        graph, variables = self.quick_hashes.graph, self._exported_variables()
        snapshot = exports.listed(
            graph, self._unit, [*kernels], functions, variables, lambda: self.reachable_code
        )
        snapshot.gaps += exports.damage(self._member.origin, self.module.damage)
        return snapshot

    def _exported_variables(self) -> list[str]:
        unseen = LOCAL_LINKAGES | {"external", "extern_weak", "linkonce_odr", "addrspace(3)"}
        return [
            name
            for name, text in self.module.entities.items()
            if name[0] == "@"
            and not name.startswith(BOOKKEEPING)
            and unseen.isdisjoint(qualifiers(text))
            and not (name == "@llvm.global_ctors" and REGISTRATION.search(text))
        ]

    def _unit(self, name: str) -> Kernel:
        stage = LlvmStage("llvm", self.graph, name, NUMBERED, reader=self)
        return exports.unit(symbol(name), self._target(name), self._member.origin, stage)

    def _target(self, name: str) -> str | None:
        if known := self._host or self._member.target:
            return known
        # A variable has no attributes; it goes with the module's first function.
        head = self.module.heads.get(name) or next(iter(self.module.heads.values()), "")
        is_inline = '"' in head and '"target-cpu"' in head
        return self._target_in((head,) if is_inline else tuple(GROUP.findall(head, head.find("#"))))

    @cached_method
    def _target_in(self, attributes: tuple[str, ...]) -> str | None:
        text = " ".join(self.module.entities.get(group, group) for group in attributes)
        processor = PROCESSOR.search(text)
        features = sorted({f":{feature}{sign}" for sign, feature in TARGET_FEATURE.findall(text)})
        # Since LLVM 24 the triple names the processor, in place of the attribute.
        target = processor[1] if processor else target_in(self.module.triple)
        return target and target + "".join(features if ":" not in target else ())


class LlvmStage(GraphStage, kw_only=True):
    """The "llvm" stage of one kernel."""

    reader: ModuleReader

    def quick_hash(self) -> Hashable:
        """Return a key that compares the kernel as it is written, without making its canonical form."""
        return QuickHash(self.reader.reachable_code, str(self.root))

    def standalone(self) -> str:
        """Return a module of this kernel and what it reaches."""
        return standalone(self.reader.canonical, str(self.root))


def _text(member: Member) -> str:
    """Return the member's text.

    Plain ASCII is decoded in pieces, so that its bytes are never in memory beside it.
    """
    if not PIECE_BYTES < member.blob.size <= limits.TEXT_BYTES:
        return member.text()
    text = ""
    for piece in member.blob.chunks(PIECE_BYTES):
        if not piece.isascii() or b"\r" in piece:
            del text
            return member.text()
        text += piece.decode()  # grows in place
    return text


def read(member: Member, context: Context) -> Snapshot:
    """Return the kernels of every module in a file of IR or bitcode."""
    is_bitcode = member.magic.startswith(bitcode.MAGICS)
    text = bitcode.disassemble(member.blob, context.programs("llvm-dis")) if is_bitcode else _text(member)
    # One character is found far faster than a phrase, and this one is rare.
    may_hold_more = text.find("'", text.find("\n") + 1) >= 0
    first, *rest = text.split(NEXT_MODULE) if may_hold_more else [text]
    modules = [first, *(NEXT_MODULE + module for module in rest)]
    return exports.combined(ModuleReader(module, member, context).snapshot() for module in modules)
