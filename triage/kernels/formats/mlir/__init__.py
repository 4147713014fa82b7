"""MLIR text, in custom and generic form: IREE, Triton, the gpu dialect and plain functions."""

import re

from triage.containers.member import Member
from triage.kernels.reader import Context, Format
from triage.model.kernel import Snapshot

SUFFIXES = (".mlir", ".ttir", ".ttgir")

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
    line = FIRST_LINE.search(member.head)
    return bool(
        line and (START.match(line[1]) or (member.origin.endswith(SUFFIXES) and ALIAS.match(line[1])))
    )


def read(member: Member, context: Context) -> Snapshot:
    from triage.kernels.formats.mlir.reader import read_text

    return read_text(member, context)


FORMAT = Format("MLIR", recognises, read, SUFFIXES)
