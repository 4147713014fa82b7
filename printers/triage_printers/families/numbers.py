"""Narrow floats and their packed forms, as HIP, CUDA, Composable Kernel and c10 spell them."""

from __future__ import annotations

import re
from typing import Callable, Sequence

from triage_printers.display import Display, listed
from triage_printers.errors import UnknownLayout
from triage_printers.memory import Memory, address_of
from triage_printers.number_formats import FORMATS, Format
from triage_printers.registry import printer
from triage_printers.type_names import template_arguments, template_name
from triage_printers.values import Kind, Type, Value

# The format of each type that holds one number.
SCALARS = {
    r"__half(?:_raw)?|__nv_half(?:_raw)?|c10::Half|ck::half_t|ck_tile::(?:half|fp16)_t": "f16",
    r"__(?:hip|nv)_bfloat16(?:_raw)?|hip_bfloat16|c10::BFloat16": "bf16",
    r"ck::bhalf_t|ck_tile::b(?:float|f)16_t": "bf16",
    r"__(?:hip|nv)_fp8_e4m3|c10::Float8_e4m3fn|ck::f8_ocp_t": "e4m3",
    r"__(?:hip|nv)_fp8_e5m2|c10::Float8_e5m2|ck::bf8_ocp_t": "e5m2",
    r"__hip_fp8_e4m3_fnuz|c10::Float8_e4m3fnuz|ck::f8_fnuz_t": "e4m3fnuz",
    r"__hip_fp8_e5m2_fnuz|c10::Float8_e5m2fnuz|ck::bf8_fnuz_t": "e5m2fnuz",
    r"__(?:hip|nv)_fp8_e8m0|c10::Float8_e8m0fnu|ck(?:_tile)?::e8m0_bexp_t": "e8m0",
    r"__(?:hip|nv)_fp6_e2m3|ck::f6_t": "e2m3",
    r"__(?:hip|nv)_fp6_e3m2|ck::bf6_t": "e3m2",
    r"__(?:hip|nv)_fp4_e2m1|ck::f4_t": "e2m1",
}
# The format, the count, and the bits from one number to the next.
PACKED = {
    r"__(?:nv_)?half2(?:_raw)?": ("f16", 2, 16),
    r"__(?:hip|nv)_bfloat162(?:_raw)?": ("bf16", 2, 16),
    r"c10::Float4_e2m1fn_x2|ck::f4x2_pk_t|ck_tile::pk_float4_e2m1_t": ("e2m1", 2, 4),
    **{f"ck::f6x{count}_pk_t": ("e2m3", count, 6) for count in (16, 32)},
    **{f"ck::bf6x{count}_pk_t": ("e3m2", count, 6) for count in (16, 32)},
    **{
        f"__(?:hip|nv)_fp{bits}x{count}_{suffix}": (suffix.replace("_", ""), count, 4 if bits == 4 else 8)
        for bits, suffixes in ((8, "e4m3 e5m2 e8m0 e4m3_fnuz e5m2_fnuz"), (6, "e2m3 e3m2"), (4, "e2m1"))
        for suffix in suffixes.split()
        for count in (2, 4)
    },
}
# Typedefs of a compiler's vector, whose element type no longer says what it holds.
VECTORS = {
    r"ck::half\d+_t|ck_tile::fp16x\d+_t": "f16",
    r"ck::bhalf\d+_t|ck_tile::bf16x\d+_t": "bf16",
    r"ck::f8x\d+(?:_fnuz)?_t": "e4m3fnuz",
    r"ck::bf8x\d+(?:_fnuz)?_t": "e5m2fnuz",
    r"ck_tile::pk_fp4x\d+_t": "e2m1",
}
# ck_tile::bf8x4_t
E5M2_NAME = re.compile(r"bf8|e5m2")
# The exponent bias of each fp8 format.
BIASES = {7: "e4m3", 8: "e4m3fnuz", 15: "e5m2", 16: "e5m2fnuz"}


def numbers_text(value: Value, format: Format, count: int | None = None, stride: int = 0) -> str:
    """Decode the value as one number if there is no count, and otherwise as a list."""
    needed = ((count or 1) * (stride or format.bits) + 7) // 8
    # Vectors of three are padded to four.
    if value.type.size and not needed <= value.type.size < 2 * needed:
        raise UnknownLayout(f"it has {value.type.size} bytes, not {needed}")
    data = value.data() if value.type.size else Memory(value.program).read(address_of(value), needed)
    texts = [format.exact(number) for number in format.unpack(data, count or 1, stride)]
    return f"({listed(texts, 64)})" if count else texts[0]


def _register(
    pattern: str,
    name: str,
    count: int | None = None,
    stride: int = 0,
    when: Callable[[Type], bool] | None = None,
) -> None:
    register = printer(pattern, when=when, number=None if count else name)
    register(lambda value: Display(numbers_text(value, FORMATS[name], count, stride)))


def _register_vector(pattern: str, format: Format) -> None:
    @printer(pattern, when=lambda type: type.kind is Kind.ARRAY)
    def vector(value: Value) -> Display:
        return Display(numbers_text(value, format, 8 * value.type.size // format.bits))


def _is_not_struct(type: Type) -> bool:
    return type.kind is not Kind.STRUCT


for _pattern, _name in SCALARS.items():
    _register(_pattern, _name)
for _pattern, _packing in PACKED.items():
    _register(_pattern, *_packing)
for _pattern, _name in VECTORS.items():
    _register_vector(_pattern, FORMATS[_name])
# While these were _BitInt(8) they were FNUZ. Now they name a struct, which has a printer of its own.
_register("ck::f8_t", "e4m3fnuz", when=_is_not_struct)
_register("ck::bf8_t", "e5m2fnuz", when=_is_not_struct)


def _possible_readings(
    value: Value, readings: Sequence[tuple[str, str]], count: int | None = None
) -> Display:
    """Where the debug information does not tell the format, each reading is shown with its label."""
    texts = {label: numbers_text(value, FORMATS[name], count) for label, name in readings}
    if len(set(texts.values())) == 1:
        return Display(texts[readings[0][0]])
    return Display(" or ".join(f"{text} ({label})" for label, text in texts.items()))


@printer("__bf16", number="bf16")
@printer("__fp16")
def builtin_half(value: Value) -> Display:
    """Show a compiler's own 16-bit float, with both readings if the debugger cannot tell which it is."""
    return _possible_readings(
        value, [(name, "bf16" if name == "__bf16" else "f16") for name in value.spellings()]
    )


@printer(r"ck_tile::(?:(?:fp8|bf8)(?:x\d+)?|float8_e4m3|float8_e5m2)_t")
def ck_tile_fp8(value: Value) -> Display:
    """Show a ck_tile fp8.

    A macro chooses OCP or FNUZ, and only the struct form records the choice, in its bias.
    """
    type = value.type
    bias = type.constant("bias") if type.kind is Kind.STRUCT else None
    if bias in BIASES:
        return Display(numbers_text(value, FORMATS[BIASES[bias]]))
    is_e5m2 = any(E5M2_NAME.search(name) for name in type.names() if name.startswith("ck_tile::"))
    name = "e5m2" if is_e5m2 else "e4m3"
    count = type.size if type.kind is Kind.ARRAY else None
    return _possible_readings(value, [("OCP", name), ("FNUZ", f"{name}fnuz")], count)


@printer("ck::f6_pk_t|ck_tile::pk_fp6_t")
def packed_fp6(value: Value) -> Display:
    """Show packed 6-bit floats. CK spells e2m3 `_BitInt(6)`, and e3m2 `unsigned _BitInt(6)`."""
    arguments = template_arguments(value.type.name)
    if not arguments or not arguments[-1].isdigit():
        raise UnknownLayout("its name does not give a count")
    name = "e3m2" if "unsigned" in arguments[0] else "e2m3"
    return Display(numbers_text(value, FORMATS[name], int(arguments[-1])))


def _element_format(type: Type) -> Format | None:
    """Return the format of the elements of a type such as `non_native_vector_base<f8_ocp_t, 4>`."""
    name = template_name(next(iter(template_arguments(type.name)), ""))
    formats = {**SCALARS, "ck::f4x2_pk_t": "e2m1"}
    return next((FORMATS[formats[pattern]] for pattern in formats if re.fullmatch(pattern, name)), None)


@printer("ck::non_native_vector_base", when=lambda type: _element_format(type) is not None)
def non_native_vector(value: Value) -> Display:
    """Show CK's vector of a narrow float that the compiler has no vector type for."""
    format = _element_format(value.type)
    assert format
    count = int(template_arguments(value.type.name)[1])
    return Display(numbers_text(value, format, count * max(8 // format.bits, 1)))
