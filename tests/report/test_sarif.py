import json
import re

from tests.report.documents import HOSTILE, comparison, finding, regressed, rendered, row, with_text
from triage.model.document import Gap
from triage.model.finding import Findings


def run_of(document):
    log = json.loads(rendered(document, "sarif"))
    assert log["version"] == "2.1.0"
    (run,) = log["runs"]
    return run


def fingerprints(document):
    return [result["partialFingerprints"]["gpuTriage/v1"] for result in run_of(document)["results"]]


def test_results_have_rules_levels_states_and_places():
    findings = [finding(status, status=status) for status in ("new", "existing", "fixed")]
    results = run_of(comparison([regressed(), row(status="added")], findings=findings))["results"]
    assert [(each["ruleId"], each["level"], each["baselineState"]) for each in results] == [
        ("kernel/regressed", "warning", "updated"),
        ("kernel/added", "note", "new"),
        *[("nodiscard/-Wunused-result", "warning", state) for state in ("new", "unchanged", "absent")],
    ]
    places = [each["locations"][0]["physicalLocation"] for each in (results[0], results[2])]
    assert [(each["artifactLocation"]["uri"], each["region"]["startLine"]) for each in places] == [
        ("scale.hip", 12),
        ("src/run.hip", 7),
    ]


def test_fingerprints_survive_moves_and_tell_copies_apart():
    before = comparison([regressed(), regressed()], findings=[finding(fingerprint="")] * 2)
    after = comparison(
        [row("other"), row("stencil(float*)", origin="b.so")], findings=[finding(line=90, fingerprint="")]
    )
    assert len(set(fingerprints(before))) == 4
    assert set(fingerprints(after)[1:]) < set(fingerprints(before))


def test_a_gap_fails_the_run():
    (invocation,) = run_of(comparison(gaps=[Gap("the build failed", "kernels")]))["invocations"]
    assert not invocation["executionSuccessful"]
    assert invocation["toolExecutionNotifications"] == [
        {"level": "error", "message": {"text": "the build failed"}}
    ]


def test_paths_become_uris():
    paths = ["a b/é.hip", "/usr/a.h", "C:\\src\\a.cpp"]
    results = run_of(Findings(findings=[finding(file=path, line=0) for path in paths]))["results"]
    places = [each["locations"][0]["physicalLocation"] for each in results]
    uris = ["a%20b/%C3%A9.hip", "file:///usr/a.h", "file:///C:/src/a.cpp"]
    assert [each["artifactLocation"]["uri"] for each in places] == uris
    assert not any("region" in each for each in places)


def test_every_kind_of_document_gives_well_formed_results():
    for document in with_text(HOSTILE):
        run = run_of(document)
        assert {rule["id"] for rule in run["tool"]["driver"]["rules"]} == {
            each["ruleId"] for each in run["results"]
        }
        assert run["results"]
        for result in run["results"]:
            assert not re.search(r"\]\(|(?<!\{)\{\d", result["message"]["text"])
            assert re.fullmatch(
                r"[\w%./~-]+", result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]
            )
