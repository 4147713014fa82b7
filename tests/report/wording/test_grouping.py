import pytest

from tests.report.documents import comparison, regressed, rendered, row
from triage.model.effect import Signal
from triage.report.wording import changes, grouping


def signal(kind):
    return Signal(kind=kind, effect="worse", measure=kind, old=0, new=4, message="It is slower.")


def spilling(name, kind="spills", **fields):
    return regressed(name, effect="worse", signals=[signal(kind)], **fields)


def groups(*rows):
    return [[change.worst.name for change in group] for group in grouping.alike(changes.by_kernel(rows), 10)]


def test_instances_with_the_same_signals_form_a_group():
    sorts = [f"sort<{n}>(int*)" for n in (1, 2, 3)]
    others = [spilling("sort<4>(int*)", "f64"), spilling("merge<1>(int*)"), row("sort<5>(int*)")]
    assert groups(*map(spilling, sorts), *others) == [sorts, *([each.name] for each in others)]


@pytest.mark.parametrize("name", ["loop_add_fusion_{}", "fused_computation.{}"])
def test_numbered_fusions_form_a_group(name):
    names = [name.format(n) for n in range(3)]
    assert groups(*map(row, names), row("input_reduce_fusion_1")) == [names, ["input_reduce_fusion_1"]]


@pytest.mark.parametrize("asked_about", [{"time_share": 0.1}, {"flagged": True}])
def test_a_kernel_that_the_user_asked_about_keeps_its_own_row(asked_about):
    assert len(groups(*(spilling(f"sort<{n}>(int*)", **asked_about) for n in range(5)))) == 5


@pytest.mark.parametrize("format", ["text", "markdown"])
def test_a_group_cannot_push_another_regression_off_the_list(format):
    document = comparison([*(spilling(f"sort<{n}>(int*)") for n in range(400)), spilling("gemm(float*)")])
    text = " ".join(rendered(document, format).split())
    assert "and 399 more instances, with the same signals" in text and "gemm(float*)" in text


def test_all_lists_each_instance():
    document = comparison([spilling(f"sort<{n}>(int*)") for n in range(30)], output="out")
    assert "sort<29>" not in rendered(document) and "sort<29>" in rendered(document, show_all=True)


def test_fusions_are_told_apart_by_their_roots():
    rows = [row(f"fused_computation.{n}", variant={"module": "m", "root": op}) for n, op in enumerate("ab")]
    labels = [change.label for change in changes.by_kernel(rows)]
    assert labels == ["fused_computation.0 (root=a)", "fused_computation.1 (root=b)"]
