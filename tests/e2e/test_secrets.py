"""No secret reaches anything that triage writes, and taking them out changes no verdict."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.redaction.probes import RANDOM
from tests.report.documents import comparison, regressed, rendered
from tests.support.command import triage, triage_json
from tests.support.repository import COPY_IR, QUICK_COMPILE, Repository, ir_kernel, quick_kernel, statuses

MARK = RANDOM[:6]  # every secret here starts with it
INHERITED = {"CI_JOB_PWD": f"{MARK}inherited"}
SHOW = 'echo "a.c:1:1: warning: got $CI_JOB_PWD $HF_TOKEN $NEXUS_PASS $SIDE_KEY $(cat k.ll | cksum)"'


@pytest.fixture
def repository(tmp_path):
    repository = Repository(tmp_path / "repository")
    repository.commit({"k.ll": ir_kernel(), "triage.toml": f'[env]\nNEXUS_PASS = "{MARK}configured"\n'})
    repository.commit({"k.ll": ir_kernel(value=2)}, subject=f"Use password={MARK}subject")
    return repository


def leaks(done, folder):
    files = {path.name: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    assert files
    files["terminal"] = (done.stdout + done.stderr).encode()
    return [name for name, data in files.items() if MARK.encode() in data]


def test_compare_keeps_secrets_from_every_source_out_of_every_output(repository, tmp_path):
    build = f"{SHOW}; : https://ann:{MARK}url@example.org; {COPY_IR}"
    sides = ("--old-env", f"SIDE_KEY={MARK}old", "--new-env", f"SIDE_KEY={MARK}new")
    options = ("--build", build, "--run", SHOW, "--env", f"HF_TOKEN={MARK}given", *sides)
    done = repository.triage("compare", "HEAD~1", "HEAD", *options, "-o", tmp_path / "out", env=INHERITED)
    assert (done.returncode, leaks(done, tmp_path / "out")) == (1, [])
    assert (
        "got [redacted] [redacted] [redacted] [redacted]" in (tmp_path / "out/logs/new/run.log").read_text()
    )
    assert repository.git("rev-parse", "HEAD") in (tmp_path / "out/report.json").read_text()


def test_a_bisections_command_runs_when_pasted(repository, tmp_path):
    secret = f"{MARK} it's"
    test = f'{SHOW}; test "${{#HF_TOKEN}}" != {len(secret)} || grep -q "i32 1" k.ll'
    options = ("--build", COPY_IR, "--test", test, "--env", f"HF_TOKEN={secret}", "-o", tmp_path / "out")
    done = repository.triage("bisect", "HEAD~1", "HEAD", *options, env=INHERITED)
    assert (done.returncode, leaks(done, tmp_path / "out")) == (0, [])
    assert "got [redacted]" in (tmp_path / "out/logs/new/test.log").read_text()
    (pasted,) = [line for line in done.stdout.splitlines() if "triage bisect" in line]
    assert '--env HF_TOKEN="$HF_TOKEN"' in pasted
    variables = {"HF_TOKEN": secret, "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    again = subprocess.check_output(
        pasted, shell=True, text=True, cwd=repository.path, env=os.environ | variables
    )
    assert f"Culprit: {repository.git('rev-parse', 'HEAD')[:12]}" in again


@pytest.mark.parametrize(
    "arguments",
    [
        ["compare", "HEAD~1", "HEAD", "--build", "echo $CI_JOB_PWD $NEXUS_PASS; exit 1"],
        ["compare", "HEAD~1", "HEAD", f"HF_TOKEN={MARK}misplaced"],
        ["diff", f"https://ann:{MARK}url@example.org/a", "k.ll"],
    ],
    ids=["failed build", "usage", "missing file"],
)
def test_an_error_shows_no_secret(repository, arguments):
    done = repository.triage(*arguments, env=INHERITED)
    assert done.returncode == 2 and "[redacted]" in done.stdout + done.stderr
    assert MARK not in done.stdout + done.stderr


def test_a_report_that_was_saved_with_secrets_is_rendered_without_them():
    document = comparison([regressed()], command=["triage", "compare", "--env", f"HF_TOKEN={RANDOM}"])
    document.new.build_commands = [f"fetch {RANDOM}"]
    done = triage("report", "-", "--format", "json", input=rendered(document, "json"))
    assert json.loads(done.stdout)["new"]["build_commands"] == ["fetch ${HF_TOKEN}"]
    assert MARK not in done.stdout


def saved(repository, path, build, **variables):
    done = repository.triage("build", "-o", path, "--build", build, env=variables)
    assert done.returncode == 0, done.stderr
    with zipfile.ZipFile(path) as archive:
        assert [name for name in archive.namelist() if MARK.encode() in archive.read(name)] == []
    return path


def test_a_secret_that_is_compiled_in_is_not_saved_and_still_counts(repository, tmp_path):
    source = quick_kernel("k", "*p = text[*p];", "__device__ const char text[] = TEXT;")
    repository.commit({"a.hip": source})
    build = f'{QUICK_COMPILE} -DTEXT=\\"$A_TOKEN\\" a.hip'
    first, same, other = (
        saved(repository, tmp_path / f"{number}.zip", build, A_TOKEN=RANDOM + ending)
        for number, ending in enumerate("aab")
    )
    assert triage("diff", first, same).returncode == 0
    status, document = triage_json("diff", first, other)
    assert (status, statuses(document)) == (1, {"k": "changed"})


@pytest.mark.parametrize(("second", "status"), [("first", 0), ("second", 1)])
def test_a_redacted_baseline_gives_the_verdict_of_the_original(tmp_path, second, status):
    for name in ("first", "second"):
        (tmp_path / name).write_text(f"a.c:1:1: warning: sent token={MARK}{name}\n")
    done = triage("log", "first", "-o", "out", cwd=tmp_path)
    assert leaks(done, tmp_path / "out") == []
    for baseline in ("first", "out"):
        assert triage("log", second, "--baseline", baseline, cwd=tmp_path).returncode == status


@pytest.mark.parametrize(("word", "status"), [("unused", 0), ("warning:", 0), ("gfx90a", 0), ("spare1", 1)])
def test_a_password_that_is_a_word_of_the_log_changes_no_verdict(repository, tmp_path, word, status):
    """Only the new side has the password. Only in the last case does its warning differ."""
    build = f"echo \"a.c:1:1: warning: unused variable '$NAME'\"; {COPY_IR}"
    old = saved(repository, tmp_path / "old.zip", build, NAME="spare2", B_PASSWORD="spare2")
    name = "spare1" if status else "spare2"
    new = saved(repository, tmp_path / "new.zip", build, NAME=name, DB_PASSWORD=word)
    assert triage("diff", old, new).returncode == status


def test_the_traceback_of_an_internal_error_shows_no_secret():
    fault = "import os, triage.cli.main as m; "
    fault += "m.triage.main = lambda **_: int(os.environ['CI_JOB_PWD']); m.main()"
    variables = os.environ | INHERITED | {"TRIAGE_DEBUG": "1"}
    done = subprocess.run([sys.executable, "-c", fault], env=variables, capture_output=True, text=True)
    assert "Traceback" in done.stderr and "[redacted]" in done.stderr and MARK not in done.stderr
