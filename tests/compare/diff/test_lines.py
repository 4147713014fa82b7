import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.command import run, tool
from tests.support.gpu_code import edited_lines
from triage.compare.diff import lines
from triage.compare.diff.renumbering import renumber
from triage.compare.diff.stages import Difference
from triage.kernels.canonical.graph import Definition, Graph, GraphStage

VALUE = re.compile(r"%\d+")
TEXTS = st.lists(st.sampled_from(["a", "b", "c", "d", "e", "f"]), min_size=1, max_size=40)


def difference(old, new, numbered=None):
    def stage(text):
        return GraphStage("llvm", Graph(lambda key: Definition("body", "", "\n".join(text))), 0, numbered)

    return Difference(stage(old), stage(new))


@given(TEXTS, TEXTS)
def test_patch_accepts_the_diff(tmp_path_factory, old, new):
    if old != new:
        file = tmp_path_factory.mktemp("patch") / "llvm"
        file.write_text("\n".join(old) + "\n")
        run(tool("git"), "apply", "-p1", input=difference(old, new).unified().diff, cwd=file.parent)
        assert file.read_text().split() == new


@given(TEXTS, TEXTS)
def test_an_alignment_made_in_pieces_is_still_right(old, new):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(lines, "CELLS", 12)
        rebuilt = list(old)
        for edit in reversed(lines.edits(old, new)):
            rebuilt[edit.old_start : edit.old_end] = new[edit.new_start : edit.new_end]
    assert rebuilt == new


def chain(operations):
    return [f"%{n + 1} = {operation} %{n}, %0" for n, operation in enumerate(operations)]


def test_an_inserted_value_does_not_cascade():
    old = ["add", "mul", "sub", "xor"] * 20
    new = [*old[:10], "neg", *old[10:]]
    assert edited_lines(difference(chain(old), chain(new), VALUE).unified().diff) == [
        "-%11 = sub %10, %0",
        "+%81 = neg %10, %0",
        "+%11 = sub %81, %0",
    ]


def unrolled(extra=()):
    """Forty lines of one shape, and forty of another that use them. A value is numbered by its line."""
    rows = [("p", "load", []), *((f"x{n}", "load", ["p"]) for n in range(40))]
    for n in range(40):
        rows += [(f"extra{n}", "mul", [f"x{n}", "p"])] if n in extra else []
        rows.append((f"y{n}", "mul", [f"extra{n}" if n in extra else f"x{n}", "p"]))
    rows += [(f"z{n}", f"store {n}", [f"y{n}"]) for n in range(40)]
    numbers = {name: f"%{number}" for number, (name, _, _) in enumerate(rows)}
    return [f"{numbers[name]} = {op} {', '.join(map(numbers.get, uses))}" for name, op, uses in rows]


@pytest.mark.parametrize("extra", [(3,), (25,), (2, 17, 30)])
def test_an_insertion_among_lines_of_its_own_shape_does_not_cascade(extra):
    diff = difference(unrolled(), unrolled(extra), VALUE).unified().diff
    assert len(edited_lines(diff)) == 3 * len(extra)


def test_renumbering_cannot_hide_swapped_operands():
    old = ["%0 = load a", "%1 = load b", "%2 = sub %0, %1"]
    assert edited_lines(difference(old, [*old[:2], "%2 = sub %1, %0"], VALUE).unified().diff) == [
        "-%2 = sub %0, %1",
        "+%2 = sub %1, %0",
    ]


@given(*[st.lists(st.tuples(st.sampled_from("ab"), st.integers(0, 6), st.integers(0, 6)), max_size=12)] * 2)
def test_renumbering_is_one_to_one(old, new):
    old, new = ([f"%{a} = {operation} %{b}" for operation, a, b in side] for side in (old, new))
    before, after = (VALUE.findall(" ".join(text)) for text in (new, renumber(old, new, VALUE)))
    assert len(set(before)) == len(set(after)) == len(set(zip(before, after, strict=True)))


def test_a_huge_line_shows_only_where_it_differs():
    half = "0123456789" * 300_000
    diff = difference([f"dense<{half}OLD{half}>"], [f"dense<{half}NEW{half}>"]).unified().diff
    assert len(diff) < 1000
    assert "789OLD012" in diff and "789NEW012" in diff and "+dense<0123" in diff
