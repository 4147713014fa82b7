"""Reads the messages of cuDNN, and cuBLAS, which logs in the same blocks."""

from triage.findings.parsing.arguments import stable_arguments
from triage.findings.parsing.form import Block, Match, form
from triage.text.regex import regex

_BODY = {letter: regex(rf" *{letter.lower()}!(?P<text>.*)") for letter in "IWE"}
# "    dimA: type=int; val=[2,2];"   "    xDesc: type=cudnnTensorDescriptor_t:"
_ARGUMENT = regex(
    r"(?P<indent> *)(?P<name>[\w.\[\]]+): (?:type|location)=[^;]*?(?::$|; (?:val|addr)=(?P<value>.*))"
)
# Error: CUDNN_STATUS_BAD_PARAM; Reason: (n <= 0)
_CAUSE = regex(r" *(?:Error|Warning): (?P<cause>.+)")
_STATUS = regex(r"CU[A-Z]+_STATUS_\w+")
_NEXT_CALL = regex(r"\) function ")
# i! Process=4821; Thread=4821; GPU=0
_LAST_LINE = regex(r"^ *[iwe]! *Process=")


def _arguments(body: list[str]) -> dict[str, str]:
    scopes: list[tuple[int, str]] = []
    arguments = []
    for found in filter(None, map(_ARGUMENT.match, body)):
        scopes = [scope for scope in scopes if scope[0] < len(found["indent"])]
        if found["name"] == "handle":
            continue
        if found["value"] is None:
            scopes.append((len(found["indent"]), found["name"]))
        else:
            path = [*(name for _, name in scopes), found["name"]]
            arguments.append((".".join(path), found["value"].rstrip(";")))
    return stable_arguments(arguments)


@form(
    r"(?P<level>[IWE])! (?P<library>CuDNN|cuDNN|cuBLAS) \([^()]{1,40}\) function (?:\S+ )*?"
    r"(?P<function>\w+)\(",
    ") function ",
)
def called(match: Match, block: Block) -> None:
    """Read the block that the library logs for a call, a warning or an error.

    E! CuDNN (v92900 40) function cudnnSetTensor4dDescriptor() called:
    """
    level, function = match["level"], match["function"]
    library = "cuBLAS" if match["library"] == "cuBLAS" else "cuDNN"
    body = [found["text"] for found in block.take_all(_BODY[level], 3, until=_NEXT_CALL, last=_LAST_LINE)]
    if level == "I":
        block.add_call(library, function, _arguments(body))
        return
    # The first of a traceback's messages is the innermost.
    causes = [found["cause"] for found in map(_CAUSE.match, body) if found] or _STATUS.findall(" ".join(body))
    block.producer = library.lower()
    block.report("library", "warning" if level == "W" else "error", ": ".join([function, *causes[:1]]))
