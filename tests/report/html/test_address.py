"""The address holds the view, so Back, a reload and a shared link restore it."""

from tests.report.documents import comparison, row
from tests.report.html.pages import is_in_view, many, sample, texts
from triage.model.comparison import StageDiff


def open_kernel(page, name):
    page.get_by_role("link", name=name, exact=True).last.click()


def test_back_returns_to_the_kernel_before(show):
    page = show(many(90))
    open_kernel(page, "k5")
    open_kernel(page, "k80")
    page.go_back()
    assert texts(page, ".open a") == ["k5"] and is_in_view(page, ".open a")
    page.go_back()
    assert texts(page, ".open a") == ["k0"] and is_in_view(page, "h1")
    page.go_forward()
    assert texts(page, ".open a") == ["k5"]


def test_a_link_restores_the_whole_view(show):
    stages = [StageDiff(name="llvm", differs=False), *row().stages]
    document = comparison([row(f"k{n}", stages=stages, target=f"gfx94{n % 2}") for n in range(200)])
    page = show(document)
    page.locator("#search").press_sequentially("k1 vgpr>0")
    page.select_option("#target", "gfx941")
    page.click("th >> text=Kernel")
    page.click("th >> text=Kernel")
    page.uncheck("#grouped")
    page.select_option("#metric", "sgpr")
    open_kernel(page, "k11")
    page.click("[role=tab] >> text=llvm")
    listed = texts(page, ".kernel a")
    assert listed[0] == "k199"

    page = show(document, "#" + page.url.partition("#")[2])
    assert texts(page, ".kernel a") == listed
    assert [page.input_value(each) for each in ("#search", "#target", "#metric")] == [
        "k1 vgpr>0",
        "gfx941",
        "sgpr",
    ]
    assert not page.is_checked("#grouped")
    assert texts(page, "[aria-selected=true]") == ["llvm same"] and is_in_view(page, ".open a")
    page.reload()
    assert texts(page, ".open a") == ["k11"] and is_in_view(page, ".open a")


def test_a_search_is_one_step_back(show):
    page = show(sample())
    page.locator("#search").press_sequentially("blur")
    page.go_back()
    assert page.input_value("#search") == "" and len(texts(page, ".kernel a")) == 3


def test_a_link_to_a_section_keeps_the_view(show):
    page = show(sample())
    page.fill("#search", "sten")
    page.click("nav >> text=Findings")
    page.reload()
    assert texts(page, ".kernel a") == texts(page, ".open a") == ["stencil(float*)"]
    assert is_in_view(page, "#findings h2")


def test_a_link_to_a_missing_kernel_says_so(show):
    page = show(sample(), "#kernel-0123?target=gfx1100&sort=nonsense&stage=none")
    assert "does not list. 7 unchanged kernels are not listed" in page.inner_text("#notice")
    assert is_in_view(page, "#notice") and texts(page, ".open") == []
    open_kernel(page, "blur")
    assert page.is_hidden("#notice")


def test_a_redraw_keeps_the_place_in_a_diff(show):
    diff = "@@ -1,900 +1,900 @@\n" + "".join(f"-v_mov v{n}, 0\n+v_mov v{n}, 1\n s_nop\n" for n in range(450))
    stages = [StageDiff(name="llvm", differs=False), StageDiff(name="isa", differs=True, diff=diff)]
    page = show(comparison([row("long", stages=stages), row("other")]))
    page.click("#stage button")
    page.locator("#stage").evaluate("panel => panel.scrollTop = 12000")
    page.click("th >> text=Kernel")
    page.fill("#search", "other")
    page.fill("#search", "")
    page.click("[role=tab] >> text=llvm")
    page.click("[role=tab] >> text=isa")
    assert page.locator("#stage").evaluate("panel => panel.scrollTop") == 12000


def test_a_second_click_on_a_link_or_point_goes_there_again(show):
    page = show(comparison([*sample().kernels, *many(60).kernels]))
    for selector in (".worst a", ".worst a", ".point.regressed", ".point.regressed"):
        page.evaluate("scrollTo(0, 0)")
        page.click(selector)
        assert page.evaluate("scrollY") > 0 and is_in_view(page, ".open a")
