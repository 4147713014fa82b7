"""hipError_t, cudaError_t and CUresult, with their meanings."""

from __future__ import annotations

import re

from triage_printers.display import Display
from triage_printers.registry import printer
from triage_printers.values import Kind, Value

# HIP's name for each number, less "hipError", and its meaning if the name does not say it all.
HIP_ERRORS = {
    1: "InvalidValue: invalid argument",
    2: "OutOfMemory",
    3: "NotInitialized: the runtime failed to initialise",
    4: "Deinitialized: the runtime is shutting down",
    5: "ProfilerDisabled",
    6: "ProfilerNotInitialized",
    7: "ProfilerAlreadyStarted",
    8: "ProfilerAlreadyStopped",
    9: "InvalidConfiguration: invalid launch configuration; check the grid, the block and shared memory",
    12: "InvalidPitchValue",
    13: "InvalidSymbol: invalid device symbol",
    17: "InvalidDevicePointer",
    21: "InvalidMemcpyDirection",
    35: "InsufficientDriver: the driver is missing, or older than the runtime",
    52: "MissingConfiguration: a kernel was launched without a configuration",
    53: "PriorLaunchFailure: an earlier launch failed",
    98: "InvalidDeviceFunction: invalid device function; was it built for this GPU?",
    100: "NoDevice: no GPU device was detected",
    101: "InvalidDevice: invalid device ordinal",
    200: "InvalidImage: invalid kernel image",
    201: "InvalidContext",
    202: "ContextAlreadyCurrent",
    205: "MapFailed",
    206: "UnmapFailed",
    207: "ArrayIsMapped",
    208: "AlreadyMapped",
    209: "NoBinaryForGpu: no kernel image was built for this GPU's architecture",
    210: "AlreadyAcquired",
    211: "NotMapped",
    212: "NotMappedAsArray",
    213: "NotMappedAsPointer",
    214: "ECCNotCorrectable: uncorrectable ECC error in device memory",
    215: "UnsupportedLimit",
    216: "ContextAlreadyInUse",
    217: "PeerAccessUnsupported",
    218: "InvalidKernelFile: the kernel's code could not be compiled or loaded",
    219: "InvalidGraphicsContext",
    300: "InvalidSource",
    301: "FileNotFound",
    302: "SharedObjectSymbolNotFound",
    303: "SharedObjectInitFailed",
    304: "OperatingSystem: a call to the operating system failed",
    400: "InvalidHandle: invalid resource handle, such as a destroyed stream or event",
    401: "IllegalState: not allowed in the present state",
    500: "NotFound: named symbol not found",
    600: "NotReady: not ready; the work is still running",
    700: "IllegalAddress: illegal memory access in a kernel, perhaps an earlier one",
    701: "LaunchOutOfResources: too many resources requested for launch",
    702: "LaunchTimeOut: the kernel timed out",
    704: "PeerAccessAlreadyEnabled",
    705: "PeerAccessNotEnabled",
    708: "SetOnActiveProcess: cannot be set once the device is in use",
    709: "ContextIsDestroyed",
    710: "Assert: device-side assert failed",
    712: "HostMemoryAlreadyRegistered",
    713: "HostMemoryNotRegistered",
    719: "LaunchFailure: unspecified launch failure; a kernel faulted",
    720: "CooperativeLaunchTooLarge: too many blocks for a cooperative launch",
    801: "NotSupported: operation not supported",
    900: "StreamCaptureUnsupported: not allowed while a stream is being captured",
    901: "StreamCaptureInvalidated: an earlier error ended the capture",
    902: "StreamCaptureMerge: this would merge two captures",
    903: "StreamCaptureUnmatched: the capture began on another stream",
    904: "StreamCaptureUnjoined: the capture has a fork that was not joined",
    905: "StreamCaptureIsolation: a dependency crosses the edge of the capture",
    906: "StreamCaptureImplicit: the legacy stream would depend on a capture",
    907: "CapturedEvent: the event was last recorded during a capture",
    908: "StreamCaptureWrongThread: the capture began on another thread",
    910: "GraphExecUpdateFailure",
    911: "InvalidChannelDescriptor",
    912: "InvalidTexture",
    999: "Unknown: unknown error",
    1052: "RuntimeMemory: a memory call to the HSA runtime failed",
    1053: "RuntimeOther: a call to the HSA runtime failed",
}
# HIP took its numbers from CUDA, but for these.
NOT_IN_CUDA = (911, 912, 1052, 1053)
# cudaErrorIllegalInstruction, CUDA_ERROR_ILLEGAL_INSTRUCTION
PREFIX = re.compile(r"^(?:(?:hip|cuda)Error|CUDA_ERROR_)")
WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z0-9]+")


def describe_hip_error(code: int) -> str:
    """Return a hipError_t's name, number and meaning, without debug information."""
    name = "hipError" + HIP_ERRORS[code].partition(":")[0] if code in HIP_ERRORS else None
    return _describe(name, code)


def _describe(name: str | None, code: int) -> str:
    if name is None:
        return f"<unknown error code {code}>"
    if code == 0:
        return name
    is_shared = code in HIP_ERRORS and (name.startswith("hip") or code not in NOT_IN_CUDA)
    words, _, meaning = HIP_ERRORS[code].partition(": ") if is_shared else (PREFIX.sub("", name), "", "")
    return f"{name} ({code}): {meaning or ' '.join(WORD.findall(words)).lower()}"


@printer("hipError_t|cudaError(?:_t|_enum)?|CUresult", when=lambda type: type.kind is Kind.ENUM)
def error(value: Value) -> Display:
    """Show an error code with its name and meaning."""
    code = value.integer()
    name = next((name for name, number in value.type.enumerators() if number == code), None)
    if name is None and "hipError_t" in value.type.names():  # The runtime may be newer than the headers.
        return Display(describe_hip_error(code))
    return Display(_describe(name, code))
