"""Reads the messages of RCCL and NCCL. Both print "NCCL"."""

from triage.findings.parsing.form import Block, Match, form
from triage.text.regex import regex

# gpu-a07:2210:2210 [0]
_WRITER = regex(r"([\w.-]{1,100}):\d+:\d+ \[(\d+)\]")
# Cuda failure 'out of memory'    Error while creating shared memory segment
_FAILURE = regex(r"(?i)fail|\berror\b")
# AllReduce: opCount 3 sendbuff 0x7f recvbuff 0x7f count 1024 datatype 7 op 0 root 0 comm 0x5 [nranks=8]
_COLLECTIVE = regex(
    r"(?P<function>\w+): opCount .*? count (?P<count>\d+) datatype (?P<datatype>\d+) op (?P<op>\d+)"
    r" root (?P<root>-?\d+) comm \S+ \[nranks=(?P<nranks>\d+)\]"
)
# AllReduce: 4096 Bytes -> Algo RING proto LL channel{Lo..Hi}={0..3}
_ALGORITHM = regex(
    r"(?:(?P<collective>\w+): )?(?P<bytes>\d+) Bytes -> Algo (?P<algo>\w+) proto (?P<proto>\w+)"
)


# An INFO line is matched so that no other form takes its harmless "Failed" or "error" for a problem.
@form(
    r"[NR]CCL (?P<level>WARN|ERROR|INFO) (?P<message>.+)", "CCL WARN", "opCount", "-> Algo", having=("CCL ",)
)
def logged(match: Match, block: Block) -> None:
    """Read a line of the library's log, which is a warning or a traced collective.

    gpu-a07:2210:2210 [0] /src/init.cc:136 NCCL WARN Missing "iommu=pt" from kernel command line
    """
    message = match["message"]
    if match["level"] != "INFO":
        # WARN covers advice and failure alike, and the log does not say which.
        finding = block.finding("library", "warning" if match["level"] == "WARN" else "error", message)
        if writer := _WRITER.search(match.string, 0, match.start()):
            block.starts_at(writer.start())
            finding.ranks = finding.ranks or [f"{writer[1]}:{writer[2]}"]
        block.add(finding, is_failure=bool(_FAILURE.search(message)))
    elif call := _COLLECTIVE.match(message) or _ALGORITHM.match(message):
        arguments = {name: value for name, value in call.groupdict().items() if value}
        block.add_call("RCCL/NCCL", arguments.pop("function", "chosen algorithm"), arguments)
