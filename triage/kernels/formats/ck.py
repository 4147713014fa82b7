"""Lists of Composable Kernel instances, as ck4inductor prints them."""

import re
from collections.abc import Iterator, Mapping

from triage.containers.member import Member
from triage.kernels.canonical.brackets import QUOTED, STRING, Brackets, Unclosed
from triage.kernels.canonical.settings import SettingsStage
from triage.kernels.reader import Context, Format, Level
from triage.model.document import unreadable_gap
from triage.model.errors import Unreadable
from triage.model.kernel import Kernel, Snapshot

BRACKETS = Brackets(f"{STRING}|{QUOTED}|#.*", "\"'#")
# [CKBatchedGemmOperation(a_layout='Row', after any comments
START = re.compile(r"(?:(?>\s++|#.*))*+\[?\s*+CK\w*Op\w*\(\s*+\w++\s*+=")
# What may stand between two instances, and the start of the next.
BETWEEN = re.compile(r"(?:(?>[\s,\[\]]++|#.*))*+")
INSTANCE = re.compile(r"(CK\w++)\(")
# A string, or the white space, comments and last commas that a formatter adds.
LAYOUT = re.compile(rf"{STRING}|{QUOTED}|(?:(?>\s++|#.*))++")
COMMENT = re.compile(r"#.*")
# The fields that name an instance, in the order in which they are shown. Those in one tuple join with "x".
NAMING = (
    ("a_layout",), ("b_layout",), ("c_layout",), ("e_layout",),
    ("layout_a",), ("layout_b",), ("layout_c",),
    ("a_element_dtype",), ("b_element_dtype",), ("c_element_dtype",), ("e_element_dtype",),
    ("datatype_a",), ("datatype_b",), ("datatype_c",),
    ("conv_forward_specialization",), ("gemm_specialization",),
    ("block_size",), ("m_per_block", "n_per_block", "k_per_block"), ("tile_m", "tile_n", "tile_k"),
    ("m_per_xdl", "n_per_xdl"), ("m_per_wmma", "n_per_wmma"), ("warp_tile_m", "warp_tile_n", "warp_tile_k"),
    ("block_gemm_pipeline_scheduler",), ("block_gemm_pipeline_version",), ("pipeline",), ("scheduler",),
)  # fmt: skip


def recognises(member: Member) -> bool:
    """Return whether the member starts with a Composable Kernel instance."""
    return "CK" in member.head and bool(START.match(member.head))


def read(member: Member, context: Context) -> Snapshot:
    """Return a kernel for each instance in the list."""
    snapshot = Snapshot()
    try:
        for template, fields in _instances(member.text()):
            snapshot.kernels.append(_kernel(template, fields, member.origin))
    except Unclosed:
        snapshot.gaps.append(unreadable_gap(member.origin, "truncated: the list of instances is not closed"))
    return snapshot


def _instances(text: str) -> Iterator[tuple[str, dict[str, str]]]:
    at = lists = 0
    while between := BETWEEN.match(text, at):
        marks = COMMENT.sub("", between[0])
        lists += marks.count("[") - marks.count("]")
        head = INSTANCE.match(text, between.end())
        if not head:
            rest = text[between.end() :].strip()
            if rest and not rest.isidentifier():
                raise Unreadable(f"{rest[:40]!r} is not a Composable Kernel instance")
            if rest or lists:
                raise Unclosed
            return
        at = BRACKETS.end(text, head.end() - 1)
        yield head[1], _fields(text[head.end() : at - 1])


def _fields(arguments: str) -> dict[str, str]:
    fields = {}
    for number, argument in enumerate(BRACKETS.split(LAYOUT.sub(_plain, arguments))):
        name, _, value = argument.partition("=")
        if not name.isidentifier() or not value or name in fields:
            name, value = f"argument {number}", argument
        fields[name] = value.replace(",)", ")")
    return fields


def _plain(match: re.Match[str]) -> str:
    token = match[0]
    return f"'{token[1:-1]}'" if token[0] in "\"'" else ""


def _kernel(template: str, fields: Mapping[str, str], origin: str) -> Kernel:
    shown = (
        "x".join(fields[name].strip("'").rpartition("::")[2] for name in names if name in fields)
        for names in NAMING
    )
    name = f"{template}<{', '.join(filter(None, shown))}>"
    return Kernel(symbol=name, name=name, target=None, origin=origin, stages=(SettingsStage("ck", fields),))


FORMAT = Format("Composable Kernel instances", recognises, read, {"ck": Level.SOURCE})
