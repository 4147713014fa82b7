"""The language of --when."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from triage.compare.condition import Condition
from triage.model.errors import TriageError
from triage.model.kernel import Resources

NEW, OLD = Resources(vgpr=70, scratch=0, occupancy=4), Resources(vgpr=60, scratch=0, occupancy=8)


def holds(text, old=OLD):
    condition = Condition(text)
    return condition.holds(condition.values(NEW, old))


@pytest.mark.parametrize(
    ("text", "truth"),
    [
        ("vgpr > 64", True),
        (" vgpr<=64\n", False),
        ("occupancy < old", True),
        ("old > occupancy", True),
        ("vgpr > old * 1.2", False),
        ("vgpr - old >= 10 && not scratch != 0", True),
        ("occupancy - old < -3", True),
        ("vgpr + scratch > old.vgpr", True),
        ("64 < vgpr < 70", False),
        ("scratch > 0 or vgpr > 0 and occupancy > 4", False),
        ("(scratch == 0 || vgpr > 0) and occupancy == 4", True),
        ("vgpr / scratch > 1", True),
        ("lds > 0", None),
        ("not lds > 0", None),
        ("lds > 0 or vgpr > 0", True),
        ("lds > 0 or vgpr < 0", None),
        ("lds > 0 and vgpr < 0", False),
    ],
)
def test_truth(text, truth):
    assert holds(text) is truth


def test_a_new_kernel_has_no_old_value():
    assert holds("vgpr > old", old=None) is False
    assert holds("vgpr > old or vgpr > 64", old=None) is True


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("__import__('os').getpid() > 0", "no number"),
        ("vgprs > 1", "none of vgpr, agpr"),
        ("old.__class__ > 1", "none of"),
        ("vgpr", "no comparison"),
        ("vgpr = 3", "not an expression"),
        ("vgpr > 9 ** 9 ** 9", "no number"),
        ("vgpr + sgpr > old", "unclear"),
        ("", "not an expression"),
        ("(" * 240 + "vgpr > 1" + ")" * 240, "not an expression"),
        ("1" * 600, "longer"),
    ],
)
def test_refusals(text, cause):
    with pytest.raises(TriageError, match=cause):
        Condition(text)


@given(st.lists(st.sampled_from(["vgpr", "old", "lds", "0", "1e999", "not", "or", *"<>()+-*/.'\0"])))
def test_any_text_is_understood_or_refused(words):
    try:
        assert holds(" ".join(words)) in (True, False, None)
    except TriageError as error:
        assert "--when" in str(error)
