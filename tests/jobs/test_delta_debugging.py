import pytest
from hypothesis import given
from hypothesis import strategies as st

from triage.jobs.delta_debugging import DeltaDebugger


@given(st.sets(st.integers(0, 39), min_size=1, max_size=5), st.integers(1, 4))
def test_it_finds_exactly_the_items_that_are_needed_together_and_tries_no_subset_twice(needed, workers):
    tried = []

    def test(subset):
        tried.append(tuple(subset))
        return needed <= set(subset)

    assert DeltaDebugger(range(40), test, workers).minimise() == sorted(needed)
    assert len(tried) == len(set(tried))


@given(st.permutations(range(7)))
def test_items_that_only_compile_together_are_left_out_together(order):
    cause, other_cause, *rest = order
    rename = set(rest[:3])

    def test(subset):
        return None if 0 < len(rename & set(subset)) < 3 else {cause, other_cause} <= set(subset)

    assert DeltaDebugger(range(7), test).minimise() == sorted([cause, other_cause])


def test_a_right_guess_costs_one_test():
    tried = []
    search = DeltaDebugger(range(100), lambda subset: tried.append(subset) or 70 in subset)
    assert search.minimise(guess=lambda item: item == 70) == [70]
    assert tried == [[70]]


def test_an_interrupted_search_keeps_its_best_subset():
    def test(subset):
        if len(subset) < 4:
            raise TimeoutError
        return 1 in subset

    search = DeltaDebugger(range(16), test)
    with pytest.raises(TimeoutError):
        search.minimise()
    assert search.best == [0, 1, 2, 3]
