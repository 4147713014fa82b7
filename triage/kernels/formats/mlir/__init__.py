"""MLIR text, in custom and generic form: IREE, Triton, the gpu dialect and plain functions."""

import re

from triage.containers.member import Member
from triage.kernels.reader import Format, Level, reader_in

SUFFIXES = (".mlir", ".ttir", ".ttgir")
IREE_PHASES = (
    "input",
    "abi",
    "preprocessing",
    "global-optimization",
    "dispatch-creation",
    "flow",
    "stream",
    "executable-sources",
    "executable-configurations",
    "executable-targets",
    "hal",
    "vm",
)
STAGES = {
    **dict.fromkeys(("mlir", *IREE_PHASES), Level.GRAPH_IR),
    "ttir": Level.TILE_IR,
    "ttgir": Level.TILE_IR,
    "binary": Level.OPAQUE_BYTES,  # an embedded binary that no format could read
}

# The first line that is neither blank nor a comment.
FIRST_LINE = re.compile(r"^[ \t]*+(?!//)(\S.{0,300})", re.MULTILINE)
START = re.compile(
    r"""
    [#!][A-Za-z_][\w.$-]*\ =\ (?:[#!]\w+[.<]|loc\(|distinct\[|\w+<)  # #map = affine_map<(d0) -> (d0)>
    | (?:builtin\.)?module(?:\ @\S+)?(?:\ attributes)?\ *\{          # module @m attributes {
    | spirv\.module\ \w                                              # spirv.module Logical GLSL450 {
    | "[a-z_]+\.[\w.]+"\(\)\ *[(<]                                   # "builtin.module"() ({
    | [a-z_]+\.[a-z_.]+(?:\ "?[a-z_]+"?){0,4}\ @["\w$]               # func.func private @f(
    """,
    re.VERBOSE,
)
# #config = {tile = 4}: too little to go by, unless the file's name agrees
ALIAS = re.compile(r"[#!][A-Za-z_][\w.$-]* *=")


def recognises(member: Member) -> bool:
    """Return whether the member's first statement is MLIR."""
    line = FIRST_LINE.search(member.head)
    return bool(
        line and (START.match(line[1]) or (member.origin.endswith(SUFFIXES) and ALIAS.match(line[1])))
    )


FORMAT = Format("MLIR", recognises, reader_in(__name__), STAGES, SUFFIXES)
