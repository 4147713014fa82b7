"""Every format shows the likely cause first, marked, with its consequences beneath."""

import io
import json

import pytest

from tests.findings.cases import scanned
from triage.report import html, markdown, sarif
from triage.report.terminal.findings import show_findings
from triage.report.terminal.screen import Screen

LOG = """\
a.cpp:1:1: warning: unused variable
Traceback (most recent call last):
  File "setup.py", line 3, in build
RuntimeError: Error building extension 'ext'
m.mlir:4:3: error: no such <tile>
// -----// IR Dump After TilePass Failed (tile) //----- //
"""


def text(document):
    show_findings(Screen(stream := io.StringIO(), show_all=False), document)
    return stream.getvalue()


@pytest.mark.parametrize("render", [text, markdown.render, html.render, sarif.render])
def test_the_cause_leads(render):
    page = render(scanned(LOG)).lower().rpartition('id="findings"')[2]
    places = [
        page.index(part) for part in ("likely cause", "no such", "tilepass", "error building", "unused")
    ]
    assert places == sorted(places)
    assert "led to" in page


def test_sarif_links_the_results():
    cause, consequence, _ = json.loads(sarif.render(scanned(LOG)))["runs"][0]["results"]
    assert consequence["properties"]["causedBy"] == cause["partialFingerprints"]["gpuTriage/v1"]
    assert cause["relatedLocations"][0]["physicalLocation"] == consequence["locations"][0]["physicalLocation"]
