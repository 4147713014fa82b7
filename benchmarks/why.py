"""`why` for a change of five hunks, of which two are needed together. It runs once."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.hip_history import HIP, git
from benchmarks.measure import TRIAGE, Result, cost_of, program

MOST_COMPILES = 29
# Each value stands far enough from the next to be in a hunk of its own.
SOURCE = ("\n" * 8).join(
    [
        "#include <hip/hip_runtime.h>\nconstexpr int TILE = {tile};",
        "constexpr int START = {start};",
        "constexpr float SCALE = {scale};",
        "__global__ void pick(float* p, int n) {{\n  float local[TILE];\n"
        "  for (int i = 0; i < TILE; ++i) local[i] = SCALE * p[START + i * n + threadIdx.x];",
        "  p[threadIdx.x] = local[{index}];\n}}",
        "__global__ void fill(int* p) {{ *p = {value}; }}\n",
    ]
)
BEFORE = {"tile": 4, "start": 0, "scale": "2.0f", "index": 1, "value": 1}
AFTER = {"tile": 96, "start": 2, "scale": "3.0f", "index": "n", "value": 2}


def run(scratch: Path) -> Iterator[Result]:
    """Measure the whole answer, and count the compiles of the source."""
    project, report = scratch / "project", scratch / "report.json"
    project.mkdir()
    git(project, "init", "--quiet")
    for values in (BEFORE, AFTER):
        (project / "k.hip").write_text(SOURCE.format_map(values))
        git(project, "add", "k.hip")
        git(project, "commit", "--quiet", "--message", "Change")
    question = ["--when", "scratch > 0", "--build", "hipcc -c k.hip", "--format", "json"]
    environment = HIP | {"TRIAGE_CACHE": str(scratch / "cache")}
    cost = cost_of([TRIAGE, "why", "HEAD~1", "HEAD", *question], 0, report, project, environment)
    answer = json.loads(report.read_bytes())
    (kernel,), compiles = answer["kernels"], answer["device_compiles"]
    assert (kernel["hunks_searched"], len(kernel["hunks"]), kernel["not_tried"]) == (5, 2, [])
    if compiles > MOST_COMPILES:
        sys.exit(f"why took {compiles} device compiles, and the target is at most {MOST_COMPILES}")
    peer = cost_of([program("hipcc"), "--cuda-device-only", "-c", "k.hip"], cwd=project, env=HIP)
    yield Result(f"`why`, 5 hunks: {compiles} device compiles", cost, "one device compile", peer, None)
