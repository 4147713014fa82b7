"""The debugger command `triage where`."""

from __future__ import annotations

from triage_printers import elf
from triage_printers.commands.code_objects import LARGEST_CODE_OBJECT, image_of, loaded_code_objects
from triage_printers.commands.session import Session
from triage_printers.commands.table import usage
from triage_printers.device_code.llvm_programs import installs
from triage_printers.device_code.places import place_at, place_lines
from triage_printers.errors import BadValue, CommandError
from triage_printers.values import Kind, Value


def run(session: Session, argument: str) -> str:
    """Return the kernel, the source line and the instructions at a pc of the GPU."""
    if not argument:
        raise CommandError(usage("where"))
    try:
        address = int(argument, 0)
    except ValueError:
        address = _address_of(session.evaluate(argument))
    loaded = loaded_code_objects(session)
    if not loaded:
        raise CommandError(
            "no GPU code is loaded. For an offset in a file, run `triage where FILE OFFSET` in a shell"
        )
    # Loaded code objects do not overlap, so only the one that starts nearest below the address can hold it.
    shift = max(
        (each.shift for each in loaded if 0 <= address - each.shift < LARGEST_CODE_OBJECT), default=None
    )
    for each in (each for each in loaded if each.shift == shift):
        offset = address - each.shift
        try:
            place = place_at(image_of(session, each.name), offset, installs)
        except (OSError, BadValue, elf.BadElf) as error:
            raise CommandError(
                f"{address:#x} may be at {offset:#x} of {each.name}, which cannot be read: {error}"
            ) from None
        if place:
            name = place.symbol and session.demangle(place.symbol)
            return "\n".join(place_lines(place, name, each.name, each.shift))
    raise CommandError(f"{address:#x} is in no GPU code that is loaded")


def _address_of(value: Value) -> int:
    """Return the number in an integer or a pointer, or the address of a function."""
    if value.type.kind in (Kind.POINTER, Kind.SIGNED, Kind.UNSIGNED):
        return value.integer() % (1 << 64)
    if value.type.kind is not Kind.OTHER or value.address is None:
        raise CommandError(f"a {value.type.name} is not an address")
    return value.address
