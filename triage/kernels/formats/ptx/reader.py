"""Finds the kernels of each PTX module in a text."""

import re

from triage.containers.member import Member
from triage.kernels.canonical import exports
from triage.kernels.canonical.assembly import LOC, source_files
from triage.kernels.canonical.graph import Graph, GraphStage, digest
from triage.kernels.formats.ptx.canonical import NUMBERED, Canonical
from triage.kernels.formats.ptx.module import COMMENT, Module
from triage.kernels.reader import Context
from triage.model.kernel import Kernel, Snapshot

# The line break in front of `.version 8.4`
NEXT_MODULE = re.compile(r"\n(?=[ \t]*+\.version\s)")
# // .globl scale, which compilers write in front of each visible function
ANNOUNCEMENT = "// .globl"


def read(member: Member, context: Context) -> Snapshot:
    """Return the kernels of every PTX module in the member."""
    text = member.text()
    modules = NEXT_MODULE.split(COMMENT.sub(r"\1", text.rstrip("\0")))
    snapshot = exports.combined(_read_module(module, member, context) for module in modules)
    announcement = text.rfind(ANNOUNCEMENT)
    if not snapshot.gaps and announcement >= 0 and text.find("{", announcement) < 0:
        snapshot.gaps += exports.damage(member.origin, "it is cut short in front of a function")
    return snapshot


def _read_module(text: str, member: Member, context: Context) -> Snapshot:
    module = Module(text)
    files = source_files(text, context)
    graph = Graph(Canonical(module, files, context).define)

    def unit(name: str) -> Kernel:
        stage = GraphStage("ptx", graph, name, NUMBERED)
        return exports.unit(name, module.target or member.target, member.origin, stage)

    symbols = module.symbols.items()
    snapshot = exports.listed(
        graph,
        unit,
        kernels=[name for name, s in symbols if s.kind == "entry" and s.body is not None],
        functions=[name for name, s in symbols if s.kind == "func" and s.is_exported and s.body is not None],
        variables=[name for name, s in symbols if s.kind == "variable" and s.head.startswith(".visible")],
        quick_hash=lambda: digest(text),
    )
    # Compilers list the source files last.
    unlisted = "it is cut short: its .file lines are missing" if not files and LOC.search(text) else None
    untargeted = "it is cut short: its .target is missing" if text.strip() and not module.target else None
    snapshot.gaps += exports.damage(member.origin, module.damage or unlisted or untargeted)
    return snapshot
