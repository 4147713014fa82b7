import pytest

from tests.support.command import triage, triage_json
from tests.support.repository import COPY_IR, Repository, ir_kernel


def test_doctor_finds_a_compiler_that_works():
    status, document = triage_json("doctor")
    assert (status, document["hip_problem"]) == (0, None)
    assert "clang version" in document["hip_compiler"]
    assert (list(document["cmake_problems"].values()), document["disassembles"]) == ([None, None], True)


def test_doctor_says_what_is_lost_and_what_is_broken(tmp_path):
    (tmp_path / "hipcc").write_text("#!/bin/sh\necho 'error: cannot find ROCm device library' >&2; exit 1")
    (tmp_path / "hipcc").chmod(0o755)
    output = triage("doctor", env={"TRIAGE_TOOL_PATH": str(tmp_path)}).stdout
    assert "llvm-objdump  not found: no ISA diffs" in output
    assert "does not start (error: cannot find ROCm device library)" in output
    assert "cannot compile a kernel: error: cannot find ROCm device library" in output


@pytest.mark.parametrize("format", ["text", "json"])
def test_doctor_shows_no_secret_that_a_broken_tool_prints(tmp_path, format):
    (tmp_path / "hipcc").write_text('#!/bin/sh\necho "error: the server refused $LICENSE_TOKEN" >&2; exit 1')
    (tmp_path / "hipcc").chmod(0o755)
    env = {"TRIAGE_TOOL_PATH": str(tmp_path), "LICENSE_TOKEN": "zq81vkw3pe7x"}
    output = triage("doctor", "--format", format, env=env).stdout
    assert "the server refused [redacted]" in output and "zq81vkw3pe7x" not in output


def test_init_then_a_capped_cache_then_clearing_it(tmp_path, monkeypatch):
    monkeypatch.setenv("TRIAGE_CACHE", str(tmp_path / "cache"))
    repository = Repository(tmp_path / "repository")
    for value in (1, 2):
        repository.commit({"a.ll": ir_kernel(value=value)})
    assert "set `build`" in repository.triage("init").stdout
    config = repository.path / "triage.toml"
    config.write_text(config.read_text().replace('#build = "make -j8"', f"build = '{COPY_IR}'"))

    assert repository.triage("compare", "HEAD~1", "HEAD").returncode == 1
    reports = tmp_path / "cache/triage-cache/reports"
    (first,) = reports.iterdir()
    assert "reports  0 B" not in triage("cache").stdout
    assert repository.triage("compare", "HEAD", "HEAD", env={"TRIAGE_CACHE_SIZE": "1K"}).returncode == 0
    assert (first.exists(), len(list(reports.iterdir()))) == (False, 1)
    assert "total    0 B" in triage("cache", "clear").stdout
    assert "TRIAGE_CACHE_SIZE is 'lots'" in triage("cache", env={"TRIAGE_CACHE_SIZE": "lots"}).stderr
