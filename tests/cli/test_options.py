"""What all commands share: help, bad usage, and the options of the report."""

import pytest

from tests.support.command import triage
from tests.support.repository import ir_kernel
from triage.cli.main import COMMANDS, LazyCommands

WARNINGS = "".join(f"a.c:{n}:1: warning: unused variable 'v{n}' [-Wunused]\n" for n in range(1, 121))


def test_help_lists_every_command_and_each_can_be_loaded():
    listed = triage("--help").stdout
    for name in COMMANDS:
        assert f"\n  {name} " in listed
        assert LazyCommands().get_command(None, name).name == name


@pytest.mark.parametrize("arguments", [["--help"], ["diff", "a.ll", "b.ll"]])
def test_only_a_terminal_pays_for_importing_rich(tmp_path, arguments):
    (tmp_path / "a.ll").write_text(ir_kernel())
    (tmp_path / "b.ll").write_text(ir_kernel(value=2))
    imports = triage(*arguments, cwd=tmp_path, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr.split()
    assert "click" in imports and "rich" not in imports


@pytest.mark.parametrize(
    "line",
    [
        "a.ll b.ll --show-diff",
        "--show-diff a.ll b.ll",
        "a.ll --show-diff b.ll",
        "--show-diff llvm a.ll b.ll",
        "a.ll b.ll --show-diff=llvm",
    ],
)
def test_show_diff_takes_only_a_stage_for_its_value(tmp_path, line):
    (tmp_path / "a.ll").write_text(ir_kernel())
    (tmp_path / "b.ll").write_text(ir_kernel(value=2))
    done = triage("diff", *line.split(), cwd=tmp_path)
    assert done.returncode == 1 and "\n+  store i32 2" in done.stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["diff", "a", "b", "--kernel", "("], "no regular expression"),
        (["diff", "a", "b", "--diffs", "many"], "neither a number nor 'all'"),
        (["compare", "HEAD", "--env", "X"], "not of the form NAME=VALUE"),
        (["attach", "--"], "no command follows --"),
    ],
)
def test_bad_usage_exits_with_2(arguments, message):
    done = triage(*arguments)
    assert done.returncode == 2 and message in done.stderr


def test_a_log_named_like_the_option_does_not_turn_it_on(tmp_path):
    (tmp_path / "--all").write_text(WARNINGS)
    assert "... and 20 more" in triage("log", "--", "--all", cwd=tmp_path).stdout
    whole = triage("log", "--all", "--", "--all", cwd=tmp_path).stdout
    assert whole.count("warning: unused variable") == 120
