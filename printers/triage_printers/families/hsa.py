"""HSA's packets, queues and signals, and the AMDGPU kernel descriptor."""

from __future__ import annotations

import struct
from typing import Mapping, Sequence

from triage_printers.display import Display
from triage_printers.errors import BadValue, UnknownLayout
from triage_printers.memory import Memory
from triage_printers.registry import printer
from triage_printers.values import Kind, Program, Value

PACKET_TYPES = (
    "VENDOR_SPECIFIC",
    "INVALID",
    "KERNEL_DISPATCH",
    "BARRIER_AND",
    "AGENT_DISPATCH",
    "BARRIER_OR",
)
FENCE_SCOPES = ("none", "agent", "system")
QUEUE_TYPES = ("multi-producer", "single-producer", "cooperative")
QUEUE_FEATURES = ("kernel_dispatch", "agent_dispatch")
SIGNAL_KINDS = {1: "user", -1: "doorbell", -2: "legacy doorbell"}
STATUS_MEANINGS = {
    "ERROR": "unspecified error",
    "INFO_BREAK": "a callback ended the iteration early",
    "ERROR_INVALID_ALLOCATION": "the requested allocation is not valid",
    "ERROR_OUT_OF_RESOURCES": "out of resources, such as memory, scratch or queues",
    "ERROR_NOT_INITIALIZED": "not initialized; hsa_init has not been called",
    "ERROR_INVALID_PACKET_FORMAT": "malformed AQL packet",
    "ERROR_EXCEPTION": "a kernel raised a hardware exception",
    "ERROR_MEMORY_APERTURE_VIOLATION": "memory aperture violation: an address beyond the legal range",
    "ERROR_MEMORY_FAULT": "memory fault: a page is absent or protected",
}

# The offset and width of each field that means the same on all targets that have it.
RSRC1 = {
    "vgpr_granules": (0, 6),
    "sgpr_granules": (6, 4),
    "round_mode_32": (12, 2),
    "round_mode_16_64": (14, 2),
    "denorm_mode_32": (16, 2),
    "denorm_mode_16_64": (18, 2),
    "dx10_clamp": (21, 1),
    "ieee_mode": (23, 1),
    "fp16_overflow": (26, 1),
    "wgp_mode": (29, 1),
    "mem_ordered": (30, 1),
    "forward_progress": (31, 1),
}
RSRC2 = {
    "private_segment": (0, 1),
    "user_sgprs": (1, 5),
    "trap_handler": (6, 1),
    "workgroup_id_x": (7, 1),
    "workgroup_id_y": (8, 1),
    "workgroup_id_z": (9, 1),
    "workgroup_info": (10, 1),
    "workitem_id": (11, 2),
    "exceptions": (24, 7),
}
ALWAYS_SHOWN = ("vgpr_granules", "sgpr_granules", "user_sgprs")
CODE_PROPERTIES = (
    "private_segment_buffer",
    "dispatch_ptr",
    "queue_ptr",
    "kernarg_segment_ptr",
    "dispatch_id",
    "flat_scratch_init",
    "private_segment_size",
)
# LDS, scratch, kernel arguments, entry offset, rsrc3, rsrc1, rsrc2, properties
KERNEL_DESCRIPTOR = struct.Struct("<III4xq20xIIIH6x")


def _name(names: Sequence[str], index: int) -> str:
    return names[index] if index < len(names) else f"<invalid {index}>"


def _flags(names: Sequence[str], bits: int) -> str:
    return "{" + " ".join(name for index, name in enumerate(names) if bits >> index & 1) + "}"


def _header(packet: Value) -> str:
    header = packet["header"].integer()
    acquire, release = (_name(FENCE_SCOPES, header >> shift & 3) for shift in (9, 11))
    return (
        f"{_name(PACKET_TYPES, header & 0xFF)} barrier={header >> 8 & 1} acquire={acquire} release={release}"
    )


def _signal(program: Program, handle: int) -> str:
    """Describe a signal by its handle, which on AMD's runtime is the address of an amd_signal_t."""
    if not handle:
        return "<null>"
    try:
        kind, count = Memory(program).unpack("qq", handle) if handle % 64 == 0 else (0, 0)
    except BadValue:
        return f"{handle:#x}"
    return f"{handle:#x} ({_signal_state(kind, count)})" if kind in SIGNAL_KINDS else f"{handle:#x}"


def _signal_state(kind: int, count: int) -> str:
    return f"value={count}" if kind == 1 else SIGNAL_KINDS.get(kind, f"<invalid kind {kind}>")


@printer("hsa_signal_[st]")
def signal(value: Value) -> Display:
    """Show a signal's handle and state."""
    return Display(f"signal {_signal(value.program, value['handle'].integer())}")


@printer("amd_signal_[st]")
def amd_signal(value: Value) -> Display:
    """Show the state of the runtime's own signal object."""
    return Display(f"signal ({_signal_state(value['kind'].integer(), value['value'].integer())})")


@printer("hsa_kernel_dispatch_packet_[st]", pointers=True)
def dispatch_packet(packet: Value) -> Display:
    """Show an AQL kernel dispatch packet."""

    def size(prefix: str) -> str:
        return f"({', '.join(str(packet[f'{prefix}_size_{axis}'].integer()) for axis in 'xyz')})"

    return Display(
        f"{_header(packet)} dims={packet['setup'].integer() & 3} grid={size('grid')}"
        f" workgroup={size('workgroup')} lds={packet['group_segment_size'].integer()}"
        f" scratch={packet['private_segment_size'].integer()} kernel={packet['kernel_object'].integer():#x}"
        f" kernarg={packet['kernarg_address'].integer():#x}"
        f" completion={_signal(packet.program, packet['completion_signal']['handle'].integer())}"
    )


@printer("hsa_barrier_(?:and|or)_packet_[st]", pointers=True)
def barrier_packet(packet: Value) -> Display:
    """Show an AQL barrier packet and the signals that it waits for."""
    handles = struct.unpack("<5Q", packet["dep_signal"].data())
    awaited = ", ".join(_signal(packet.program, handle) for handle in handles if handle)
    completion = _signal(packet.program, packet["completion_signal"]["handle"].integer())
    return Display(f"{_header(packet)} waits=[{awaited}] completion={completion}")


@printer("hsa_queue_[st]", pointers=True)
def queue(value: Value) -> Display:
    """Show a queue's type, size and doorbell."""
    return Display(
        f"queue id={value['id'].integer()} {_name(QUEUE_TYPES, value['type'].integer())}"
        f" size={value['size'].integer()} features={_flags(QUEUE_FEATURES, value['features'].integer())}"
        f" base={value['base_address'].integer():#x}"
        f" doorbell={_signal(value.program, value['doorbell_signal']['handle'].integer())}"
    )


@printer("amd_queue(?:_v2)?_[st]", pointers=True)
def amd_queue(value: Value) -> Display:
    """Show the runtime's own queue object, with its read and write positions."""
    read, write = value["read_dispatch_id"].integer(), value["write_dispatch_id"].integer()
    return Display(f"{queue(value['hsa_queue']).summary} read={read} write={write}")


# AMD's additions are in an anonymous enum of their own, which hsa_status_t's debug information lacks.
AMD_STATUSES = {
    40: "HSA_STATUS_ERROR_INVALID_MEMORY_POOL",
    41: "HSA_STATUS_ERROR_MEMORY_APERTURE_VIOLATION",
    42: "HSA_STATUS_ERROR_ILLEGAL_INSTRUCTION",
    43: "HSA_STATUS_ERROR_MEMORY_FAULT",
    44: "HSA_STATUS_CU_MASK_REDUCED",
    45: "HSA_STATUS_ERROR_OUT_OF_REGISTERS",
}


@printer("hsa_status_t", when=lambda type: type.kind is Kind.ENUM)
def status(value: Value) -> Display:
    """Show an hsa_status_t with its name and meaning."""
    code = value.integer()
    name = {**AMD_STATUSES, **{number: name for name, number in value.type.enumerators()}}.get(code)
    if name is None:
        raise BadValue(f"unknown status {code:#x}")
    short = name[len("HSA_STATUS_") :]
    meaning = STATUS_MEANINGS.get(short) or short.replace("ERROR_", "").replace("_", " ").lower()
    return Display(f"{name} ({code:#x}): {meaning}" if code else name)


def _register(fields: Mapping[str, tuple[int, int]], register: int) -> str:
    parts = []
    for name, (offset, width) in fields.items():
        number = register >> offset & ((1 << width) - 1)
        if number or name in ALWAYS_SHOWN:
            parts.append(name if width == 1 else f"{name}={number}")
    return "{" + " ".join(parts) + "}"


def _registers(rsrc1: int, rsrc2: int, properties: int) -> str:
    return (
        f"rsrc1={_register(RSRC1, rsrc1)} rsrc2={_register(RSRC2, rsrc2)}"
        f" user_sgprs={_flags(CODE_PROPERTIES, properties)}"
    )


@printer(r"(?:\w+::)*kernel_descriptor_t", pointers=True)
def kernel_descriptor(value: Value) -> Display:
    """Show a kernel descriptor.

    Granules and rsrc3 stay raw, since they depend on a target that it does not name.
    """
    if value.type.size != KERNEL_DESCRIPTOR.size:
        raise UnknownLayout(f"it has {value.type.size} bytes, not {KERNEL_DESCRIPTOR.size}")
    lds, scratch, kernarg, entry, rsrc3, rsrc1, rsrc2, properties = KERNEL_DESCRIPTOR.unpack(value.data())
    return Display(
        f"lds={lds} scratch={scratch}{'+dynamic' if properties >> 11 & 1 else ''} kernarg={kernarg}"
        f" wave{32 if properties >> 10 & 1 else 64} entry={entry:+#x}"
        f" {_registers(rsrc1, rsrc2, properties)} rsrc3={rsrc3:#x}"
    )


@printer("amd_kernel_code_[st]", pointers=True, when=lambda type: bool(type.path_to("compute_pgm_rsrc1")))
def kernel_code(value: Value) -> Display:
    """Show the kernel descriptor of code object version 2."""

    def number(name: str) -> int:
        return value[name].integer()

    registers = map(number, ("compute_pgm_rsrc1", "compute_pgm_rsrc2", "kernel_code_properties"))
    return Display(
        f"lds={number('workgroup_group_segment_byte_size')}"
        f" scratch={number('workitem_private_segment_byte_size')}"
        f" kernarg={number('kernarg_segment_byte_size')} vgprs={number('workitem_vgpr_count')}"
        f" sgprs={number('wavefront_sgpr_count')} {_registers(*registers)}"
    )
