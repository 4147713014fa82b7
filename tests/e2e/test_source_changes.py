"""A report leads from a changed kernel to the edit, with a real compiler."""

import json
import shlex
import zipfile
from types import SimpleNamespace

import pytest

from tests.support.command import run, triage
from tests.support.repository import (
    QUICK_COMPILE,
    QUICK_COMPILER,
    QUICK_FLAGS,
    Repository,
    ir_kernel,
    quick_kernel,
)

BUILD = ("--build", f"{QUICK_COMPILE} -g a.hip && {QUICK_COMPILE} b.hip")
SECRET = "ghp_" + "x7Kq2" * 7 + "z"
HEADER = '#define API_TOKEN "{}"\n#define VALUE {}\n'
SOURCE = quick_kernel("a", "*p = VALUE;", '#include "value.h"')
KERNEL_LINE = SOURCE.count("\n")


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    """The kernel `a` changes through its header. `b` stays, although its source is edited."""
    folder = tmp_path_factory.mktemp("history")
    repository = Repository(folder / "repository")
    good = repository.commit(
        {"a.hip": SOURCE, "b.hip": quick_kernel("b"), "value.h": HEADER.format(SECRET, 1)}
    )
    repository.commit({"b.hip": "// A comment\n" + quick_kernel("b")}, "Explain b")
    culprit = repository.commit({"value.h": HEADER.format(SECRET, 77), "NOTES": "news\n"}, "Raise the value")
    done = repository.triage("compare", good, "HEAD", *BUILD, "-o", folder / "out")
    assert done.returncode == 1, done.stdout + done.stderr
    return SimpleNamespace(
        repository=repository, good=good, culprit=culprit, out=folder / "out", text=done.stdout
    )


def test_a_kernel_gets_the_edits_that_its_compile_read_and_no_others(history):
    document = json.loads((history.out / "report.json").read_text())
    (row,) = document["kernels"]
    assert (row["edited_files"], row["edited_files_are_exact"]) == (["value.h"], True)
    assert row["definition"] == {"file": "a.hip", "line": KERNEL_LINE}
    (edit,) = document["source_changes"]
    assert edit["commits"] == [{"commit": history.culprit, "subject": "Raise the value"}]
    assert "clang version" in document["old"]["compiler"]
    for text in (history.text, (history.out / "report.md").read_text()):
        assert "edited and read by its compile: value.h" in text
        assert f"{history.culprit[:12]} Raise the value" in text and "+#define VALUE 77" in text
        assert "Explain b" not in text and "news" not in text


def test_a_secret_beside_the_edit_is_in_no_file(history):
    assert "API_TOKEN" in history.text and SECRET not in history.text
    assert [file for file in history.out.rglob("*") if file.is_file() and SECRET in file.read_text()] == []


def test_the_report_ends_with_a_command_that_works(history):
    title, command = history.text.splitlines()[-2:]
    assert title == "Next" and command.strip() in (history.out / "report.md").read_text()
    done = history.repository.triage(*shlex.split(command)[1:])
    assert done.returncode < 2 and done.stdout, done.stderr


def test_show_diff_prints_the_stage_that_was_asked_for(history):
    highest, isa, absent = (
        triage("report", history.out, "--show-diff", *s).stdout for s in ([], ["isa"], ["ptx"])
    )
    assert "+  store i32 77" in highest and "v_mov_b32" not in highest
    assert "no diff at the stage ptx" in absent and "llvm, isa" in " ".join(absent.split())
    for text in (isa, next(history.out.glob("kernels/*/isa.diff")).read_text()):
        assert any("0x4d" in line and f"a.hip:{KERNEL_LINE}" in line for line in text.splitlines())


def test_attach_says_that_source_text_went_in(history, tmp_path):
    done = triage("attach", history.out, "-o", tmp_path / "bug.zip")
    assert "report.json  (holds source text: the edits to value.h and IR of kernels)" in done.stdout
    with zipfile.ZipFile(tmp_path / "bug.zip") as attachment:
        assert b"#define VALUE 77" in attachment.read("report.json")
        assert not any(SECRET.encode() in attachment.read(name) for name in attachment.namelist())


def test_a_bisection_shows_the_culprits_whole_patch_once(history, tmp_path):
    done = history.repository.triage("bisect", history.good, "HEAD", *BUILD, "--no-ir", "-o", tmp_path)
    patch = json.loads((tmp_path / "report.json").read_text())["patch"]
    assert [(edit["path"], edit["status"]) for edit in patch] == [("value.h", "changed"), ("NOTES", "added")]
    for text in (done.stdout, (tmp_path / "report.md").read_text()):
        assert text.count("+#define VALUE 77") == text.count("+news") == 1 and SECRET not in text
    assert "Raise the value" not in done.stderr  # the steps are printed once, in the report


def test_changed_flags_lead_to_the_build_script(tmp_path):
    repository = Repository(tmp_path / "repository")
    script = f"#!/bin/sh\n{QUICK_COMPILE} -DVALUE={{}} a.hip\n"
    repository.commit({"a.hip": quick_kernel("a", "*p = VALUE;"), "build.sh": script.format(1)})
    repository.write({"build.sh": script.format(2)})
    text = repository.triage("compare", "HEAD", "WORKTREE", "--no-ir", "--build", "./build.sh").stdout
    assert "its compile command gained -DVALUE=2 and lost -DVALUE=1" in text
    assert "build.sh (a build script)\n    not committed" in text


@pytest.mark.parametrize("output", ["-S -o a.s", "-c -o a.o"])
def test_show_isa_has_source_lines_for_assembly_and_for_objects(tmp_path, output):
    (tmp_path / "a.hip").write_text(SOURCE)
    (tmp_path / "value.h").write_text("#define VALUE 77\n")
    run(*f"{QUICK_COMPILER} {QUICK_FLAGS} --cuda-device-only -g a.hip {output}".split(), cwd=tmp_path)
    done = triage("kernels", output.split()[-1], "--show", "isa", cwd=tmp_path)
    assert done.returncode == 0 and "s_endpgm" in done.stdout and f"a.hip:{KERNEL_LINE}" in done.stdout


def test_the_next_command_after_a_diff_prints_the_whole_diff(tmp_path):
    (tmp_path / "my old.ll").write_text(ir_kernel())
    (tmp_path / "new.ll").write_text(ir_kernel(value=2))
    command = triage("diff", "my old.ll", "new.ll", cwd=tmp_path).stdout.splitlines()[-1]
    assert "\n+  store i32 2" in triage(*shlex.split(command)[1:], cwd=tmp_path).stdout
