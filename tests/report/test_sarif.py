import gzip
import json
import random
import re

import pytest

from tests.report.documents import HOSTILE, comparison, finding, regressed, rendered, row, with_text
from triage.model.bisection import Bisection, Submodule
from triage.model.comparison import StageDiff
from triage.model.document import Gap
from triage.model.effect import Signal, SourceLine
from triage.model.finding import Findings
from triage.model.source_change import FileEdit
from triage.report import sarif


def run_of(document):
    log = json.loads(rendered(document, "sarif"))
    assert log["version"] == "2.1.0"
    (run,) = log["runs"]
    return run


def fingerprints(document):
    return [each["partialFingerprints"]["primaryLocationLineHash"] for each in run_of(document)["results"]]


def place_of(location):
    place = location["physicalLocation"]
    return f"{place['artifactLocation']['uri']}:{place['region']['startLine']}"


def test_only_what_should_be_an_open_alert_is_a_result():
    findings = [finding(status, status=status) for status in ("new", "existing", "fixed")]
    rows = [regressed(), row(status="added"), row("same", status="unchanged")]
    results = run_of(comparison(rows, findings=findings))["results"]
    assert [(each["ruleId"], each["level"], each["baselineState"]) for each in results] == [
        ("kernel/regressed", "warning", "updated"),
        ("kernel/added", "note", "new"),
        *[("nodiscard/-Wunused-result", "warning", state) for state in ("new", "unchanged")],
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
    assert all(each["region"] == {"startLine": 1} for each in places)


def test_every_kind_of_document_gives_well_formed_results():
    for document in with_text(HOSTILE):
        run = run_of(document)
        assert {rule["id"] for rule in run["tool"]["driver"]["rules"]} == {
            each["ruleId"] for each in run["results"]
        }
        assert run["results"]
        for rule in run["tool"]["driver"]["rules"]:
            assert all(
                0 < len(rule[each]["text"]) <= 1024
                for each in ("shortDescription", "fullDescription", "help")
            )
        for result in run["results"]:
            assert not re.search(r"\]\((?!\d\)(?:\n|$))|(?<!\{)\{\d", result["message"]["text"])
            assert re.fullmatch(
                r"[\w%./~-]+", result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]
            )


EDITS = [
    FileEdit(path="include/gone.h", status="removed"),
    FileEdit(path="include/[v2].h", status="changed", line=4),
    FileEdit(path="CMakeLists.txt", status="changed", line=9, is_build_script=True),
]
EDITED = {"edited_files": ["include/gone.h", "include/[v2].h"]}
DEFINED = {"definition": SourceLine("src/gemm.hip", 20)}


def signal_at(*files):
    lines = [SourceLine(file, 33) for file in files]
    return {
        "signals": [Signal(kind="f64", effect="worse", measure="f64", old=0, new=4, message="", lines=lines)]
    }


def diff_at(*places):
    return {"stages": [StageDiff(name="isa", differs=True, new_locations=dict(enumerate(places)))]}


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        (signal_at("/usr/include/hip/math.h", "src/tile.h") | DEFINED, "src/tile.h:33"),
        (signal_at("/elsewhere/tile.h", "$WORKSPACE/made.h") | DEFINED | EDITED, "src/gemm.hip:20"),
        (diff_at("/opt/rocm/hip.h:1", "$SOURCE/src/../src/a.hip:8") | EDITED, "src/a.hip:8"),
        (diff_at("/usr/include/hip.h:1", "/checkout/a.hip:8"), "file:///checkout/a.hip:8"),
        (EDITED, "include/%5Bv2%5D.h:4"),
        ({"added_flags": ["-ffast-math"]}, "CMakeLists.txt:9"),
        ({}, "lib.so:1"),
    ],
)
def test_a_kernel_is_placed_in_the_repository_if_it_can_be(fields, expected):
    (result,) = run_of(comparison([regressed(**{"stages": [], **fields})], source_changes=EDITS))["results"]
    assert place_of(result["locations"][0]) == expected


def test_the_message_links_to_the_edits():
    (result,) = run_of(comparison([regressed(**DEFINED, **EDITED)], source_changes=EDITS))["results"]
    assert result["message"]["text"].endswith("\n[Edited: include/\\[v2\\].h](0)")
    assert [(each["id"], place_of(each)) for each in result["relatedLocations"]] == [
        (0, "include/%5Bv2%5D.h:4")
    ]


def test_instances_on_one_line_are_separate_alerts_that_survive_an_edit():
    def alerts(line):
        defined = SourceLine("a.hip", line)
        return fingerprints(comparison([regressed(f"scan<{n}>", definition=defined) for n in (1, 2)]))

    assert alerts(5) == alerts(50) and len(set(alerts(5))) == 2


def test_a_culprit_is_placed_on_its_patch():
    def place(**fields):
        return place_of(
            run_of(Bisection(culprit="c" * 40, patch=EDITS, **fields))["results"][0]["locations"][0]
        )

    assert place() == "include/%5Bv2%5D.h:4"
    assert place(submodule=Submodule(path="third_party/ck", culprit="d" * 40)) == "third_party/ck:1"


def test_past_githubs_limit_the_least_important_results_go():
    old = [finding(f"old {n}", status="existing") for n in range(25_000)]
    run = run_of(comparison([row(), regressed()], findings=[*old, finding("fresh", status="new")]))
    texts = [each["message"]["text"] for each in run["results"]]
    assert len(texts) == 25_000
    assert [text[:5] for text in (*texts[:3], texts[-1])] == ["scale", "stenc", "old 0", "fresh"]
    (note,) = run["invocations"][0]["toolExecutionNotifications"]
    assert "least important 3 results" in note["message"]["text"]


def test_the_file_fits_githubs_size_limit(monkeypatch):
    monkeypatch.setattr(sarif, "LARGEST_COMPRESSED", 50_000)
    noise = random.Random(0)
    findings = [finding(noise.randbytes(1000).hex()) for _ in range(100)]
    document = Findings(findings=[*findings, finding("the error", severity="error")])
    log = rendered(document, "sarif")
    assert 25_000 < len(gzip.compress(log.encode())) < 55_000
    assert "the error" in log and "leaves out the least important" in log
