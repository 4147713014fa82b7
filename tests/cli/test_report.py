import json
import zipfile

import pytest

from tests.report.documents import comparison, regressed, rendered, with_text
from tests.support.command import triage, triage_json
from triage.report.formats import FILES
from triage.report.load import load
from triage.report.save import save

DOCUMENT = comparison([regressed("größe")], 2)
TEXT = rendered(DOCUMENT, "json")


@pytest.mark.parametrize("document", with_text("é"))
def test_a_saved_report_holds_all_that_a_renderer_needs(tmp_path, document):
    save(document, tmp_path)
    for format, name in FILES.items():
        assert rendered(load(tmp_path), format) == (tmp_path / name).read_text(encoding="utf-8")


def test_a_folder_a_zip_and_standard_input_are_reports(tmp_path):
    save(DOCUMENT, tmp_path / "out é")
    with zipfile.ZipFile(tmp_path / "bug.zip", "w") as archive:
        archive.writestr("bug/files/report.json", "not this one")
        archive.writestr("bug/report.json", TEXT)
    for source in (tmp_path / "out é", tmp_path / "bug.zip", "-"):
        assert triage_json("report", source, input=TEXT) == (0, json.loads(TEXT))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_report_as_windows_saves_it(tmp_path, encoding):
    (tmp_path / "r.json").write_text(TEXT, encoding=encoding, newline="\r\n")
    assert load(tmp_path / "r.json") == DOCUMENT


def test_fields_of_a_later_version_are_passed_over(tmp_path):
    (tmp_path / "r.json").write_text(json.dumps({**json.loads(TEXT), "novelty": 1}))
    assert load(tmp_path / "r.json") == DOCUMENT


def test_all_lists_everything():
    text = rendered(comparison([regressed(f"k{n}") for n in range(30)]), "json")
    assert "k29" in triage("report", "-", "--all", input=text).stdout


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "cannot read"),
        ('{"schema": 2, "kind": "hologram"}', "has schema 2, newer than this version's 1; upgrade"),
        (TEXT[:200], "is not a whole triage report"),
        ('{"schema": 1, "kind": "comparison"}', "is not a whole triage report"),
        ("[" * 100_000, "is not a whole triage report"),
        ("PK\3\4 cut", "damaged or unsupported zip"),
    ],
    ids=["missing", "newer", "cut", "hollow", "nested", "zip"],
)
def test_bad_input_is_named(tmp_path, content, message):
    if content:
        (tmp_path / "r.json").write_text(content)
    done = triage("report", tmp_path / "r.json")
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr
