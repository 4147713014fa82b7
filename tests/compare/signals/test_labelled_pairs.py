"""Each signal on real compiler output, from gfx9 to gfx12. docs/reference/signals.md states the score."""

import pytest

from tests.compare.signals.labelled_pairs import ALL, PAIRS, source
from tests.support.gpu_code import BARE, PRELUDE, compile_hip, diff


@pytest.fixture(scope="module", params=ALL)
def sides(request, tmp_path_factory):
    folder, target = tmp_path_factory.mktemp("pairs"), request.param
    flags = (*BARE, "-O3", "-w", "-gline-tables-only")
    return [
        compile_hip(folder / f"{side}.co", source(side, target), *flags, targets=[target])
        for side in ("old", "new")
    ]


def test_a_harmful_edit_gives_its_signal_and_a_harmless_one_is_no_regression(sides):
    for row in diff(*sides).kernels:
        label = PAIRS[row.name].label
        worse = {signal.kind: signal for signal in row.signals if signal.effect == "worse"}
        assert (row.status, row.is_regression) == ("changed", label is not None), (row.name, row.signals)
        if label:
            assert label in worse, (row.name, row.signals)
            assert worse[label].in_loop == (
                "loop" in row.name or label == "loop-size" or "mfma" in row.name
            ), row.name
        else:
            assert row.regressions == []


def test_undoing_an_edit_is_no_regression(sides):
    for row in diff(*reversed(sides)).kernels:
        if not PAIRS[row.name].trades:
            assert not row.is_regression, (row.name, row.signals)
            assert row.effect == "better" or PAIRS[row.name].label is None, row.name


def test_a_signal_names_its_source_line_and_weighs_more_in_a_loop(sides):
    rows = {row.name: row for row in diff(*sides).kernels}
    outside, inside = rows["double_literal"], rows["double_literal_in_a_loop"]
    assert list(rows).index(inside.name) < list(rows).index(outside.name)
    lines = source("new", outside.target).split("\n")
    (place,) = outside.signals[0].lines
    assert place.file.endswith("new.hip")
    assert "* 0.1;" in lines[place.line - 1 - PRELUDE.count("\n")]
