"""Sizes, vectors and device properties."""

from __future__ import annotations

from triage_printers.display import Display, quoted
from triage_printers.errors import UnknownLayout
from triage_printers.registry import printer
from triage_printers.rendering import element_text, text_of
from triage_printers.type_names import integer_argument, template_arguments
from triage_printers.values import Kind, Value

UNITS = ("bytes", "KiB", "MiB", "GiB")


@printer("dim3|(?:hip|cuda)Pos")
def dim3(value: Value) -> Display:
    """Show a grid size, block size or position as `(x, y, z)`."""
    return Display(f"({', '.join(text_of(value[axis]) for axis in 'xyz')})")


@printer(
    r"(?:u?(?:char|short|int|long|longlong)|float|double)[1-4](?:_(?:16|32)a)?",
    when=lambda type: bool(type.path_to("x")) and "HIP_vector_" not in type.name,
)
def cuda_vector(value: Value) -> Display:
    """Show a plain vector struct such as float4."""
    parts = [part for part in map(value.get, "xyzw") if part]
    return Display(f"({', '.join(map(element_text, parts))})")


@printer("HIP_vector_(?:type|base)")
def hip_vector(value: Value) -> Display:
    """Show a HIP vector.

    Some releases make x, y, z and w accessor objects, and some have no other members.
    """
    rank = integer_argument(template_arguments(value.type.name)[-1]) or 0
    first = value.get("x")
    if first and first.type.kind is not Kind.STRUCT:
        parts = [value[name] for name in "xyzw"[:rank]]
    else:
        data = value["data"]
        array = data["d"] if data.type.kind is Kind.STRUCT else data
        if array.type.kind is not Kind.ARRAY:
            raise UnknownLayout("its data is not an array")
        parts = [array.element(index) for index in range(rank)]
    return Display(f"({', '.join(map(element_text, parts))})")


@printer("(?:hip|cuda)Extent")
def extent(value: Value) -> Display:
    """Show an extent's width, height and depth."""
    return Display(" ".join(f"{name}={text_of(value[name])}" for name in ("width", "height", "depth")))


@printer("(?:hip|cuda)PitchedPtr")
def pitched_pointer(value: Value) -> Display:
    """Show a pitched pointer's address and sizes."""
    sizes = " ".join(f"{name}={text_of(value[name])}" for name in ("pitch", "xsize", "ysize"))
    return Display(f"{value['ptr'].integer():#x} {sizes}")


@printer(r"hipDeviceProp_t(?:R\d+)?|cudaDeviceProp")
def device_properties(value: Value) -> Display:
    """Show a GPU's name, target and main limits."""

    def number(name: str) -> int:
        return value[name].integer()

    amd_target = value.get("gcnArchName")
    target = _text(amd_target).strip('"') if amd_target else f"sm_{number('major')}{number('minor')}"
    parts = [
        f"{_text(value['name'])} {target}".strip(),
        f"{number('multiProcessorCount')} {'CUs' if amd_target else 'SMs'}",
        f"{_size(number('totalGlobalMem'))} memory",
        f"{'wave' if amd_target else 'warp'} size {number('warpSize')}",
        f"{_size(number('sharedMemPerBlock'))} {'LDS' if amd_target else 'shared'}"
        f" and {number('maxThreadsPerBlock')} threads per block",
    ]
    return Display(", ".join(parts))


def _text(characters: Value) -> str:
    data = characters.data().partition(b"\0")[0]
    return quoted(data[:64], len(data))


def _size(size: int) -> str:
    power = min(max(size.bit_length() - 1, 0) // 10, len(UNITS) - 1)
    return f"{size / 1024**power:.4g} {UNITS[power]}"
