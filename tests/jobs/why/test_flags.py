from hypothesis import given
from hypothesis import strategies as st

from triage.jobs.why.flags import FlagDifference
from triage_bisect.api.builds import options_of

WORDS = ["-O1", "-O3", "-DA=1", "-DA=2", "-DB", "-ffast-math", "-fno-fast-math", "-g", "-Wall"]
commands = st.lists(st.sampled_from(WORDS), max_size=6).map(options_of)


def between(old, new):
    return FlagDifference.between(options_of(old.split()), options_of(new.split()))


@given(commands, commands)
def test_all_changes_give_the_new_command_and_none_the_old_options(old, new):
    difference = FlagDifference.between(old, new)
    assert difference.options(difference.changes) == new
    assert sorted(difference.options([])) == sorted(old)


def test_a_new_value_is_one_change_so_that_no_try_lacks_the_setting():
    difference = between("-O2 -mllvm -a=1 -mllvm -b -funroll-loops", "-O3 -mllvm -a=2 -fno-unroll-loops")
    assert [(change.old, change.new) for change in difference.changes] == [
        (("-O2",), ("-O3",)),
        (("-mllvm", "-a=1"), ("-mllvm", "-a=2")),
        (("-mllvm", "-b"), None),
        (("-funroll-loops",), ("-fno-unroll-loops",)),
    ]


def test_an_umbrella_is_split_whether_it_was_added_or_dropped():
    parts = [("-fno-honor-infinities",), ("-fno-honor-nans",)]
    added = between("-O3", "-O3 -ffinite-math-only")
    assert [change.new for change in added.with_umbrellas_split(added.changes)[1]] == parts
    dropped = between("-O3 -ffinite-math-only -g", "-O3 -g")
    finer, changes = dropped.with_umbrellas_split(dropped.changes)
    assert finer.options(changes[:1]) == (("-O3",), parts[1], ("-g",))
