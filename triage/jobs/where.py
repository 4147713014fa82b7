"""Finds what is at an offset of a code object, or of the code objects in a library."""

import re
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from triage.compare.selection import Selection
from triage.containers import elf, walk
from triage.containers.blob import File, Slice
from triage.containers.member import Member
from triage.jobs.programs import programs
from triage.kernels.formats.codeobject import metadata
from triage.kernels.naming.mangling import demangle
from triage.model.document import Gap, unreadable_gap
from triage.model.errors import TriageError, Unreadable
from triage.text.counting import count
from triage_printers import elf as tables
from triage_printers.device_code.places import Place, function_at, place_at
from triage_printers.device_code.uris import parse_uri

MOST_PLACES = 8
# "void ck::(anonymous namespace)::": a return type and namespaces, any of which the user may leave out
BEFORE_A_NAME = r"(?:void )?(?:(?:\w+|\(anonymous namespace\))::)*"


class Location(Struct):
    """One place that the offset can stand for."""

    name: str | None  # the demangled symbol
    target: str
    origin: str
    is_file_offset: bool  # whether the offset was counted from the start of the file
    place: Place


class Locations(Struct):
    """The first places that the offset can stand for, and how many there are in all."""

    locations: list[Location]
    total: int
    gaps: list[Gap]


def _parse_offset(text: str) -> tuple[str, int]:
    """Return the function's name, or "", and the number in 0x1620 or saxpy+0x20."""
    name, _, number = text.rpartition("+")
    try:
        return name.strip(), int(number, 0)
    except ValueError:
        raise TriageError(f"{text} is no offset; write it as 0x1620, or as KERNEL+0x20") from None


def _members(source: str) -> Iterator[Member | Gap]:
    uri = parse_uri(source)
    if uri and uri.path is None:
        raise TriageError(
            f"{source} was in a process's memory; use `triage where` in a debugger of that process"
        )
    path = Path(uri.path if uri and uri.path else source)
    for file in walk.files(path):
        if isinstance(file, Gap):
            yield file
        elif uri:
            try:
                yield from walk.leaves(Member(source, file.blob.slice(uri.offset, uri.size)))
            except Unreadable as error:
                yield unreadable_gap(source, error)
        else:
            yield from walk.leaves(file)


def _is_named(symbol: str, name: str) -> bool:
    """Whether this is the symbol, or its demangled name with or without namespaces and parameters."""
    return name == symbol or bool(re.match(rf"{BEFORE_A_NAME}{re.escape(name)}(?:[(<]|$)", demangle(symbol)))


def _addresses(member: Member, file: tables.Elf, name: str, offset: int) -> Iterator[tuple[int, bool]]:
    """Yield each address in the code that the offset can stand for, and whether as an offset in the file."""
    if name:
        functions = {each for each in file.symbols(tables.SHT_SYMTAB, tables.SHT_DYNSYM) if each.is_function}
        for function in sorted(functions):
            if _is_named(function.name, name) and (offset < function.size or not function.size):
                yield function.address + offset, False
        return
    blob, sections = member.blob, file.code_sections()
    is_address = any(0 <= offset - each.address < each.size for each in sections)
    if is_address:
        yield offset, False
    whole, start = (blob.whole, blob.start) if isinstance(blob, Slice) else (blob, 0)
    if isinstance(whole, File) and not is_address:  # a compressed code object has no place in the file
        for each in sections:
            if 0 <= offset - start - each.offset < each.size:
                yield offset - start - each.offset + each.address, True


def _is_selected(file: tables.Elf, address: int, selection: Selection) -> bool:
    """Return whether --kernel, if it was given, selects the function at this address."""
    function = function_at(file, address) if selection.kernel else None
    names = [function.name, demangle(function.name)] if function else []
    return not selection.kernel or any(
        each == selection.kernel or selection.pattern.search(each) for each in names
    )


def _search(member: Member, name: str, offset: int, selection: Selection, found: Locations) -> None:
    """Count the places in one code object that the offset can stand for, and describe the first few."""
    file = tables.Elf(member.blob.peek)
    for address, is_file_offset in _addresses(member, file, name, offset):
        target = member.target or metadata.target(elf.Elf(member.blob), [])
        if not (selection.keeps_target(target) and _is_selected(file, address, selection)):
            continue
        if found.total >= MOST_PLACES:
            found.total += 1
        elif place := place_at(member.blob.read(), address, programs):
            found.total += 1
            function = demangle(place.symbol) if place.symbol else None
            found.locations.append(Location(function, target, member.origin, is_file_offset, place))


def where(source: str, offset: str, selection: Selection) -> Locations:
    """Return what is at the offset in each code object of a path or URI. Raise TriageError if nothing is."""
    name, number = _parse_offset(offset)
    found, code_objects = Locations([], 0, []), 0
    for member in _members(source):
        if isinstance(member, Gap):
            found.gaps.append(member)
        elif elf.machine(member.magic) == elf.EM_AMDGPU:
            code_objects += 1
            try:
                _search(member, name, number, selection, found)
            except (Unreadable, tables.BadElf) as error:
                found.gaps.append(unreadable_gap(member.origin, error))
    if found.locations:
        return found
    if found.gaps:
        raise TriageError(found.gaps[0].message)
    if not code_objects:
        raise TriageError(f"{source} holds no AMDGPU code object")
    among = f" that {selection} selects" if selection else ""
    raise TriageError(
        f"no code{among} is at {offset} in {source}, which holds {count(code_objects, 'code object')};"
        " give the pc less the address at which its code object was loaded, or KERNEL+OFFSET"
    )
