"""triage replaces and deletes only what it wrote, and otherwise refuses before it does any work."""

import json
import os
import zipfile
from pathlib import Path

import pytest

from tests.support.command import triage
from tests.support.repository import COPY_IR, Repository, ir_kernel

STORED = Path(__file__).parents[1] / "stored/data/1"


@pytest.fixture
def repository(tmp_path):
    repository = Repository(tmp_path / "repository")
    repository.commit({"k.ll": ir_kernel()})
    repository.commit({"k.ll": ir_kernel(value=2)})
    return repository


def put(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("mine")


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != ".triage-files")
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def compare(repository, out, old="HEAD~1", *options):
    return repository.triage("compare", old, "HEAD", "--build", COPY_IR, "-o", out, *options)


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("log k.ll", "report.md"),
        ("diff k.ll k.ll", "report.json"),
        ("diff k.ll k.ll", "kernels"),
        ("compare HEAD~1 HEAD", "report.html"),
        ("compare HEAD~1 HEAD", "logs/old/run.log"),
        ("bisect HEAD~1 HEAD", "logs/new/test.log"),
        ("bisect HEAD~1 HEAD", "inside/report.sarif"),
    ],
)
def test_a_file_in_the_way_is_refused_before_any_work(repository, tmp_path, command, name):
    put(tmp_path / "out", name)
    build = ["--build", f"touch {tmp_path}/ran"] * ("HEAD" in command)
    done = repository.triage(*command.split(), *build, "-o", tmp_path / "out")
    assert done.returncode == 2 and name in done.stderr
    assert contents(tmp_path / "out") == {name: b"mine"} and not (tmp_path / "ran").exists()


@pytest.mark.parametrize("has_record", [True, False], ids=["recorded", "as version 0.1 left it"])
def test_a_second_run_removes_what_is_stale_and_keeps_what_the_user_added(repository, tmp_path, has_record):
    out = tmp_path / "out"
    arguments = ("HEAD~1", "HEAD", "--build", COPY_IR, "--run", "true", "--test", "grep 'i32 1' k.ll")
    assert repository.triage("bisect", *arguments, "-o", out).returncode == 0
    kernel = json.loads((out / "report.json").read_text())["comparison"]["kernels"][0]["files"]
    if not has_record:
        (out / ".triage-files").unlink()
    mine = [f"{kernel}/notes.diff", "kernels/gemm-20241105/tune.diff", "logs/new/mine.log", "inside/a.txt"]
    put(out, *mine)
    assert compare(repository, out, "HEAD").returncode == 0
    reports = [f"report.{suffix}" for suffix in ("json", "html", "md", "sarif")]
    assert set(contents(out)) == {*mine, *reports, "logs/old/build.log", "logs/new/build.log"}


@pytest.mark.parametrize("pattern", ["report.md", "logs/new/build.log", "kernels/*/new.*"])
def test_a_file_that_the_user_edited_is_theirs(repository, tmp_path, pattern):
    compare(repository, tmp_path / "out")
    with next((tmp_path / "out").glob(pattern)).open("a") as file:
        file.write("my note")
    before = contents(tmp_path / "out")
    assert compare(repository, tmp_path / "out").returncode == 2
    assert contents(tmp_path / "out") == before


def test_a_saved_report_vouches_for_no_file_of_the_users(repository, tmp_path):
    put(tmp_path / "out", "report.md")
    (tmp_path / "out/report.json").write_bytes((STORED / "comparison.json").read_bytes())
    assert "report.md would be overwritten" in compare(repository, tmp_path / "out").stderr
    (tmp_path / "out/report.md").unlink()
    assert compare(repository, tmp_path / "out").returncode == 1


@pytest.mark.parametrize("pattern", ["kernels", "kernels/*", "logs/old", "report.md", ".triage-files"])
def test_a_link_is_neither_followed_nor_removed(repository, tmp_path, pattern):
    compare(repository, tmp_path / "out")
    link = next((tmp_path / "out").glob(pattern))
    (tmp_path / "outside").mkdir()
    link.symlink_to(link.rename(tmp_path / "outside/moved"))
    before = contents(tmp_path / "outside")
    done = compare(repository, tmp_path / "out")
    assert (done.returncode, "it is a link" in done.stderr) == (2, True)
    assert link.is_symlink() and contents(tmp_path / "outside") == before


@pytest.mark.parametrize("command", ["build", "attach"])
def test_a_zip_is_replaced_only_while_it_is_as_triage_wrote_it(repository, tmp_path, command):
    script = f"echo >> {tmp_path}/runs; {COPY_IR}"
    work = (
        ["--no-ir", "--build", script] if command == "build" else ["--", "sh", "-c", script.partition(";")[0]]
    )

    def status(name):
        return repository.triage(command, "-o", tmp_path / name, *work).returncode

    assert status("a.zip") == status("a.zip") == 0
    put(tmp_path, "plain.zip")
    for name in ("a.zip", "other.zip"):
        with zipfile.ZipFile(tmp_path / name, "a") as archive:
            archive.writestr("notes.txt", "mine")
    before = contents(tmp_path)
    assert [status(name) for name in ("a.zip", "other.zip", "plain.zip")] == [2, 2, 2]
    assert contents(tmp_path) == before


@pytest.mark.parametrize("command", ["build", "attach"])
def test_a_pipe_is_not_replaced_by_a_zip(repository, tmp_path, command):
    os.mkfifo(tmp_path / "pipe")
    done = repository.triage(command, "-o", tmp_path / "pipe")
    assert (done.returncode, "not a regular file" in done.stderr) == (2, True)
    assert (tmp_path / "pipe").is_fifo()


def test_an_attachments_text_is_replaced_only_until_it_is_edited(tmp_path):
    (tmp_path / "attachment.zip").write_bytes((STORED / "attachment.zip").read_bytes())
    text = tmp_path / "attachment.md"
    text.write_bytes(zipfile.ZipFile(STORED / "attachment.zip").read("issue.md"))
    assert triage("attach", cwd=tmp_path).returncode == 0
    (tmp_path / "attachment.zip").unlink()
    assert triage("attach", cwd=tmp_path).returncode == 0
    text.write_text(text.read_text().replace("_Say what went wrong._", "It hangs."))
    assert "attachment.md would be overwritten" in triage("attach", cwd=tmp_path).stderr
    assert "It hangs." in text.read_text()
