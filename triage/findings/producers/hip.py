"""Reads the HIP runtime's log (AMD_LOG_LEVEL), and what it prints without being asked."""

import itertools

from triage.findings.parsing.form import Block, Match, form
from triage.findings.results.hints import explain_missing_target, targets_in
from triage.text.regex import regex

# Before the message, by release: nothing, "4821 : [tid:0x7f3c]", "[pid:4821  tid:0x7f3c]"
_HEAD = (
    r":(?P<level>[0-5]):(?:[A-Z]:)?(?:[\w./\\+-]{1,300}\.[ch](?:pp)?) *: *\d+ *: "
    r"(?:\d+d? us: *(?:\d+ *: *)?(?:\[(?:pid: ?\d+ +)?(?:tid:[ \w]+|[0-9a-fx]+)\])?)? *"
)
# hipMalloc: Returned hipErrorOutOfMemory :
_RETURNED = regex(r"(?P<call>\w+): Returned (?P<error>(?:hipError|HIPRTC_ERROR_)\w+)")
# Answers to a question, not failures.
_ORDINARY = ("hipErrorNotReady", "hipErrorPeerAccessAlreadyEnabled")
_REPEATS_LAST = ("hipGetLastError", "hipPeekAtLastError", "hipExtGetLastError")
_NO_CODE = regex(
    r"\"?hipErrorNoBinaryForGpu|Cannot find CO in the bundle|No compatible code objects? found|Missing CO for"
)
_NO_CODE_DETAIL = regex(
    rf".{{0,200}}?{_HEAD}(?P<detail>Devices:|Bundled Code Objects:|Missing CO for.*|"
    r"(?:hip\w*-|host-|amdgcn-).*"
    r"|\w+: Returned hipErrorNoBinaryForGpu.*|Releasing COMGR data failed.*)"
)
# After the lists the runtime says it again, in quotes, and aborts.
_ABORT_MESSAGE = regex(r'"hipErrorNoBinaryForGpu: ')
# Tensile asks each of its modules in turn for a kernel, and expects most to say no.
_TENSILE_PROBE = "Cannot find the function: Cijk_"
_PROBE_DETAIL = regex(rf".{{0,200}}?(?:{_TENSILE_PROBE}|hipModuleGetFunction: Returned hipErrorNotFound)")


def _missing_code_object(block: Block, message: str) -> None:
    wanted, present = targets_in(message.rpartition(" for")[2]), []
    for found in block.take_all(_NO_CODE_DETAIL, max_skipped=2):
        detail = found["detail"]
        if detail.startswith("hip"):
            present += targets_in(detail)
        elif not detail.endswith("[Found]"):
            wanted += targets_in(detail)
    if len(block.lines) > 1:
        block.take_next(_ABORT_MESSAGE)
    finding = block.finding("runtime", "error", message.removesuffix('")').strip('"'))
    if wanted := list(dict.fromkeys(wanted)):
        flags = " ".join(f"--offload-arch={target.partition(':')[0]}" for target in wanted)
        explain_missing_target(finding, wanted, list(dict.fromkeys(present)), f"Rebuild with {flags}")
    block.add(finding)


def _failed_call(block: Block, returned: Match) -> None:
    error = returned["error"]
    if error in _ORDINARY:
        return
    if returned["call"] in _REPEATS_LAST:
        recent = itertools.islice(reversed(block.collector.recent(block.line.writer_id)), 20)
        if error == "hipErrorNotFound" or any(error in finding.message for finding in recent):
            return
    block.report("runtime", "error", returned[0])


@form(rf"{_HEAD}(?P<message>.*)", ":0:", ":1:", ":2:", "hipError", "RTC_ERROR", having=("ERROR", "_STATUS_"))
def logged(match: Match, block: Block) -> None:
    """Read a line of the runtime's log.

    :3:hip_memory.cpp :495 : 0902114604 us: [pid:4821 tid:0x7f3c] hipMalloc: Returned hipErrorX :
    """
    level, message = int(match["level"]), match["message"]
    if returned := _RETURNED.match(message):
        _failed_call(block, returned)
    elif level > 2 or not message:
        return
    elif _NO_CODE.match(message):
        _missing_code_object(block, message)
    elif message.startswith(_TENSILE_PROBE):
        block.take_all(_PROBE_DETAIL)
    else:
        block.report("runtime", "warning" if level == 2 else "error", message)


@form(r'"?hipErrorNoBinaryForGpu: (?:Unable to|Coul?dn\'t) find.*', "hipError")
def no_binary(match: Match, block: Block) -> None:
    """Read the abort for a program with no code for the GPU.

    "hipErrorNoBinaryForGpu: Unable to find code object for all current devices!"
    """
    _missing_code_object(block, match[0])
