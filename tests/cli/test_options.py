"""What all commands share: help, bad usage, and the options of the report."""

import pytest

from tests.support.command import triage
from triage.cli.main import COMMANDS, LazyCommands

WARNINGS = "".join(f"a.c:{n}:1: warning: unused variable 'v{n}' [-Wunused]\n" for n in range(1, 121))


def test_help_lists_every_command_and_each_can_be_loaded():
    listed = triage("--help").stdout
    for name in COMMANDS:
        assert f"\n  {name} " in listed
        assert LazyCommands().get_command(None, name).name == name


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
