"""The search, on random histories."""

import math

from hypothesis import given, settings
from hypothesis import strategies as st

from triage_bisect.git.history import History
from triage_bisect.search.bisection import find_first_bad, rounds_left, split_points


@st.composite
def histories(draw):
    """Commit "0" is GOOD and "old" is before it."""
    parents, heads = {}, ["0"]
    for number in range(1, draw(st.integers(1, 50)) + 1):
        first = draw(st.sampled_from([*heads * 3, "old", *list(parents)[-5:]]))
        merged = draw(st.lists(st.sampled_from(heads), max_size=2)) if draw(st.booleans()) else []
        parents[str(number)] = list(dict.fromkeys([first, *merged]))
        heads = [*(head for head in heads if head not in parents[str(number)]), str(number)]
    parents["tip"] = heads
    return History(parents)


def run(history, is_bad, broken=(), jobs=1):
    rounds = []

    def judge(commits, suspects):
        assert 1 <= len(commits) <= jobs
        rounds.append(list(commits))
        return ["skip" if c in broken else "bad" if is_bad(c) else "good" for c in commits]

    found = find_first_bad(history, judge, jobs)
    tried = [commit for commits in rounds for commit in commits]
    assert len(tried) == len(set(tried))
    return found, rounds


@settings(max_examples=400)
@given(histories(), st.integers(1, 4), st.data())
def test_the_planted_culprit_is_found_or_among_the_candidates(history, jobs, data):
    commits = list(history.parents)
    culprit = data.draw(st.sampled_from(commits))
    broken = data.draw(st.sets(st.sampled_from(commits))) - {"tip"}
    found, _ = run(history, lambda commit: culprit in history.ancestors(commit), broken, jobs)
    assert culprit in found
    assert set(found[:-1]) <= broken
    assert found[-1] not in broken
    if not broken & {culprit, *history.parents[culprit]}:
        assert found == [culprit]


@given(histories(), st.integers(1, 4), st.data())
def test_with_reverts_the_culprit_is_still_bad_and_its_parents_good(history, jobs, data):
    bad = data.draw(st.sets(st.sampled_from(list(history.parents)))) | {"tip"}
    [culprit], _ = run(history, bad.__contains__, jobs=jobs)
    assert culprit in bad
    assert not bad & set(history.parents[culprit])


@given(histories(), st.data())
def test_first_parents_end_at_the_commit_that_brought_the_culprit(history, data):
    culprit = data.draw(st.sampled_from(list(history.parents)))
    line = history.first_parents()
    found, _ = run(line, lambda commit: culprit in history.ancestors(commit))
    assert found == [next(commit for commit in line.parents if culprit in history.ancestors(commit))]


@given(st.integers(1, 2000), st.integers(1, 4), st.data())
def test_a_line_takes_no_more_rounds_than_announced(length, jobs, data):
    history = History({str(number): [str(number - 1)] for number in range(1, length + 1)})
    culprit = data.draw(st.integers(1, length))
    found, rounds = run(history, lambda commit: int(commit) >= culprit, jobs=jobs)
    assert found == [str(culprit)]
    assert len(rounds) <= rounds_left(length, jobs) <= math.log(length, jobs + 1) + 1


def test_the_branch_is_searched_only_after_the_line():
    history = History({"a": ["0"], "x": ["0"], "y": ["x"], "merge": ["a", "y"], "tip": ["merge"]})
    found, rounds = run(history, lambda commit: commit in ("y", "merge"))
    assert (found, rounds) == (["y"], [["a"], ["merge"], ["y"], ["x"]])


def test_picks_go_to_the_longest_runs():
    assert split_points(["ab", "cdefghi"], 1) == ["f"]
    assert split_points(["ab", "cde"], 9) == list("abcde")
