"""Finds the optimisation remarks about a kernel that only one side has."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import yaml

from triage.jobs.builds.revision import BuiltRevision
from triage.jobs.why.case import Case
from triage.jobs.why.recompiling import SourceCompiler
from triage.model.explanation import Remark
from triage.text.decoding import decode
from triage_bisect.api.builds import Variation

# The passes whose remarks tell something, the most telling first, and the kinds of remark that do. The others
# are thousands of lines on each call that was inlined and each load that was or was not moved.
TELLING = {
    "loop-vectorize": ("Passed", "Missed"),
    "loop-unroll": ("Passed", "Missed"),
    "transform-warning": ("Failure",),
    "atomic-expand": ("Passed",),
    "si-lower": ("Passed",),
    "inline": ("Missed",),
    "amdgpu-promote-alloca": ("Passed", "Missed"),
    "loop-distribute": ("Passed",),
    "simple-loop-unswitch": ("Passed",),
    "slp-vectorizer": ("Passed",),
}
WITH_LINES = Variation(remarks=f"^({'|'.join(TELLING)})$")
# "--- !Passed", the fields, and "..."
RECORD = re.compile(r"^--- !(\w+)\n(.*?)^\.\.\.$", re.MULTILINE | re.DOTALL)
# "Function:        _Z4gemmPf"
FUNCTION = re.compile(r"^Function: +'?([^'\n]*)", re.MULTILINE)
# " with cost -4 and with tree size 3", " (cost=310, threshold=225)": these differ after any edit
COST = re.compile(r" with cost -?\d+.*| \(cost=[^)]*\).*")
REMARKS_KEPT = 30


class _SideRemark(NamedTuple):
    pass_name: str
    file: str | None
    line: int | None
    message: str


def find_remarks(case: Case, functions: list[set[str]]) -> None:
    """Put the remarks that differ into the answer. `functions` has each side's kernel and its callees."""
    builds = case.sides.old.built, case.sides.new.built
    old, new = (
        dict.fromkeys(_remarks(*side)) for side in zip(case.compilers, builds, functions, strict=True)
    )
    old = dict.fromkeys(_on_new_side(case, remark) for remark in old)
    remarks = [
        *(Remark(**remark._asdict(), status="new") for remark in new if remark not in old),
        *(Remark(**remark._asdict(), status="gone") for remark in old if remark not in new),
    ]
    remarks.sort(
        key=lambda remark: (list(TELLING).index(remark.pass_name), remark.file or "", remark.line or 0)
    )
    case.answer.remarks = remarks[:REMARKS_KEPT]


def _on_new_side(case: Case, remark: _SideRemark) -> _SideRemark:
    if remark.file is None or remark.line is None:
        return remark
    file, line = case.patch.on_new_side(remark.file, remark.line)
    return remark._replace(file=file, line=line)


def _remarks(compiler: SourceCompiler, built: BuiltRevision, functions: set[str]) -> Iterator[_SideRemark]:
    compiler.output(WITH_LINES, "with line tables")
    for kind, text in RECORD.findall(decode(compiler.compile(WITH_LINES).remarks)):
        if not (function := FUNCTION.search(text)) or function[1] not in functions:
            continue
        record = yaml.load(text, yaml.BaseLoader)  # it reads every value as text, and makes no objects
        if kind not in TELLING.get(record["Pass"], ()):
            continue
        words = (value for part in record.get("Args", []) for key, value in part.items() if key != "DebugLoc")
        place = record.get("DebugLoc")
        yield _SideRemark(
            record["Pass"],
            place and _project_path(place["File"], compiler.device.unit.folder, built),
            (place and int(place["Line"])) or None,
            COST.sub("", "".join(words)).strip(),
        )


def _project_path(name: str, folder: str, built: BuiltRevision) -> str:
    """clang names a file from the deepest folder that holds both that file and the folder that it runs in."""
    root = built.manifest.root
    paths = [
        os.path.normpath(os.path.join(start, name)) for start in (folder, *map(str, Path(folder).parents))
    ]
    own = (path for path in paths if path.removeprefix(f"{root}/src/") in built.build.details.read)
    return next(own, paths[0]).removeprefix(f"{root}/src/").removeprefix(f"{root}/")
