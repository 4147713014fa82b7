"""triage log"""

import gzip
import json

import pytest

from tests.findings.cases import corpus_log
from tests.support.command import triage, triage_json

BUILD = corpus_log("02")
ANOTHER = "src/edge.hip:9:1: warning: unused variable 'n' [-Wunused-variable]\n"


def test_the_first_screen_groups_dropped_results():
    done = triage("log", BUILD)
    assert done.returncode == 1
    assert "hipError_t: 3 in 3 files" in done.stdout
    assert "include/devbuf.h:6" in done.stdout


def test_a_clean_log_exits_with_0():
    status, report = triage_json("log", corpus_log("26"))
    assert (status, report["kind"], report["complete"], report["findings"]) == (0, "findings", True, [])


def test_several_logs_a_folder_and_standard_input_are_one_list(tmp_path):
    (tmp_path / "a b.log.gz").write_bytes(gzip.compress(BUILD.read_bytes()))
    status, report = triage_json("log", BUILD, tmp_path, "-", "--fail-on", "never", input=ANOTHER)
    assert (status, [finding["count"] for finding in report["findings"]]) == (0, [12, 6, 6, 1])
    assert report["findings"][-1]["log"] == "standard input"


@pytest.mark.parametrize("kind", ["log", "report", "folder", "report in UTF-16"])
def test_only_new_findings_fail_against_a_baseline(tmp_path, kind):
    triage("log", BUILD, "-o", tmp_path / "out")
    saved = tmp_path / "out/report.json"
    if "UTF-16" in kind:
        saved.write_text(json.dumps(json.loads(saved.read_text()), sort_keys=True, indent=1), "utf-16")
    baseline = {"log": BUILD, "folder": saved.parent}.get(kind, saved)
    assert triage("log", BUILD, "--baseline", baseline).returncode == 0
    status, report = triage_json("log", "-", "--baseline", baseline, input=BUILD.read_text() + ANOTHER)
    assert (status, [finding["status"] for finding in report["findings"]]) == (1, ["new", *["existing"] * 3])


def test_what_a_saved_report_lists_as_fixed_is_new_when_it_returns():
    report = triage("log", "-", "--baseline", BUILD, "--format", "json", input=ANOTHER).stdout
    _, again = triage_json("log", BUILD, "--baseline", "-", input=report)
    assert [finding["status"] for finding in again["findings"]] == ["new", "new", "new", "fixed"]


def test_calls_are_compared_with_the_baseline():
    log = corpus_log("19")
    done = triage("log", "-", "--baseline", log, input=log.read_text().replace("N,T,512", "N,T,640"))
    assert "rocblas_sgemm  [changed]" in done.stdout.replace("sgemm [", "sgemm  [")
    assert "640" in done.stdout


def test_triage_toml_ignores_findings_under_the_repository(tmp_path):
    (tmp_path / ".git").mkdir()
    (tmp_path / "triage.toml").write_text('[[ignore]]\npath = "include/**"\nreason = "vendored"\n')
    log = BUILD.read_text().replace("include/", f"{tmp_path}/include/").replace("src/", f"{tmp_path}/src/")
    _, report = triage_json("log", "-", input=log, cwd=tmp_path)
    assert (report["ignored"], [f["file"] for f in report["findings"]]) == (
        1,
        ["src/blur.hip", "src/edge.hip"],
    )


@pytest.mark.parametrize(
    "data", [gzip.compress(b"all is well\n" * 99)[:-9], b"\x7fELF\2\1\1"], ids=["cut", "binary"]
)
def test_a_log_that_cannot_be_read_is_never_a_pass(tmp_path, data):
    (bad := tmp_path / "bad.log").write_bytes(data)
    status, report = triage_json("log", bad)
    assert (status, report["complete"]) == (2, False)
    assert triage("log", corpus_log("26"), "--baseline", bad).returncode == 2


@pytest.mark.parametrize(
    ("arguments", "text", "cause"),
    [
        (["nowhere.log"], "", "nowhere.log: No such file"),
        (["-", "--baseline", "-"], "", "only once"),
        (["-"], '{"kind": "findings", "schema": 1}', "saved report"),
        ([BUILD, "--baseline", "-"], '{"kind": "findings", "sche', "not a whole triage report"),
        (
            [BUILD, "--baseline", "-"],
            '{"kind": "inventory", "schema": 1, "complete": true, "gaps": [], "kernels": []}',
            "has no findings",
        ),
    ],
)
def test_bad_usage_names_its_cause(arguments, text, cause):
    done = triage("log", *arguments, input=text)
    assert (done.returncode, cause in done.stderr) == (2, True), done.stderr


def test_escape_sequences_never_reach_the_terminal():
    done = triage("log", "-", input="a.c:1:1: warning: \x1b]52;c;ZWNobw==\x07x\x1b[2J\x9b2J\n")
    assert "a.c:1" in done.stdout
    assert done.stdout.replace("\n", "").isprintable()
