"""AMDGPU code objects, versions 3 to 6. Listing their kernels reads only the metadata and symbols."""

from triage.containers import elf
from triage.containers.member import Member
from triage.kernels.formats.codeobject import descriptor, metadata
from triage.kernels.formats.codeobject.image import is_exported_function
from triage.kernels.formats.codeobject.stage import CodeObject, MachineCode
from triage.kernels.names import demangle, stem_of
from triage.kernels.occupancy import occupancy
from triage.kernels.reader import Context, Format
from triage.model.errors import Unreadable
from triage.model.kernel import Kernel, Resources, Snapshot, Unreached


def _resources(entry: metadata.Entry, target: str, allocation: tuple[int, bool], size: int) -> Resources:
    # The descriptor can reserve more than the code uses, to hold occupancy down on purpose.
    reserved, cu_mode = allocation
    waves = limit = None
    if entry.vgpr is not None and entry.sgpr is not None and entry.lds is not None:
        vgpr = max(entry.vgpr, reserved)
        waves, limit = occupancy(target, vgpr, entry.sgpr, entry.lds, entry.workgroup, entry.wave, cu_mode)
    counts = (
        entry.vgpr,
        entry.agpr,
        entry.sgpr,
        entry.lds,
        entry.scratch,
        entry.vgpr_spills,
        entry.sgpr_spills,
    )
    return Resources(*counts, waves, size or None, limit)


def read(member: Member, context: Context) -> Snapshot:
    file = elf.Elf(member.blob)
    notes = metadata.notes(file)
    target = metadata.target(file, notes)
    table = file.symbol_table()
    symbols = {symbol.name: symbol for symbol in file.symbols(table) if symbol.section} if table else {}
    descriptors = descriptor.Descriptors(file, target)
    code = CodeObject(member.blob, member.origin, target, context)
    kernels = []
    for entry in (entry for note in notes for entry in note.kernels):
        name = entry.symbol.removesuffix(".kd")
        if entry.symbol not in symbols:
            raise Unreadable(f"damaged: its metadata lists {entry.symbol}, but its symbols do not")
        allocation = descriptors.allocation(symbols.pop(entry.symbol), entry.wave)
        size = symbols[name].size if name in symbols else 0
        kernels.append(
            Kernel(
                symbol=name,
                name=demangle(name),
                target=target,
                origin=member.origin,
                resources=_resources(entry, target, allocation, size),
                stages=(MachineCode(code, name),),
                stem=stem_of(name),
            )
        )
    # Hand-written assembly can leave the metadata out.
    for name in [name[:-3] for name, symbol in symbols.items() if descriptor.is_descriptor(symbol)]:
        stages = (MachineCode(code, name),)
        kernels.append(
            Kernel(symbol=name, name=demangle(name), target=target, origin=member.origin, stages=stages)
        )
    if not kernels and any(is_exported_function(symbol) for symbol in symbols.values()):
        units = code.unreached()  # a module with no entry points: what it exports stands for them
        exported = {name for name, symbol in symbols.items() if is_exported_function(symbol)}
        return Snapshot(
            kernels=[unit for unit in units if unit.symbol in exported],
            outside=[unit for unit in units if unit.symbol not in exported],
        )
    return Snapshot(kernels=kernels, unreached=[Unreached(code.digest, code.unreached)])


FORMAT = Format(
    "an AMDGPU code object",
    lambda member: elf.machine(member.magic) == elf.EM_AMDGPU,
    read,
    (".hsaco", ".co"),
)
