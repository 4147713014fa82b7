"""Device, Scalar, SymInt and the lists of sizes."""

from __future__ import annotations

import struct

from triage_printers.display import Display, Source, listed
from triage_printers.errors import BadValue, UnknownLayout
from triage_printers.families.llvm import adt
from triage_printers.families.llvm.big_numbers import signed
from triage_printers.memory import SIDECAR_HINT, Memory, address_of, words
from triage_printers.number_formats import FORMATS
from triage_printers.registry import printer
from triage_printers.type_names import template_arguments
from triage_printers.values import Type, Value

DEVICE_TYPES = (
    "cpu cuda mkldnn opengl opencl ideep hip fpga maia xla vulkan metal xpu mps meta hpu ve lazy ipu mtia"
    " privateuseone"
)
DEVICES = dict(enumerate(DEVICE_TYPES.split()))
# The numbers of the other tags differ between releases.
STABLE_TAGS = {0: "HAS_d", 1: "HAS_i"}
OTHER_TAGS = range(2, 8)
# Below this, a SymInt is a tagged pointer.
SMALLEST_PLAIN_INTEGER = -(1 << 62)


def device_text(type: int, index: int) -> str:
    """Return a device's name, such as `cuda:0`."""
    if type not in DEVICES or index < -1:
        raise BadValue("invalid device")
    return DEVICES[type] + (f":{index}" if index >= 0 else "")


@printer("c10::Device")
def device(value: Value) -> Display:
    """Show a Device."""
    if value.type.is_complete:
        return Display(device_text(value["type_"].integer(), value["index_"].integer()))
    return Display(device_text(*Memory(value.program).unpack("bb", address_of(value))))


@printer("c10::Scalar")
def scalar(value: Value) -> Display:
    """Show a Scalar as its number."""
    if value.type.is_complete:
        tags = {number: name for name, number in value["tag"].type.enumerators()}
        number, data = value["tag"].integer(), value["v"].data()
    else:
        memory = Memory(value.program)
        number, data = memory.u32(address_of(value)), memory.read(address_of(value) + 16, 16)
        tags = STABLE_TAGS
        if number in OTHER_TAGS:
            raise UnknownLayout(f"it is incomplete, and not a real or an integer; {SIDECAR_HINT}")
    return Display(_scalar_text(tags.get(number), data))


def _scalar_text(tag: str | None, data: bytes) -> str:
    if tag in ("HAS_d", "HAS_i", "HAS_u"):
        return repr(struct.unpack_from({"HAS_d": "<d", "HAS_i": "<q", "HAS_u": "<Q"}[tag], data)[0])
    if tag == "HAS_b":
        return "true" if any(data[:8]) else "false"
    if tag == "HAS_z":
        return repr(complex(*struct.unpack_from("<dd", data)))
    raise BadValue("symbolic" if tag else "invalid Scalar")


def _holds_sizes(type: Type) -> bool:
    return template_arguments(type.name)[:1] in (["long"], ["long int"], ["long long"])


@printer("c10::(?:HeaderOnly)?ArrayRef", when=_holds_sizes)
def int_array_ref(value: Value) -> Display:
    """Show an IntArrayRef, such as a tensor's sizes, on one line."""
    memory, (address, count) = Memory(value.program), words(value, 2, "Data")
    shown = listed(memory.word_array(address, count, 65, "q"), 64)
    text = f"[{shown}]" + (f" (size={count})" if count > 64 else "")
    return Display(text, source=lambda: Source(memory.reader(address), 8 * count, FORMATS["i64"], (count,)))


@printer("c10::(?:HeaderOnly)?ArrayRef", children=True)
def array_ref(value: Value) -> Display:
    """Show c10's copy of LLVM's ArrayRef."""
    return adt.array_ref(value)


@printer("c10::SmallVector(?:Impl)?", children=True)
def small_vector(value: Value) -> Display:
    """Show c10's copy of LLVM's SmallVector."""
    return adt.small_vector(value)


@printer("c10::SymInt")
def symbolic_integer(value: Value) -> Display:
    """Show a SymInt as its number, or as `<symbolic>`."""
    number = signed(words(value, 1, "data_")[0], 64)
    return Display(str(number) if number >= SMALLEST_PLAIN_INTEGER else "<symbolic>")
