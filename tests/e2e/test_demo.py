"""`triage demo`, from a wheel and outside the checkout."""

import json
import os
import re
import sys
import zipfile
from pathlib import Path

import click

from tests.support.command import run, triage

CHECKOUT = Path(__file__).parents[2]


def test_the_demo_from_a_wheel(tmp_path):
    run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path, cwd=CHECKOUT)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "installed")
    # -S leaves out the editable install, which points at the checkout.
    path = os.pathsep.join([str(tmp_path / "installed"), str(Path(click.__file__).parents[1])])
    command = (sys.executable, "-S", "-m", "triage", "demo", tmp_path / "demo")
    output = run(*command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": path})

    assert run("git", "rev-list", "--count", "HEAD", cwd=tmp_path / "demo") == "12\n"
    html = Path(re.search(r"Report: +(.*report\.html)", output)[1])
    assert html.exists()
    report = json.loads(html.with_suffix(".json").read_text())
    worst = report["kernels"][0]
    assert worst["name"].startswith("gemm(")
    assert worst["old"]["vgpr_spills"] == 0 < worst["new"]["vgpr_spills"]
    assert [(f["category"], f["status"], f["callee"]) for f in report["findings"]] == [
        ("nodiscard", "new", "hipMemsetAsync")
    ]
    assert report["gaps"] == []

    _, page, answer = map(Path, re.findall(r"Report: +(.*report\.html)", output))
    bisection = json.loads(page.with_suffix(".json").read_text())
    assert bisection["subject"] == "Allow larger blocks for the reduction"
    assert "report.html" in zipfile.ZipFile(page.with_name("bug.zip")).namelist()

    (gemm,) = json.loads(answer.with_suffix(".json").read_text())["kernels"]
    assert [(hunk["file"], hunk["line"]) for hunk in gemm["hunks"]] == [("include/launch.h", 5)]
    assert (gemm["lines"][0]["file"], gemm["lines"][0]["line"]) == ("src/gemm.hip", 15)
    assert "+constexpr int kMaxBlockSize = 1024;" in output.rpartition("$ triage why")[2]


def test_the_demo_overwrites_nothing(tmp_path):
    (tmp_path / "mine").touch()
    done = triage("demo", tmp_path)
    assert (done.returncode, os.listdir(tmp_path)) == (2, ["mine"])
    assert "not empty" in done.stderr


def test_the_demo_names_a_missing_compiler(tmp_path):
    done = triage("demo", env={"TRIAGE_TOOL_PATH": str(tmp_path)})
    assert done.returncode == 2
    assert "neither hipcc nor amdclang++" in done.stderr
