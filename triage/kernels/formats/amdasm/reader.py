"""Decides how an assembly file is read.

A compiler's output is read as text. Anything else is assembled if it can be, and the object gives the
verdict. Failing that, a file with macros, includes or conditionals is compared as one whole text, because any
line of it could belong to any of its kernels.
"""

import re

from msgspec.structs import replace

from triage.containers.blob import Bytes
from triage.containers.elf import Elf
from triage.containers.member import Member
from triage.containers.targets import target_in
from triage.kernels.canonical import exports
from triage.kernels.canonical.graph import Definition, Graph, GraphStage, literal
from triage.kernels.canonical.settings import AdaptedStage
from triage.kernels.formats import codeobject
from triage.kernels.formats.amdasm import AMDGPU_STATEMENT, ASSEMBLER_INCLUDE
from triage.kernels.formats.amdasm.assembler import NotAssembled, assemble
from triage.kernels.formats.amdasm.source import EXPANDED, INCLUDE, Source
from triage.kernels.formats.amdasm.text_reader import TARGET, ModuleReader, is_compiled, read_text, target_of
from triage.kernels.reader import Context
from triage.model.document import Gap
from triage.model.errors import Unreadable
from triage.model.kernel import Kernel, Snapshot, Stage, UnreadCode

# amdhsa.target: amdgcn-amd-amdhsa--gfx90a
METADATA_TARGET = re.compile(r"^[ \t]*+amdhsa\.target:[ \t'\"]*+([^\s'\"]++)", re.MULTILINE)
# .amdhsa_kernel gemm, or in a macro .amdhsa_kernel gemm_\tile
DESCRIPTOR = re.compile(r"^\.(?:amdhsa_kernel|amdgpu_hsa_kernel) (.++)", re.MULTILINE)
# The lines from ;;#ASMSTART to ;;#ASMEND
INLINE_ASSEMBLY = re.compile(r";;#ASMSTART(?s:.*?)(?:;;#ASMEND|(?=;;#ASMSTART)|\Z)")
NO_TARGET = "it has no .amdgcn_target; name its GPU with --target"
MISSING_INCLUDE = "the file {} that it includes was not found; name a folder that holds both"


def _whole_text(source: Source) -> Stage:
    """Return the stage of every kernel of a file that only an assembler could take apart."""
    omission = MISSING_INCLUDE.format(source.missing[0][:200]) if source.missing else None
    graph = Graph(lambda _: Definition("body", "", literal(source.statements), omission=omission))
    return GraphStage("asm", graph, root=None, elided=bool(omission))


def read(member: Member, context: Context) -> Snapshot:
    """Return the kernels of an assembly file, and a gap or unread code for whatever could not be read."""
    text = member.text()
    is_plain = EXPANDED.search(text) is None
    if (is_compiled(text) or "-- Begin function" in text) and (is_plain or _expands_only_inline(text)):
        return read_text(text, member, context)
    source = Source(member, text, context.includes)
    # Assembly for CPUs often includes the system's headers, so only a missing .include leaves a doubt.
    if not AMDGPU_STATEMENT.search(source.text) and not (source.missing and ASSEMBLER_INCLUDE.search(text)):
        return Snapshot()  # it is another processor's
    as_text = read_text(text, member, context) if is_plain else None
    try:
        return _assembled(source, as_text, member, context)
    except NotAssembled as reason:
        if as_text and (as_text.kernels or as_text.gaps):
            return as_text
        return _as_a_whole(source, str(reason), member, context)


def _expands_only_inline(text: str) -> bool:
    """Return whether all macros and conditionals are inline assembly, which is a part of its function."""
    return not INCLUDE.search(text) and not EXPANDED.search(INLINE_ASSEMBLY.sub("", text))


def _targets(source: Source, member: Member, context: Context) -> list[str]:
    """Return the targets to assemble for. None is guessed, since conditionals can depend on it."""
    directives = [match[0] for match in TARGET.finditer(source.text)]
    if not all("amdhsa" in directive for directive in directives):
        raise NotAssembled("it is not for the HSA runtime")
    named = {*map(target_of, directives), *map(target_in, METADATA_TARGET.findall(source.text))}
    if len(targets := [target for target in named or [member.target] if target]) > 1:
        raise NotAssembled("it names more than one target")
    if not targets and not context.targets:
        raise NotAssembled(NO_TARGET)
    return targets or list(context.targets)


def _assembled(source: Source, as_text: Snapshot | None, member: Member, context: Context) -> Snapshot:
    """Return the kernels of the object, each with its text as a higher stage."""
    targets = _targets(source, member, context)
    if source.uses_preprocessor:
        raise NotAssembled("it is for the C preprocessor, whose options only its build knows")
    snapshot = Snapshot()
    takes_symbols = source.takes_symbols
    for target in targets:
        code = Member(member.origin, Bytes(assemble(source.text, target, context)))
        try:
            snapshot.extend(codeobject.read(code, context, is_hand_written=True))
            takes_symbols |= _has_undefined_symbols(Elf(code.blob))
        except Unreadable as error:
            raise NotAssembled(f"its object cannot be read ({error})") from error
    if not snapshot.kernels:
        raise NotAssembled("it assembles to no kernel")
    whole = _whole_text(source)
    if takes_symbols and (omission := whole.omission()):
        raise NotAssembled(omission)
    own_text = {kernel.symbol: kernel.stages[0] for kernel in as_text.kernels} if as_text else {}
    # The object shows only what the file gives without -defsym, so all of the text has to count too.
    counted = {"hash": f"{whole.fingerprint():032x}"} if takes_symbols else None
    for kernel in snapshot.kernels:
        machine_code = AdaptedStage("isa", kernel.stages[0], counted, "the text that -defsym can select")
        kernel.stages = own_text.get(kernel.symbol, whole), machine_code
    return snapshot


def _has_undefined_symbols(file: Elf) -> bool:
    return 0 in file.symbol_columns(file.symbol_table()).sections[1:]  # the first symbol is the null one


def _as_a_whole(source: Source, reason: str, member: Member, context: Context) -> Snapshot:
    """Return the kernels whose names are written out. If there may be others, the text is unread code too."""
    whole = _whole_text(source)
    reason = whole.omission() or reason
    names = set(DESCRIPTOR.findall(source.statements))
    reader = ModuleReader(source.text, member, context)
    kernels: list[Kernel] = [replace(kernel, stages=(whole,)) for kernel in reader.described_kernels()]
    snapshot = Snapshot(kernels=kernels, gaps=exports.damage(member.origin, reader.module.unclosed_block))
    if kernels:
        # One gap serves a folder of thousands of files that all lack a target.
        subject = "assembly with macros or conditionals" if reason == NO_TARGET else member.origin
        snapshot.gaps.append(Gap(f"{subject} is compared as one whole text, since {reason}", "detail"))
    if not kernels or names - {kernel.symbol for kernel in kernels}:
        what = "assembly whose macros make its kernels" if names else "assembly that defines no kernel"
        advice = reason if names or source.missing else "name a folder that holds a file that includes it"
        snapshot.unread.append(
            UnreadCode(member.origin, target_of(source.text), what, advice, whole.fingerprint)
        )
        if source.missing:
            snapshot.gaps.append(Gap(f"{member.origin}: {reason}", "change"))
    return snapshot
