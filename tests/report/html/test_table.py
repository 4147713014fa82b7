"""Finding a kernel in the table, and reading it there."""

import pytest
from msgspec.structs import replace

from tests.report.documents import HEAVY, LEAN, comparison, regressed, row
from tests.report.html.pages import is_in_view, many, sample, texts
from triage.model.effect import KernelTime, Signal


def found(page, query):
    page.fill("#search", query)
    return texts(page, ".kernel a")


def test_the_exact_name_comes_first(show):
    names = ["void scan<16, 1>(int)", "prescan", "void scan<1, 16>(int)", "scan"]
    page = show(comparison([row(name, edit="one") for name in names]))
    assert found(page, "void scan<1, 16>(int)") == ["scan<1, 16>(int)"]
    assert found(page, "scan")[0] == "scan"
    page.uncheck("#grouped")
    assert found(page, " scan ") == ["scan", "scan<16, 1>(int)", "scan<1, 16>(int)", "prescan"]


def test_a_label_from_another_format_is_found(show):
    page = show(comparison([row("attend", variant={"BLOCK_M": size}) for size in ("64", "128")]))
    assert found(page, "attend (BLOCK_M=128)") == ["attend"]
    assert texts(page, ".kernel small") == ["BLOCK_M=128"]
    assert found(page, "attend (BLOCK_M=64)  [gfx90a; neutral on gfx942]") == ["attend"]


def test_no_match_mentions_the_unchanged_kernels(show):
    page = show(sample())
    assert found(page, "softmax") == []
    assert "7 unchanged kernels are not listed" in page.inner_text("#table")
    page = show(many(2))
    assert found(page, "softmax") == [] and page.inner_text("#table tbody").strip() == "No kernel matches."


def test_numbers_can_be_compared(show):
    page = show(comparison([*sample().kernels, row("scratch<4>(int)")]))
    for query in ("scratch > 0", "VGPR spills>=12", "occupancy < old", "vgpr = 128 and sgprs != 0 sten"):
        assert found(page, query) == ["stencil(float*)"]
    assert found(page, "vgpr <= 64 l") == ["blur", "axpy", "scratch<4>(int)"]
    assert found(page, "scratch<4>") == ["scratch<4>(int)"]
    assert found(page, "code bytes < 1,000 sten") == ["stencil(float*)"]  # as the table writes numbers
    assert found(page, "agpr < 5") == []  # an unknown count is not zero
    assert found(page, "registers > 5") == [] and "vgpr_spills" in page.inner_text("#table")


def test_a_processor_stands_for_all_its_targets(show):
    targets = {"a": "gfx90a:xnack+", "b": "gfx90a:xnack-", "c": "gfx942"}
    page = show(comparison([row(name, target=target) for name, target in targets.items()]))
    page.select_option("#target", "gfx90a")
    assert texts(page, ".kernel a") == ["a", "b"]
    page.select_option("#target", "gfx90a:xnack-")
    assert texts(page, ".kernel a") == ["b"]


@pytest.mark.parametrize("width", [1280, 420])
def test_the_headings_stay_in_view(show, width):
    page = show(many(100))
    page.set_viewport_size({"width": width, "height": 700})
    page.evaluate("scrollTo(0, 2000)")
    page.wait_for_function("Math.abs(document.querySelector('#table th').getBoundingClientRect().top) < 2")
    assert is_in_view(page, "#sort-kernel")
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_a_row_at_the_bottom_opens_in_view(show):
    page = show(many(100))
    link = page.get_by_role("link", name="k50")
    link.evaluate("link => link.scrollIntoView({block: 'end'})")
    link.click()
    assert is_in_view(page, ".open a") and is_in_view(page, ".diff tr:last-child td")


@pytest.mark.parametrize("edit", [None, "one"])
def test_j_goes_past_the_rows_that_are_drawn(show, edit):
    page = show(many(104, edit=edit))
    if edit:
        page.click(".kernel button")
    page.get_by_role("link", name="k99").focus()
    for key in "jjjjjjk":
        page.keyboard.press(key)
    assert page.evaluate("document.activeElement.textContent") == "k102"
    assert len(texts(page, ".kernel a")) == 104


def signal(kind, effect, measure):
    return Signal(kind=kind, effect=effect, measure=measure, old=1, new=2, message="What it means.")


def test_a_resource_is_coloured_only_if_it_is_behind_the_effect(show):
    spilled = replace(LEAN, vgpr_spills=9, sgpr=30, code_bytes=900)
    signals = [signal("spills", "worse", "VGPR spills"), signal("occupancy", "better", "occupancy")]
    rows = [
        row("traded", old=replace(HEAVY, vgpr_spills=0), new=spilled, effect="mixed", signals=signals),
        row("f64", new=replace(LEAN, vgpr=70), regressions=["vgpr"], signals=[signal("f64", "worse", "f64")]),
        row("leaner", new=replace(LEAN, vgpr=50), effect="neutral"),
    ]
    page = show(comparison(rows))
    assert texts(page, "td.worse") == ["0 → 9"]
    assert texts(page, "td.better") == ["128 → 64", "4 → 8"]


def test_gpu_times_are_shown_and_sort_largest_first(show):
    times = {"old_time": KernelTime(2, 200), "new_time": KernelTime(1, 125)}
    page = show(comparison([regressed(time_share=0.0002), row("hot", time_share=0.6, **times)]))
    page.click("th >> text=GPU time")
    assert texts(page, ".kernel td:nth-child(4)") == ["60.0%+25% a launch", "<0.1%"]
