"""What users stored with a release must open whole in every later one. Never regenerate these files."""

import json
import tomllib
import zipfile
from pathlib import Path

import msgspec
import pytest

from tests.support.command import triage
from triage.jobs.project.config import load_config
from triage.report.load import load

DATA = Path(__file__).parent / "data"


def holds(now, stored):
    """Later releases may add fields."""
    if isinstance(stored, dict):
        return all(key in now and holds(now[key], value) for key, value in stored.items())
    if isinstance(stored, list):
        return len(now) == len(stored) and all(map(holds, now, stored))
    return now == stored


def plain(value):
    return json.loads(msgspec.json.encode(value))


@pytest.mark.parametrize("path", sorted(DATA.glob("*/*.json")), ids=lambda path: path.stem)
def test_a_report_keeps_every_field_and_renders(path):
    assert holds(plain(load(path)), json.loads(path.read_text()))
    for format in ("text", "markdown", "html", "sarif"):
        done = triage("report", path, "--format", format)
        assert (done.returncode, bool(done.stdout)) == (0, True), done.stderr


@pytest.mark.parametrize("path", sorted(DATA.glob("*/*.zip")), ids=lambda path: path.stem)
def test_an_attachment_keeps_its_report(path):
    with zipfile.ZipFile(path) as archive:
        assert holds(plain(load(path)), json.loads(archive.read("report.json")))


@pytest.mark.parametrize("path", sorted(DATA.glob("*/*.toml")), ids=lambda path: path.stem)
def test_a_configuration_keeps_every_key(path):
    assert holds(plain(load_config(path)), tomllib.loads(path.read_text()))
