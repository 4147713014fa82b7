"""Documents for the renderers' tests."""

import io

from triage.model.bisection import Bisection, Change, Step, Submodule
from triage.model.comparison import (
    Comparison,
    Inventory,
    InventoryRow,
    KernelRow,
    OutsideDiff,
    StageDiff,
    Summary,
    Total,
)
from triage.model.document import Gap, Side
from triage.model.finding import Call, DroppedResults, Finding, Findings
from triage.model.kernel import Resources
from triage.report.formats import render

LEAN = Resources(vgpr=64, sgpr=20, lds=0, scratch=0, vgpr_spills=0, occupancy=8, code_bytes=400)
HEAVY = Resources(
    vgpr=128, sgpr=20, lds=0, scratch=48, vgpr_spills=12, occupancy=4, code_bytes=520, occupancy_limit="vgpr"
)
DIFF = """\
--- old
+++ new
@@ -4,3 +4,4 @@ body
 s_waitcnt vmcnt(0)
-v_add_f32 v1, v2, v3
+v_sub_f32 v1, v2, v3
+scratch_store_dword off, v1, s0
 s_endpgm
"""
HOSTILE = (
    "</script><img src=x onerror=alert(1)> </details> `a` | b \\| @octocat #12 [c](https://example.org) "
    "~~d~~ $(e) {0} \x1b]0;title\x07\x1b[2J\x9b\u202e\r\n```\n# heading\n````x\n<!--"
)


def rendered(document, format="text", show_all=False):
    stream = io.StringIO()
    render(document, format, stream, show_all)
    return stream.getvalue()


def row(name="scale(float*)", **fields):
    stage = StageDiff(name="isa", differs=True, diff=DIFF, new_locations={5: "scale.hip:12"})
    defaults = {
        "symbol": name,
        "target": "gfx90a",
        "origin": "lib.so",
        "status": "changed",
        "old": LEAN,
        "new": LEAN,
        "stages": [stage],
    }
    return KernelRow(name=name, **{**defaults, **fields})


def regressed(name="stencil(float*)", **fields):
    worse = ["occupancy", "vgpr_spills", "scratch", "vgpr"]
    return row(name, new=HEAVY, regressions=worse, mix={"scratch": (0, 24), "waits": (3, 3)}, **fields)


def finding(message="ignoring return value", **fields):
    defaults = {
        "category": "nodiscard",
        "severity": "warning",
        "file": "src/run.hip",
        "line": 7,
        "flag": "-Wunused-result",
        "excerpt": f"src/run.hip:7:3: warning: {message}\n  hipFree(p);",
        "fingerprint": f"f-{message}",
    }
    return Finding(message=message, **{**defaults, **fields})


def comparison(rows=(), unchanged=0, gaps=(), **fields):
    summary = Summary(unchanged=unchanged, regressed=sum(bool(each.regressions) for each in rows))
    for each in rows:
        setattr(summary, each.status, getattr(summary, each.status) + 1)
    sides = {
        name: Side(label=label, commit=digit * 40, subject=subject, compiler="clang 15", targets=["gfx90a"])
        for name, label, digit, subject in [
            ("old", "main", "a", "Add a stencil"),
            ("new", "fix", "b", "Tidy"),
        ]
    }
    document = Comparison(summary=summary, kernels=list(rows), **{**sides, **fields})
    document.add_gaps(list(gaps))
    return document


def with_text(text):
    """A document of each kind, with this text wherever text from outside can be."""
    side = Side(
        label=text,
        commit="c" * 40,
        subject=text,
        compiler=text,
        targets=[text],
        environment={text: text},
        build_commands=[text],
        log=text,
    )
    diff = f"--- old\n+++ new\n@@ -1 +1 @@ {text}\n-{text}\n+{text} 2\n"
    stages = [
        StageDiff(name=text, differs=False),
        StageDiff(name="isa", differs=True, diff=diff, new_locations={1: text}),
    ]
    texts = {
        "target": text,
        "origin": text,
        "scope": text,
        "variant": {text: text},
        "causes": [text],
        "stages": stages,
    }
    rows = [regressed(text, old_name=text + "0", **texts), row(text + "1", status="added", old=None, **texts)]
    problem = finding(
        text,
        file=text,
        flag=text,
        status="new",
        callee=text,
        targets=[text],
        ranks=[text],
        hint=text,
        log=text,
    )
    crash = finding(text + "!", category="crash", severity="error", file=None, stack=[text], status="new")
    dropped = [DroppedResults(dropped_type=text, callee=text, files={text: 2})]
    shared = {"gaps": [Gap(text, "detail")], "command": ["triage", "diff", text]}
    compared = comparison(
        rows,
        old=side,
        new=side,
        findings=[problem, crash],
        nodiscard=dropped,
        outside_kernels=[OutsideDiff(name=text, diff=diff)],
        **shared,
    )
    call = Call(library=text, function=text, arguments={text: text}, count=2, status="new")
    return [
        compared,
        Findings(findings=[problem, crash], logs=[text], calls=[call], nodiscard=dropped, **shared),
        Inventory(
            paths=[text],
            kernels=[InventoryRow(text, text, text, text, LEAN, {text: text})],
            totals={"library": [Total(text, 1, 400)]},
            **shared,
        ),
        Inventory(kernels=[InventoryRow(text, text, text, text, LEAN, code=text)]),
        Bisection(
            good=text,
            bad=text,
            question=text,
            culprit="c" * 40,
            subject=text,
            comparison=compared,
            steps=[Step(commit="c" * 40, verdict="bad", cached=True, subject=text, reason=text, path=text)],
            submodule=Submodule(path=text, culprit="d" * 40, subject=text),
            reproduce=["triage", text],
            **shared,
        ),
        Bisection(candidates=["c" * 40], subjects={"c" * 40: text}),
        Bisection(changes=[Change(commit="c" * 40, kernels=[text], subject=text, candidates=["d" * 40])]),
    ]
