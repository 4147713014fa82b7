"""Works out which variables a function reads through the constant banks."""

import struct
from bisect import bisect_right
from typing import NamedTuple

from triage.containers import elf
from triage.kernels.canonical.caching import cached_method
from triage.kernels.formats.cubin import operands
from triage.kernels.formats.cubin.image import Image
from triage.kernels.formats.cubin.operands import ADDRESSES, CONSTANTS, Code, Read

ADDRESS_BYTES = SCALAR_BYTES = 8
NEAR_BYTES = 32  # an indexed read this close to the end of a variable may be meant for the next
NEGATIVE = 0xF000  # offsets from here on, unless a variable lies there


class Use(NamedTuple):
    """A function's read of a variable through a constant bank."""

    position: int | None  # of the instruction; None where the function only might read it
    symbol: int
    note: str  # what else tells the use from another, such as the offset within the variable


class Banks:
    """The two constant banks that a cubin's kernels share, and the variables in them."""

    def __init__(self, image: Image) -> None:
        self._image = image
        # The symbols of the __constant__ variables.
        self.constants = image.objects.get(image.named.get(f".nv.constant{CONSTANTS}", -1), [])
        self._starts = [image.symbols[index].value for index in self.constants]
        self._addresses: dict[int, elf.Relocation] = {}
        if (table := image.named.get(f".nv.constant{ADDRESSES}")) is not None:
            data = image.contents(table)
            for row in image.relocations(table):
                written = int.from_bytes(data[row.offset : row.offset + ADDRESS_BYTES], "little")
                self._addresses[row.offset] = row._replace(addend=row.addend + written)

    def resolve(self, section: int) -> tuple[bytes, list[Use]]:
        """Return a function's code with its offsets into the banks zeroed, and the variables they named."""
        data = self._image.contents(section)
        # In an object that is not linked yet, relocations say it all.
        if self._image.file.type == elf.ET_REL or not (self.constants or self._addresses):
            return data, []
        if self._image.version < operands.FIRST_VERSION:
            return data, [Use(None, index, "") for index in self.constants] + self._every_address()
        code = Code(data)
        uses: list[Use] = []
        is_computed = False
        reads = [*code.reads()]
        unrolled = self._unrolled_offsets(reads)
        for read in reads:
            if read.bank == ADDRESSES:
                uses += self._address(code, read)
            elif read.bank == CONSTANTS:
                uses += self._constant(code, read, unrolled)
                is_computed |= read.is_indexed and (read.offset == 0 or read.offset not in self._starts)
            elif read.bank == 0 and read.offset & ~4 == operands.window_offset(self._image.version):
                uses += [Use(None, index, "") for index in self.constants[:1]]
                is_computed = True
        if is_computed:
            certain = {use.symbol for use in uses}
            uses += [Use(None, index, "") for index in self._suspects(code, section) if index not in certain]
        return bytes(code), uses

    @cached_method
    def is_doubtful(self, section: int) -> bool:
        """Return whether a function adds an index to an offset that is not the start of a variable.

        The offset of `table[i - 9]` can lie in any other variable.
        """
        if self._image.file.type == elf.ET_REL or self._image.version < operands.FIRST_VERSION:
            return False
        reads = [*Code(self._image.contents(section)).reads()]
        certain = self._unrolled_offsets(reads).union(self._starts)
        if any(read.bank == CONSTANTS and read.is_indexed and read.offset not in certain for read in reads):
            return True
        # Where the register holds the whole offset, the variables that it may name are only guessed.
        return any(use.position is None and use.symbol in self.constants for use in self.resolve(section)[1])

    def _variable_at(self, offset: int) -> int | None:
        """Return the number of the __constant__ variable that holds an offset, if one does."""
        number = bisect_right(self._starts, offset) - 1
        is_inside = number >= 0 and offset - self._starts[number] < self._size(number)
        return number if is_inside else None

    def _size(self, number: int) -> int:
        return self._image.symbols[self.constants[number]].size

    def _unrolled_offsets(self, reads: list[Read]) -> set[int]:
        """Return the offsets of an unrolled loop, which go through a table from its start in small steps."""
        offsets = {read.offset for read in reads if read.bank == CONSTANTS and read.is_indexed}
        starts, unrolled = offsets.intersection(self._starts), set()
        last = None
        for offset in sorted(offsets):
            if offset in starts:
                last = offset
            elif last is not None and offset - last <= SCALAR_BYTES:
                unrolled.add(last := offset)
        return unrolled

    def _constant(self, code: Code, read: Read, unrolled: set[int]) -> list[Use]:
        number = self._variable_at(read.offset)
        if number is None:
            # In [R0+-0x4] the register holds the table's offset, which leaves no trace if it is zero.
            is_relative = read.is_indexed and read.offset >= NEGATIVE
            return [Use(None, index, "") for index in self.constants[: 1 if is_relative else None]]
        code.take_offset(read)
        inside = read.offset - self._starts[number]
        uses = [Use(read.position, self.constants[number], f"+{inside:#x}")]
        left = self._size(number) - inside
        is_near_end = left <= (max(inside, NEAR_BYTES) if inside else SCALAR_BYTES)
        if read.is_indexed and is_near_end and read.offset not in unrolled:
            # The offset of table[i - 1] lies in front of the table.
            uses += [Use(None, index, "") for index in self.constants[number + 1 : number + 2]]
        return uses

    def _suspects(self, code: Code, section: int) -> list[int]:
        """Return the variables whose offset the function could have put into a register."""
        values = set(code.immediates())
        for index in self._image.attached.get(section, ()):
            if self._image.sections[index].name.startswith(".nv.constant2."):  # the function's own literals
                data = self._image.contents(index)
                values.update((word, True) for (word,) in struct.iter_unpack("<I", data[: len(data) & ~3]))
        numbers = set()
        for value, is_moved in values:
            number = self._variable_at(value)
            if number is not None and value and (is_moved or value == self._starts[number]):
                numbers.add(number)
        return [self.constants[number] for number in sorted(numbers)]

    def _address(self, code: Code, read: Read) -> list[Use]:
        index = code.take_index(read) if read.is_indexed else 0
        if index is None:
            return self._every_address()
        half = (read.offset + index) % ADDRESS_BYTES
        row = self._addresses.get(read.offset + index - half)
        # Only a call is known to take its index from a single move.
        if row is None or (read.is_indexed and self._image.symbol(row.symbol).type != elf.STT_FUNC):
            return [use._replace(note=f"{use.note} index {index}") for use in self._every_address()]
        code.take_offset(read)
        return [Use(read.position, row.symbol, f"+{row.addend:#x} address{'.hi' if half else ''}")]

    def _every_address(self) -> list[Use]:
        return [Use(None, row.symbol, f"+{row.addend:#x} at {at}") for at, row in self._addresses.items()]
