"""What a real terminal gets, and a pipe does not: the table, colours and links."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.report.documents import HOSTILE, comparison, finding, regressed, rendered, row, with_text
from tests.support.terminal import STYLE_OR_LINK, terminal
from triage.model.comparison import StageDiff
from triage.model.document import Gap
from triage.model.finding import Findings
from triage.model.source_change import FileEdit
from triage.report.formats import render

RED, GREEN = "\x1b[31m", "\x1b[32m"


@pytest.fixture
def show(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)

    def shown(document, columns=100, **options):
        monkeypatch.setenv("COLUMNS", str(columns))
        with terminal(columns) as screen:
            render(document, "text", screen.stream, **options)
        return screen

    return shown


def three_kernels(**fields):
    worse = regressed(effect="worse")
    better = row("merge(int*)", old=worse.new, effect="better")
    return comparison([worse, better, row(effect="neutral", files="kernels/scale")], **fields)


def test_the_table_is_aligned_and_coloured_by_direction(show):
    screen = show(three_kernels())
    assert (
        "effect   occupancy      VGPRs   spills  scratch  kernel\n"
        "worse       8 -> 4  64 -> 128  0 -> 12  0 -> 48  stencil(float*)\n"
        "better      4 -> 8  128 -> 64  12 -> 0  48 -> 0  merge(int*)\n"
        "neutral          8         64        0        0  scale(float*)\n"
    ) in screen.plain
    assert re.search(re.escape(RED) + " *8 -> 4", screen.text)
    assert re.search(re.escape(GREEN) + " *4 -> 8", screen.text)


def test_a_pipe_gets_no_table_and_no_escape():
    text = rendered(three_kernels())
    assert "\x1b" not in text and "effect " not in text and "occupancy 8 -> 4" in text


@pytest.mark.parametrize("variable", ["NO_COLOR=1", "TERM=dumb"])
def test_colour_and_links_can_be_turned_off(show, monkeypatch, tmp_path, variable):
    monkeypatch.setenv(*variable.split("="))
    (tmp_path / "kernels/scale").mkdir(parents=True)
    text = show(three_kernels(output=str(tmp_path))).text
    assert "\x1b" not in text and "spills  scratch  kernel\n" in text


def test_a_narrow_terminal_gets_sentences(show):
    screen = show(three_kernels(output="out"), columns=60)
    assert "effect " not in screen.plain and "scale(float*)" in screen.plain
    assert max(map(len, screen.plain.splitlines())) <= 60


def test_files_that_exist_are_links(show, tmp_path):
    folder = tmp_path / "my report"
    (folder / "kernels/scale").mkdir(parents=True)
    (folder / "report.html").touch()
    links = re.findall(r"\x1b\]8;[^;]*;(file:[^\x1b]+)", show(three_kernels(output=str(folder))).text)
    assert links == [(folder / name).as_uri() for name in ("kernels/scale", "report.html", "kernels")]


def test_show_diff_is_coloured(show):
    text = show(comparison([row()]), show_diff="isa").text
    assert f"{RED}-v_add_f32" in text and f"{GREEN}+v_sub_f32 v1, v2, v3  ; scale.hip:12" in text


def test_a_users_text_brings_no_control_code_or_markup(show):
    for document in with_text(HOSTILE + "[bold]x[/]"):
        assert not set(STYLE_OR_LINK.sub("", show(document, 200).text)) & set("\x1b\x07\x9b\r")
    assert "k[bold]x[/] :smile:" in show(comparison([row("k[bold]x[/] :smile:", stages=[])])).plain


def test_ci_gets_plain_text_even_on_a_terminal(show, monkeypatch):
    monkeypatch.setenv("CI", "true")
    assert show(three_kernels()).text.replace("\r\n", "\n") == rendered(three_kernels())


def test_an_edited_file_is_a_link_from_any_folder_of_the_repository(show, tmp_path, monkeypatch):
    for folder in (".git", "src"):
        (tmp_path / folder).mkdir()
    for file in ("a.h", "src/a.h"):
        (tmp_path / file).touch()
    monkeypatch.chdir(tmp_path / "src")
    document = comparison([row()], source_changes=[FileEdit(path="a.h", status="changed")])
    assert f";{(tmp_path / 'a.h').as_uri()}\x1b" in show(document).text


def test_links_lead_into_the_project_and_not_to_a_namesake_here(show, tmp_path, monkeypatch):
    for repository in ("here", "project"):
        (tmp_path / repository / ".git").mkdir(parents=True)
        (tmp_path / repository / "a.h").touch()
    monkeypatch.chdir(tmp_path / "here")
    edited = comparison([row()], source_changes=[FileEdit(path="a.h", status="changed")])
    for document in (edited, Findings(findings=[finding(file="a.h")])):
        text = show(document, project=tmp_path / "project").text
        assert re.findall(r"file:[^\x1b]+", text) == [(tmp_path / "project/a.h").as_uri()]


def test_a_saved_report_links_to_no_namesake_in_the_repository_here(tmp_path, monkeypatch):
    (tmp_path / ".git").mkdir()
    (tmp_path / "a.h").touch()
    (tmp_path / "kernels/scale").mkdir(parents=True)
    edits = [FileEdit(path="a.h", status="changed")]
    (tmp_path / "report.json").write_text(
        rendered(three_kernels(source_changes=edits, output=str(tmp_path)), "json")
    )
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    with terminal() as screen:
        command = [Path(sys.executable).with_name("triage"), "report", "report.json"]
        subprocess.run(command, cwd=tmp_path, stdout=screen.stream, check=True)
    assert "a.h" in screen.plain and (tmp_path / "kernels").as_uri() in screen.text
    assert (tmp_path / "a.h").as_uri() not in screen.text


@pytest.mark.parametrize(("files", "link"), [("a.h", "a.h"), ("src/a.h", "src/a.h"), ("a.h src/a.h", None)])
def test_a_path_in_a_log_is_a_link_only_if_it_names_one_file(show, tmp_path, files, link):
    for folder in (".git", "src"):
        (tmp_path / folder).mkdir()
    for file in files.split():
        (tmp_path / file).touch()
    text = show(Findings(findings=[finding(file="a.h")]), project=tmp_path / "src").text
    assert re.findall(r"file:[^\x1b]+", text) == ([(tmp_path / link).as_uri()] if link else [])


@pytest.mark.parametrize("columns", [200, 40])
def test_every_kernel_names_its_edited_files_and_shared_flags_are_said_once(show, columns):
    files = {"a()": "one.h", "b()": "two.h", "c()": "one.h"}
    rows = [row(name, edited_files=[file], added_flags=["-O1"]) for name, file in files.items()]
    text = show(comparison(rows, output="out"), columns).plain
    assert re.findall(r"\w\(\)|\w+\.h\b", text) == [word for pair in files.items() for word in pair]
    assert text.count("-O1") == 1


def test_a_kernel_that_a_gap_may_hide_is_not_simply_called_removed(show):
    document = comparison([row(status="removed", new=None)], gaps=[Gap("new: lib.so is cut", "kernels")])
    texts = [show(document).plain, *(rendered(document, each) for each in ("markdown", "html", "sarif"))]
    assert all("hidden by a gap" in text for text in texts)


def test_show_diff_offers_more_diffs_only_if_there_can_be_any(show):
    stages = [StageDiff(name="llvm", differs=False), StageDiff(name="isa", differs=True)]
    document = comparison([row(stages=stages)])
    assert "--diffs all" in show(document, 200, show_diff="isa").plain
    assert "--diffs all" not in show(document, 200, show_diff="llvm").plain
