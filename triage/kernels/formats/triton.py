"""The JSON file that Triton keeps beside a kernel's code: its target, options and launch-time LDS."""

import re
from collections.abc import Mapping
from typing import Any

import msgspec
from msgspec.structs import replace

from triage.containers.member import Member
from triage.kernels.canonical.settings import AdaptedStage, SettingsStage
from triage.kernels.occupancy import with_launch
from triage.kernels.reader import Context, Format, Level
from triage.model.errors import Unreadable
from triage.model.kernel import Kernel, Resources, Snapshot

STAGE = "options"
# {"hash": "67af...", "target": {"backend": "hip", ...: enough to know the file even when it is cut
START = re.compile(r'\s*\{\s*"hash":\s*"\w+",\s*"target":\s*\{\s*"backend"')
# A file in a cache folder, which is known by its place when a cut leaves too little of it.
CACHED = re.compile(r"(?:^|[/!])[A-Z2-7]{52}/(?!__grp__)\w+\.(json|source)$")
SHORTEST = {"json": 128, "source": len("#loc = loc(")}
# Said elsewhere, or noise: the hash moves with a blank line, and extern_libs holds the install's paths.
IGNORED = {"hash", "name", "target", "arch", "base_arch", "backend_name", "extern_libs", "ir_override"}
# The options that make a variant, and the values that are not worth showing.
TUNED = {
    "num_warps": "",
    "num_stages": "",
    "num_ctas": "1",
    "waves_per_eu": "0",
    "matrix_instr_nonkdim": "0",
    "kpack": "1",
    "maxnreg": "null",
    "schedule_hint": "none",
    "enable_fp_fusion": "true",
    "allow_flush_denorm": "false",
    "debug": "false",
}
# What the launcher reads and the compiled code need not show, with the usual values.
LAUNCH = {
    "num_ctas": "1",
    "cluster_dims": "[1,1,1]",
    "launch_cooperative_grid": "false",
    "launch_pdl": "false",
    "global_scratch_size": "0",
    "global_scratch_align": "1",
    "profile_scratch_size": "0",
    "profile_scratch_align": "1",
    "tensordesc_meta": "[]",
}


class Target(msgspec.Struct):
    """The "target" object in Triton's metadata."""

    arch: str | int


class Metadata(msgspec.Struct):
    """The fields of Triton's metadata that are not compared as options."""

    name: str
    target: Target
    shared: int | None = None


def recognises(member: Member) -> bool:
    """Return whether the member is Triton's metadata, or what a cut left of a file in its cache."""
    head = member.head
    if START.match(head) or _is_stub(member):
        return True
    # Another tool may have written the keys in another order.
    keys = ('"num_warps"', '"shared"', '"warp_size"', '"backend"', '"hash"')
    is_alike = member.origin.endswith(".json") and head.startswith("{") and all(key in head for key in keys)
    try:
        return is_alike and "num_warps" in msgspec.json.decode(head)
    except msgspec.DecodeError:
        return False


def _is_stub(member: Member) -> bool:
    """Return whether the member is a file of Triton's cache that is too short to be whole."""
    cached = CACHED.search(member.origin) if member.blob.size < SHORTEST["json"] else None
    return bool(cached and member.blob.size < SHORTEST[cached[1]] and not member.head.rstrip().endswith("}"))


def triton_target(arch: str) -> str:
    """Return the target for Triton's name of an architecture: sm_90 for "90", gfx942 for "gfx942"."""
    return f"sm_{arch}" if arch.isdigit() else arch


def read(member: Member, context: Context) -> Snapshot:
    """Return a kernel whose only stage is its options. Merging joins it to the code beside it."""
    if _is_stub(member):
        raise Unreadable("it is truncated" if member.blob.size else "it is empty")
    try:
        fields = msgspec.json.decode(member.text(), type=dict[str, Any])
        metadata = msgspec.convert(fields, Metadata)
    except msgspec.DecodeError as error:
        raise Unreadable(f"Triton's metadata is truncated or damaged: {error}") from None
    options = {
        key: context.without_roots(_shown(value)) for key, value in fields.items() if key not in IGNORED
    }
    kernel = Kernel(
        symbol=metadata.name,
        name=metadata.name,
        target=triton_target(str(metadata.target.arch)),
        origin=member.origin,
        resources=Resources(lds=metadata.shared),
        stages=(SettingsStage(STAGE, dict(sorted(options.items()))),),
        variant=(*_constants(fields), *_unusual(options, TUNED).items()),
        dumps=((STAGE, member.text),),
    )
    version = fields.get("triton_version")
    return Snapshot(kernels=[kernel], compilers={f"Triton {version}"} if version else set())


def _constants(fields: Mapping[str, Any]) -> list[tuple[str, str]]:
    """Return the constexprs, which a recipe adds to the file."""
    constants = fields.get("constants")
    return [(name, _shown(value)) for name, value in constants.items()] if isinstance(constants, dict) else []


def _unusual(options: Mapping[str, str], usual: Mapping[str, str]) -> dict[str, str]:
    return {key: options[key] for key in usual if options.get(key, "") not in ("", "null", usual[key])}


def with_options(kernel: Kernel, options: Mapping[str, str]) -> Kernel:
    """Add what only the metadata knows, such as launch-time LDS, to the kernel from the files beside it."""
    *higher, lowest = kernel.stages
    # Options act through the compiled code. Until there is some, they all count.
    counted = options if lowest.name in ("source", "ttir", "ttgir") else _unusual(options, LAUNCH)
    shared, warps, wave = (_number(options, key) for key in ("shared", "num_warps", "warp_size"))
    resources = kernel.resources
    if shared is not None:
        resources = replace(resources, lds=(resources.lds or 0) + shared)
    if kernel.target and warps and wave:
        cu_mode = options.get("wgp_cu_mode") == "cu"
        resources = with_launch(resources, kernel.target, warps * wave, wave, cu_mode)
    stages = (*higher, AdaptedStage(lowest.name, lowest, counted) if counted else lowest)
    # The ends of the kernel's ranges only stand in for constexprs that have no names.
    variant = tuple(pair for pair in kernel.variant if pair[0] != "blocks" or "constants" not in options)
    return replace(kernel, resources=resources, stages=stages, variant=variant)


def _number(options: Mapping[str, str], key: str) -> int | None:
    text = options.get(key, "")
    return int(text) if text.isdecimal() and len(text) < 20 else None


def _shown(value: object) -> str:
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()


FORMAT = Format("Triton's metadata", recognises, read, {STAGE: Level.OPTIONS})
