"""What an MLIR module says about its target, its stage and a Triton kernel's specialisation."""

import re
from collections.abc import Iterable, Mapping

from triage.kernels.formats.mlir.outline import Operation
from triage.kernels.formats.triton import triton_target

# #executable_target_rocm_hsaco_fb
ALIAS_USE = re.compile(r"#[A-Za-z_][\w$-]*+(?![.<])")
# #hal.executable.target<"rocm", "rocm-hsaco-fb", or, in a variant's header, target(<"rocm", "rocm-hsaco-fb"
HAL_TARGET = re.compile(r'target\(?<"[\w-]++", "([\w-]++)"')
# arch = "gfx942", target_arch = "sm_80", cpu = "znver4", #rocdl.target<chip = "gfx90a">
PROCESSOR = re.compile(r'\b(?:arch|target_arch|cpu|chip) = "([^"]++)"')
# ttg.target = "hip:gfx942", "triton_gpu.compute-capability" = 80
TRITON_TARGET = re.compile(r'(?:ttg|triton_gpu)\.(?:target"? = "\w++:([^"]++)"|compute-capability" = (\d+))')
# "ttg.num-warps" = 4 : i32
TRITON_WARPS = re.compile(r'(?:ttg|triton_gpu)\.num-warps" = (\d+)')
# tt.make_range {end = 256 : i32, start = 0 : i32}
TRITON_RANGE = re.compile(r"tt\.make_range[^\n{]{0,8}\{end = (\d+)")
# %x: !tt.ptr<f32> {tt.divisibility = 16 : i32}
TRITON_ARGUMENT = re.compile(
    r"%[\w$.-]++: (!tt\.ptr<)?([\w.!]++)[^%{]*+(?:\{[^%}]*?tt\.divisibility = (\d+))?"
)
MAX_SHOWN = 16


def hal_target(texts: Iterable[str]) -> str | None:
    """Return the HAL target that these texts name, if they name exactly one."""
    targets = set()
    for text in texts:
        _, *pieces = HAL_TARGET.split(text)
        for binary_format, rest in zip(pieces[::2], pieces[1::2], strict=True):
            processor = PROCESSOR.search(rest)
            targets.add(processor[1] if processor else binary_format)
    return targets.pop() if len(targets) == 1 else None


def container_target(container: Operation, aliases: Mapping[str, str]) -> str | None:
    """Return the target in the header of an IREE variant, a gpu.module or a Triton module."""
    texts = [container.text, *(aliases.get(name, "") for name in set(ALIAS_USE.findall(container.text)))]
    if container.name == "hal.executable.variant":
        return hal_target(texts)
    if container.name == "gpu.module":
        return ",".join(sorted({chip for text in texts for chip in PROCESSOR.findall(text)})) or None
    triton = TRITON_TARGET.search(container.text)
    return triton and triton_target(triton[1] or triton[2])


def export_stage(export: Operation, functions: Iterable[Operation]) -> str:
    """Return the name of the IREE phase that leaves an export and its function in this form."""
    if not export.name.startswith("hal."):
        return export.name.partition(".")[0]
    if any(function.name in ("llvm.func", "spirv.func", "vm.func") for function in functions):
        return "executable-targets"
    configured = any("translation_info" in each.header for each in (export, *functions))
    return "executable-configurations" if configured else "executable-sources"


def function_stage(function: Operation) -> str:
    """Return the stage of a function: "ttir" or "ttgir" for Triton's, and "mlir" for any other."""
    if function.name != "tt.func":
        return "mlir"
    return "ttgir" if any(TRITON_WARPS.search(module.text) for module in function.ancestors()) else "ttir"


def triton_variant(function: Operation) -> tuple[tuple[str, str], ...]:
    """Return what tells the specialisations of a Triton kernel apart: its signature, block sizes and warps.

    Triton's IR records no constexprs, so the block sizes are read from the ends of its ranges.
    """
    arguments = TRITON_ARGUMENT.findall(function.header)
    signature = [
        "*" * bool(pointer) + kind + f":{divisor}" * bool(divisor) for pointer, kind, divisor in arguments
    ]
    blocks = list(dict.fromkeys(TRITON_RANGE.findall(function.text)))[:MAX_SHOWN]
    warps = [count for module in function.ancestors() for count in TRITON_WARPS.findall(module.text)]
    variant = {"signature": ",".join(signature), "blocks": ",".join(blocks), "num_warps": ",".join(warps)}
    return tuple((name, value) for name, value in variant.items() if value)
