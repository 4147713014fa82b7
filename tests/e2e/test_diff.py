"""`triage diff` and `triage kernels` as a user runs them."""

import json
import subprocess
import sys

import pytest

from tests.support.command import triage, triage_json
from tests.support.gpu_code import SCALE, SHIFT, compile_hip


@pytest.fixture(scope="module")
def sides(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sides")
    sources = {"old": SCALE + SHIFT, "new": SCALE.replace("1.75", "3.25") + SHIFT}
    return [
        compile_hip(folder / f"{name}.o", text, targets=("gfx90a", "gfx1100"))
        for name, text in sources.items()
    ]


def test_the_document_and_the_saved_folder(sides, tmp_path):
    status, report = triage_json("diff", *sides, "-o", tmp_path / "out")
    assert (status, report["schema"], report["kind"], report["complete"]) == (1, 1, "comparison", True)
    assert (report["summary"]["changed"], report["summary"]["unchanged"]) == (2, 2)
    assert json.loads((tmp_path / "out/report.json").read_text()) == report
    for row in report["kernels"]:
        assert (tmp_path / "out" / row["files"] / "isa.diff").read_text() == row["stages"][0]["diff"]


@pytest.mark.parametrize(
    ("options", "status", "rows"),
    [
        (["--all"], 1, 4),
        (["--target", "gfx90a"], 1, 1),
        (["--kernel", "shift"], 0, 0),
        (["--fail-on", "regression"], 0, 2),
        (["--kernel", "nothing"], 2, 0),
        (["--kernel", "nothing", "--allow-gap", "no kernel matches"], 2, 0),
    ],
)
def test_options(sides, options, status, rows):
    found, report = triage_json("diff", *sides, *options)
    assert (found, len(report["kernels"])) == (status, rows)


@pytest.mark.parametrize(("size", "cause"), [(None, "No such file"), (0, "empty"), (5000, "truncated")])
def test_a_bad_side_names_its_cause(sides, size, cause, tmp_path):
    bad = tmp_path / "bad.o"
    if size is not None:
        bad.write_bytes(sides[0].read_bytes()[:size])
    done = triage("diff", bad, bad)
    assert done.returncode == 2
    assert cause in " ".join(done.stdout.split()) and "no changes" not in done.stdout.lower()


def test_show_and_totals(sides):
    _, inventory = triage_json(
        "kernels", *sides, "--kernel", "scale", "--show", "isa", "--total", "target", "--total", "library"
    )
    assert all("v_mul_f32" in kernel["code"] for kernel in inventory["kernels"])
    assert {total["name"]: total["kernels"] for total in inventory["totals"]["library"]} == {
        "old.o": 2,
        "new.o": 2,
    }
    size = sum(kernel["resources"]["code_bytes"] for kernel in inventory["kernels"])
    assert sum(total["code_bytes"] for total in inventory["totals"]["target"]) == size
    assert triage("kernels", sides[0], "--show", "ttir").returncode == 2


def test_a_closed_pipe_keeps_the_status(sides):
    command = [sys.executable, "-m", "triage", "diff", sides[0], sides[0]]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_of_a_very_large_change_only_the_worst_get_diffs_and_the_rest_on_demand(tmp_path):
    def library(name, factor, more):
        kernels = (f"__global__ void k{n}(float* p) {{ p[{n}] *= {factor}f; }}\n" for n in range(510))
        worst = f"__global__ void worst(int* p) {{ __shared__ int s[{more}]; s[*p] = 1; *p = s[p[1]]; }}"
        return compile_hip(tmp_path / name, "".join(kernels) + worst)

    old, new = library("old.o", 1.75, 64), library("new.o", 3.25, 8192)
    status, report = triage_json("diff", old, new)
    assert (status, report["complete"], report["summary"]["changed"]) == (1, True, 511)
    assert report["kernels"][0]["name"] == "worst(int*)"
    assert [bool(row["stages"][0]["diff"]) for row in report["kernels"]] == [True] * 20 + [False] * 491
    assert "only the worst 20 of 511 kernels have diffs" in report["gaps"][0]["message"]
    (row,) = triage_json("diff", old, new, "--kernel", r"^k99\(")[1]["kernels"]
    assert "0x40500000" in row["stages"][0]["diff"]  # 3.25
