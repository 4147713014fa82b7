"""Reads the messages of the amdgpu kernel driver, in dmesg or the journal."""

from triage.findings.parsing.form import Block, Match, form
from triage.text.regex import regex

_INCIDENT = regex(
    r"\[\w+\] (?:(?:no-)?retry |VMC )?page fault \(src_id|GPU fault detected: |ring \S+ timeout, "
)
_FAILURE = regex(
    r"MES(?:\(\d\))? failed to respon|qcm fence wait loop timeout|[Qq]ueue preemption (?:time out|failed)"
    r"|Fatal error during GPU init|hw_init of IP block <\w+> failed|\b[1-9]\d* "
    r"(?:new )?uncorrectable hardware err"
    r"|uncorrectable hardware error ?\(|[Ff]ailed to load (?:\w+ )?firmware|PCI rejects atomics"
    r"|SVM mapping failed"
    r"|sq_intr: error|device lost from bus|GPU over temperature|SMU: I'm not done|ring \S+ test failed"
)
_ADVICE = regex(r"Runlist is getting oversubscribed|No more (?:SDMA|runlist) \w+ to allocate")
_DETAIL = regex(
    r"(?!.*page fault \(src_id)"
    r".{0,200}?(?:in page starting at|(?:in|for) process |  ?Process \S+ pid|Process information"
    r"|PROTECTION_FAULT"
    r"|Faulty UTCL2|(?:MORE|PERMISSION)_FAULTS|(?:WALKER|MAPPING)_ERROR|\bRW: 0x|cookie node_id|VM fault \(0x"
    r"|[Ff]ailed to (?:remove|evict|suspend|quiesce|unmap|reg_write)|unrecoverable state|Dumping IP State"
    r"|coredump|[Rr]ing \S+ reset|finishing device|device_ip_init failed"
    r"|Failed to initialize parser)"
)
_ANY_LINE = regex(r".*?(?:amdgpu|\[drm)")
_RESET_START = regex(r"GPU reset begin|Starting \S+ ring reset")
_RESET_END = regex(
    r"GPU reset\(\d+\) (?:succeeded|failed)|GPU [Rr]ecovery [Ff]ailed|GPU reset end"
    r"|Ring \S+ reset succeeded"
)


@form(
    r"(?:(?<!/)amdgpu(?: [0-9a-f:.]{12})?: |\[drm:(?:[\w.]+ \[amdgpu\]|amdgpu[\w.]+)\] |kfd kfd: )"
    r"(?:amdgpu: |\[drm\] )*"
    r"(?P<marked>\*ERROR\* )?(?P<message>.+)",
    "amdgpu:",
    "amdgpu]",
    "amdgpu 0",
    "*ERROR*",
)
def logged(match: Match, block: Block) -> None:
    """Read a line of the driver, which may report a fault, a hang or a reset.

    amdgpu 0000:43:00.0: amdgpu: [gfxhub] page fault (src_id:0 ring:24 vmid:8 pasid:32771)
    """
    message = match["message"]
    is_marked_error = match["marked"] and not _DETAIL.match(message)
    if _RESET_START.match(message):
        # Whatever fails while the GPU is being reset follows from what made the reset necessary.
        block.take_all(_ANY_LINE, max_skipped=100, until=_INCIDENT, last=_RESET_END)
        block.report_consequence("runtime", message)
    elif _INCIDENT.search(message) or _FAILURE.search(message) or is_marked_error:
        block.take_all(_DETAIL, max_skipped=2)
        block.report("runtime", "error", message)
    elif _ADVICE.search(message):
        block.report("runtime", "warning", message)
