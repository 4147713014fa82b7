"""Writes an ELF core file of a stopped 64-bit process, with the memory that its stacks need.

The kernel's own core is often switched off or sent elsewhere, and a training run's can take 100 GB.
"""

import os
import struct
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, starmap
from pathlib import Path
from signal import SIGSTOP
from typing import NamedTuple

from triage.attach.collection.tracing import ptrace
from triage.attach.collection.tracing.python_memory import python_memory
from triage_printers.cpython.layouts import is_cpython_file

MOST_BYTES = 512 << 20
CHUNK, SMALL_CHUNK = 256 << 10, 64 << 10
LARGEST_WHOLE = 64 << 20  # of a larger mapping, only the parts that something points at are saved
MOST_LIBRARIES = 10_000
PAGE = os.sysconf("SC_PAGE_SIZE")

ELF_HEADER, PROGRAM_HEADER = struct.Struct("=16sHHIQQQIHHHHHH"), struct.Struct("=IIQQQQQQ")
ET_CORE, PT_LOAD, PT_DYNAMIC, PT_NOTE, PT_PHDR, DT_DEBUG, AT_PHDR, AT_PHNUM = 4, 1, 2, 4, 6, 21, 3, 5
NT_PRSTATUS, NT_FPREGSET, NT_PRPSINFO, NT_AUXV, NT_SIGINFO, NT_FILE = 1, 2, 3, 6, 0x53494749, 0x46494C45
# The start of elf_prstatus (the signal, twice, and the thread's id), and elf_prpsinfo (its id and name)
PRSTATUS, PRPSINFO = struct.Struct("=i8xh18xi76x"), struct.Struct("=24xi12x16s80x")

Range = tuple[int, int]


class Mapping(NamedTuple):
    """One line of /proc/PID/maps."""

    start: int
    end: int
    permissions: bytes  # rw-p
    offset: int
    path: bytes

    @property
    def is_file(self) -> bool:
        """Whether a file backs the memory."""
        return self.path.startswith(b"/")


def _mappings(thread: int) -> list[Mapping]:
    """Return the mappings that are safe to read. Reading a GPU's memory or registers could hang."""
    found = []
    for line in Path(f"/proc/{thread}/maps").read_bytes().splitlines():
        addresses, permissions, offset, _, _, *name = line.split(maxsplit=5)
        start, end = (int(address, 16) for address in addresses.split(b"-"))
        path = b"".join(name)
        is_device = path.startswith((b"/dev/", b"[vvar")) and not path.startswith(b"/dev/shm/")
        if permissions.startswith(b"r") and permissions.endswith(b"p") and not is_device:
            found.append(Mapping(start, end, permissions, int(offset, 16), path))
    return found


def _words(data: bytes) -> tuple[int, ...]:
    return struct.unpack_from(f"={len(data) // 8}Q", data)


def _library_list(read: Callable[[int, int], bytes], auxiliary: bytes) -> Iterator[int]:
    """Yield the addresses through which a debugger finds the loaded libraries. Some lie deep in the heap."""
    vector = dict(struct.iter_unpack("=QQ", auxiliary))
    table = read(vector[AT_PHDR], vector[AT_PHNUM] * PROGRAM_HEADER.size)
    segments = {header[0]: (header[3], header[6]) for header in PROGRAM_HEADER.iter_unpack(table)}
    with suppress(KeyError, OSError, ValueError, OverflowError):  # a static program, or a damaged list
        dynamic, size = segments[PT_DYNAMIC]
        dynamic += vector[AT_PHDR] - segments[PT_PHDR][0]
        yield dynamic
        r_debug = dict(struct.iter_unpack("=QQ", read(dynamic, size)))[DT_DEBUG]
        yield r_debug
        (link_map,) = _words(read(r_debug + 8, 8))
        for _ in range(MOST_LIBRARIES):
            _, name, its_dynamic, following = _words(read(link_map, 32))  # fails at the list's null end
            yield from (link_map, name, its_dynamic)
            link_map = following


def _cpython_files(thread: int, mappings: Sequence[Mapping]) -> dict[str, int]:
    """Return the start of the executable, and of libpython if it is loaded."""
    executable = os.readlink(f"/proc/{thread}/exe")
    starts = {os.fsdecode(each.path): each.start for each in reversed(mappings) if each.is_file}
    paths = [executable, *filter(is_cpython_file, starts)]
    return {path: starts[path] for path in paths if path in starts}


def _ranges_to_save(
    mappings: Sequence[Mapping], needed: Sequence[tuple[int, int]], stacks_only: bool
) -> list[Range]:
    """Choose the memory of each address and size, and then as many whole mappings as fit, smallest first."""
    starts = [mapping.start for mapping in mappings]
    chunk = SMALL_CHUNK if stacks_only else CHUNK

    def chunks(mapping: Mapping, first: int, last: int) -> Iterator[Range]:
        for start in range(first - first % chunk, min(last, mapping.end), chunk):
            yield max(start, mapping.start), min(start + chunk, mapping.end)

    def around(address: int, size: int) -> Iterator[Range]:
        # After a stack overflow, the stack pointer is a little below its mapping.
        index = bisect_right(starts, address)
        for mapping in mappings[max(index - 1, 0) : index + 1]:
            is_code = mapping.is_file and b"x" in mapping.permissions
            if mapping.start - CHUNK < address < mapping.end and not is_code:
                yield from chunks(mapping, max(address, mapping.start), address + size)

    def whole(mapping: Mapping) -> Iterator[Range]:
        if mapping.is_file and b"w" not in mapping.permissions and mapping.offset == 0:
            yield from chunks(mapping, mapping.start, mapping.start + 1)  # the header, with the build id
        elif stacks_only and mapping.path != b"[vdso]":
            return
        elif mapping.end - mapping.start <= LARGEST_WHOLE and not (
            mapping.is_file and b"x" in mapping.permissions
        ):
            yield from chunks(mapping, mapping.start, mapping.end)

    # A debugger can read the read-only parts of files from the files themselves, so those come last.
    ordered = sorted(mappings, key=lambda m: (m.is_file and b"w" not in m.permissions, m.end - m.start))
    chosen: set[Range] = set()
    room = MOST_BYTES
    for start, end in chain(*starmap(around, needed), *map(whole, ordered)):
        if room <= 0 or len(chosen) == 0xFFF0:  # ELF counts its segments in 16 bits
            break
        room -= 0 if (start, end) in chosen else end - start
        chosen.add((start, end))
    return sorted(chosen)


def _note(kind: int, data: bytes) -> bytes:
    return struct.pack("=III8s", 5, len(data), kind, b"CORE") + data + bytes(-len(data) % 4)


def _file_note(mappings: Sequence[Mapping]) -> bytes:
    files = [mapping for mapping in mappings if mapping.is_file]
    numbers = [len(files), PAGE, *(n for each in files for n in (each.start, each.end, each.offset // PAGE))]
    names = b"".join(each.path + b"\0" for each in files)
    return _note(NT_FILE, struct.pack(f"={len(numbers)}Q", *numbers) + names)


def write(path: Path, process: int, threads: Sequence[int], signal: int, stacks_only: bool = False) -> None:
    """Write the process's core file, which appears only once it is whole.

    All these threads are stopped, and the first is the one that got the signal. `stacks_only` makes the file
    small enough to have one for every process, and leaves out what variables point at.
    """
    crashed = threads[0]
    with open(f"/proc/{crashed}/exe", "rb") as program:
        identity, _, machine, _, _, _, _, flags, *_ = ELF_HEADER.unpack(program.read(ELF_HEADER.size))
    if identity[4] != 2:
        raise ValueError("it is a 32-bit program")
    mappings, auxiliary = _mappings(crashed), Path(f"/proc/{crashed}/auxv").read_bytes()
    # Without a build id, gdb tells by this name whether the core is the program's.
    name = os.path.basename(os.readlink(b"/proc/%d/exe" % crashed))[:15]
    notes: list[bytes] = []
    pointers: list[int] = []
    for thread in threads:
        with suppress(ProcessLookupError):  # it had just exited
            registers, floats = (ptrace.registers(thread, kind) for kind in (NT_PRSTATUS, NT_FPREGSET))
            pointers += _words(registers)
            status = PRSTATUS.pack(*[signal if thread == crashed else 0] * 2, thread)
            notes.append(_note(NT_PRSTATUS, status + registers + struct.pack("=i4x", 1)))
            if thread == crashed:  # the order is the kernel's
                notes.append(_note(NT_PRPSINFO, PRPSINFO.pack(process, name)))
                notes += [_note(NT_SIGINFO, ptrace.signal_info(thread))] if signal != SIGSTOP else []
                notes += [_note(NT_AUXV, auxiliary), _file_note(mappings)]
            notes.append(_note(NT_FPREGSET, floats))
    draft = path.with_name("core.part")
    with open(f"/proc/{crashed}/mem", "rb", buffering=0) as memory, draft.open("wb") as core:

        def read(address: int, size: int) -> bytes:
            return os.pread(memory.fileno(), size, address)

        needed = [
            *((address, PAGE) for address in _library_list(read, auxiliary)),
            *python_memory(read, _cpython_files(crashed, mappings)),
            *((pointer, CHUNK) for pointer in pointers),
        ]
        ranges = _ranges_to_save(mappings, needed, stacks_only)
        count, note_data = len(ranges) + 1, b"".join(notes)
        offset = ELF_HEADER.size + count * PROGRAM_HEADER.size
        sizes = (ELF_HEADER.size, PROGRAM_HEADER.size, count, 0, 0, 0)
        headers = [
            ELF_HEADER.pack(identity[:7], ET_CORE, machine, 1, 0, ELF_HEADER.size, 0, flags, *sizes),
            PROGRAM_HEADER.pack(PT_NOTE, 0, offset, 0, 0, len(note_data), 0, 4),
        ]
        offset += len(note_data) + -(offset + len(note_data)) % PAGE
        for start, end in ranges:
            headers.append(PROGRAM_HEADER.pack(PT_LOAD, 6, offset, start, 0, end - start, end - start, PAGE))
            with suppress(OSError):  # a file's mapping can reach past the file's end
                if (data := read(start, end - start)) != bytes(end - start):  # zeros take no room on disk
                    os.pwrite(core.fileno(), data, offset)
            offset += end - start
        core.write(b"".join(headers) + note_data)
        core.truncate(offset)
    draft.replace(path)
