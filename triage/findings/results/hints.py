"""Suggests next steps for well-known ROCm failures.

They follow HIP's debugging guide, ROCm's system debugging guide, RCCL's README and its own warnings, and
MIOpen's page on its kernel cache.
"""

from collections.abc import Sequence

from triage.findings.identity import FROM_BUILDS
from triage.model.finding import Finding
from triage.text.regex import regex

_FIND_THE_KERNEL = (
    "Rerun with AMD_SERIALIZE_KERNEL=3 AMD_LOG_LEVEL=3: the last kernel launched is the suspect"
)

# The first whose pattern is in the message applies.
_HINTS = [
    (
        regex(r"NoBinaryForGpu|[Ii]nvalid ?[Dd]evice ?[Ff]unction|no kernel image is available"),
        "Rebuild with --offload-arch for this GPU; rocminfo and `triage kernels` name the targets",
    ),
    (
        regex(
            r"Memory access fault|APERTURE_VIOLATION|ERROR_MEMORY_FAULT|hipErrorIllegalAddress"
            r"|page fault \(src"
            r"|(?:HIP|ROCm) error: an illegal memory access"
        ),
        f"{_FIND_THE_KERNEL}; rocgdb stops at the access",
    ),
    (regex(r"HSA_STATUS_ERROR_(?:EXCEPTION|ILLEGAL_INSTRUCTION)"), f"{_FIND_THE_KERNEL}; rocgdb stops in it"),
    (
        regex(r"GPU Hang|ring \S+ timeout|MES.{0,4} failed to respon|qcm fence wait"),
        f"{_FIND_THE_KERNEL}; report dmesg and /sys/kernel/debug/dri/*/amdgpu_firmware_info",
    ),
    (
        regex(r"hipErrorNoDevice|no ROCm-capable device|No HIP GPUs|/dev/kfd|hsa_init failed"),
        "Check that rocminfo lists the GPU, that you may open /dev/kfd and /dev/dri, and HIP_VISIBLE_DEVICES",
    ),
    (
        regex(r"hipErrorOutOfMemory|HIP out of memory|(?:HIP|ROCm) error: out of memory"),
        "Allocate less, or see with amd-smi what else holds the GPU's memory",
    ),
    (
        regex(r"Root Cause .*SIGKILL"),
        "The kernel's out-of-memory killer sends SIGKILL: see dmesg, and the job's limit on host memory",
    ),
    (regex(r"iommu=pt"), "Add iommu=pt to the kernel command line and reboot"),
    (regex(r"NUMA auto bal?ancing|NUMA auto blancing"), "Run `sysctl kernel.numa_balancing=0`"),
    (
        regex(r"HSA_FORCE_FINE_GRAIN_PCIE"),
        "Set HSA_FORCE_FINE_GRAIN_PCIE=1 for peer-to-peer access over PCIe",
    ),
    (
        regex(r"(?:Missing|Unable to read) system database file"),
        "Install MIOpen's precompiled kernels for this GPU; without them only start-up is slower",
    ),
    (
        regex(r"accessing SQLite database|Database is locked|Cannot open database file"),
        "Check that MIOpen's cache, ~/.cache/miopen, is writable; deleting it is safe",
    ),
    (
        regex(r"(?:Cannot read|Could not load) .{0,500}TensileLibrary"),
        "Install or build the library for this GPU's target, or point ROCBLAS_TENSILE_LIBPATH or"
        " HIPBLASLT_TENSILE_LIBPATH at its files",
    ),
]
# amdgcn-amd-amdhsa--gfx90a:sramecc+:xnack-
_TARGET = regex(r"gfx\d[0-9a-f]+(?:-\d)?(?:-generic)?(?::(?:sramecc|xnack)[+-])*")


def hint_for(finding: Finding) -> str | None:
    """Return the next step for a finding, if it is a well-known failure."""
    if finding.category in FROM_BUILDS or "CUDA error" in finding.message:
        return None
    return next((hint for sign, hint in _HINTS if sign.search(finding.message)), None)


def targets_in(text: str) -> list[str]:
    """Return the distinct AMD GPU targets that a text names."""
    return list(dict.fromkeys(_TARGET.findall(text)))


def explain_missing_target(
    finding: Finding, wanted: Sequence[str], present: Sequence[str], remedy: str
) -> None:
    """Set the hint for a missing code object: the target that the GPU needs, and those that are present."""
    finding.targets = list(wanted)
    has = (
        f"there is code for {', '.join(present)}" if present else "the log does not list the targets present"
    )
    finding.hint = f"The GPU is {', '.join(wanted)}, and {has}. {remedy}"
