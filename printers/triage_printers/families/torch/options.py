"""TypeMeta, TensorOptions and DispatchKeySet."""

from __future__ import annotations

import struct

from triage_printers.display import Display
from triage_printers.errors import BadValue
from triage_printers.families.torch.enums import names
from triage_printers.families.torch.scalars import device_text
from triage_printers.families.torch.tensor import dtype_name
from triage_printers.memory import Memory, address_of, expect_member, words
from triage_printers.registry import printer
from triage_printers.values import Value

LAYOUT_NAMES = "strided sparse_coo sparse_csr mkldnn sparse_csc sparse_bsr sparse_bsc jagged"
LAYOUTS = dict(enumerate(LAYOUT_NAMES.split()))
MEMORY_FORMATS = dict(
    enumerate(("contiguous_format", "preserve_format", "channels_last", "channels_last_3d"))
)
# A functionality that has a key for each backend, and how those keys begin.
PER_BACKEND = {
    "Dense": "",
    "Quantized": "Quantized",
    "Sparse": "Sparse",
    "SparseCsr": "SparseCsr",
    "NestedTensor": "NestedTensor",
    "AutogradFunctionality": "Autograd",
}


@printer("caffe2::TypeMeta")
def type_meta(value: Value) -> Display:
    """Show a TypeMeta as its dtype."""
    expect_member(value, "index_")
    index = value.get("index_")
    return Display(
        dtype_name(index.integer() if index else Memory(value.program).unpack("H", address_of(value))[0])
    )


@printer("c10::TensorOptions")
def tensor_options(value: Value) -> Display:
    """Show those of a TensorOptions' options that have been set."""
    data = struct.pack("<Q", words(value, 1, "device_")[0])
    device_type, device_index, dtype, layout, memory_format, flags = struct.unpack("<bbHBBBx", data)
    if layout not in LAYOUTS or memory_format not in MEMORY_FORMATS:
        raise BadValue("invalid TensorOptions")
    # Two bits hold the booleans, and the next six say which options are set.
    options = (
        f"device={device_text(device_type, device_index)}",
        f"dtype={dtype_name(dtype)}",
        f"layout={LAYOUTS[layout]}",
        f"requires_grad={'true' if flags & 1 else 'false'}",
        f"pinned_memory={'true' if flags & 2 else 'false'}",
        f"memory_format={MEMORY_FORMATS[memory_format]}",
    )
    return Display(
        f"TensorOptions({', '.join(text for bit, text in enumerate(options, 2) if flags >> bit & 1)})"
    )


@printer("c10::DispatchKeySet")
def dispatch_key_set(value: Value) -> Display:
    """Show a DispatchKeySet as PyTorch does, with the key that is dispatched to first at the end."""
    bits, known = words(value, 1, "repr_")[0], names(value.program)
    if not (known.backends and known.functionalities):
        return Display(f"DispatchKeySet({bits:#x}, unnamed without PyTorch's headers)")
    if bits >> len(known.backends) + len(known.functionalities):
        raise BadValue(f"invalid DispatchKeySet {bits:#x}")
    backends = [name for bit, name in enumerate(known.backends) if bits >> bit & 1]
    chosen = [name for bit, name in enumerate(known.functionalities, len(known.backends)) if bits >> bit & 1]
    keys: list[str] = []
    for name in chosen:
        keys += (
            [PER_BACKEND[name] + each for each in backends] if name in PER_BACKEND and backends else [name]
        )
    if not any(name in PER_BACKEND for name in chosen):
        keys[:0] = [f"{each}Bit" for each in backends]
    return Display(f"DispatchKeySet({', '.join(keys)})")
