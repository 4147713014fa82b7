import pytest
from playwright.sync_api import sync_playwright

from tests.report.documents import DIFF, HOSTILE, comparison, finding, regressed, rendered, row, with_text
from tests.support.command import tool
from triage.model.bisection import Bisection, Step
from triage.model.comparison import OutsideDiff, StageDiff

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=tool("chromium"), args=[*QUIET, "--no-first-run"])


@pytest.fixture
def show(browser, tmp_path):
    """Opens a document. Any error, dialog or request for another file fails the test."""
    page, trouble = browser.new_page(), []
    page.set_default_timeout(120_000)
    for event in ("pageerror", "console", "dialog"):
        page.on(event, lambda happening: trouble.append(happening))
    page.on(
        "request", lambda request: request.url.startswith(tmp_path.as_uri()) or trouble.append(request.url)
    )

    def show(document, anchor=""):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.html"
        path.write_text(rendered(document, "html"), encoding="utf-8")
        page.goto(path.as_uri() + anchor)
        return page

    yield show
    page.close()
    assert trouble == []


def texts(page, selector):
    return page.locator(selector).all_text_contents()


def sample():
    stages = [StageDiff(name="ttir", differs=False), *row().stages]
    rows = [regressed(stages=stages), row("blur", target="gfx942"), row("axpy", status="added", old=None)]
    return comparison(
        rows, 7, findings=[finding(status="new")], outside_kernels=[OutsideDiff(name="main", diff=DIFF)]
    )


def test_the_verdict_comes_first_and_the_worst_kernel_is_open(show):
    page = show(sample())
    assert page.inner_text("body").startswith("2 of 10 kernels changed, 1 regressed, 1 added")
    assert texts(page, ".detail .deleted mark") == ["v_add_f32"]
    assert texts(page, ".detail .inserted mark") == ["v_sub_f32"]
    assert texts(page, ".detail .source") == ["scale.hip:12"]
    assert "scratch 0 → 24 +24" in page.inner_text(".mix")
    assert "hipFree(p);" in page.inner_text("#findings")
    assert "v_sub_f32" in page.inner_text("#outside")


def test_the_plot_marks_regressions_and_leads_to_the_kernel(show):
    page = show(sample())
    assert texts(page, ".point.regressed") == ["stencil(float*): 8 → 4"]
    page.click("circle.point")
    page.wait_for_selector(".open >> text=blur")
    page.select_option("#metric", "vgpr")
    assert texts(page, ".point.regressed") == ["stencil(float*): 64 → 128"]


def test_search_filter_and_sort(show):
    page = show(sample())
    page.click("th >> text=Kernel")
    assert texts(page, ".kernel a") == ["axpy", "blur", "stencil(float*)"]
    page.click("th >> text=VGPR spills")
    assert texts(page, ".kernel a")[0] == "stencil(float*)"
    page.select_option("#target", "gfx90a")
    page.select_option("#status", "added")
    assert texts(page, ".kernel a") == ["axpy"]
    page.select_option("#status", "")
    page.fill("#search", "STEN")
    assert texts(page, ".kernel a") == ["stencil(float*)"]


def test_the_keyboard_is_enough(show):
    page = show(sample())

    def press(*keys):
        for key in keys:
            page.keyboard.press(key)

    press("j", "ArrowLeft")
    assert page.inner_text("[role=tabpanel]") == "The same on both sides."
    press("j", "Enter")
    assert texts(page, ".open a") == ["blur"]
    press("Escape")
    assert texts(page, ".detail") == []
    press("/", "a", "x", "Enter", "Enter")
    assert texts(page, ".open a") == ["axpy"]


def test_light_and_dark(show):
    page = show(sample())

    def background():
        return page.locator("body").evaluate("body => getComputedStyle(body).backgroundColor")

    light = background()
    page.emulate_media(color_scheme="dark")
    assert background() != light
    page.click("#theme")
    assert background() == light


def test_ten_thousand_kernels_with_one_edit_read_as_one_and_each_has_a_link(show):
    link = show(comparison([row("k9876")])).get_attribute(".kernel a", "href")
    document = comparison([row(f"k{n}", edit="one") for n in range(10_000)])
    page = show(document)
    assert texts(page, ".kernel button") == ["▸ 10,000 kernels with the same edit"]
    page.click(".kernel button")
    assert page.locator(".kernel").count() == 101
    page.uncheck("#grouped")
    page.click("#more")
    assert page.locator(".kernel").count() == 600
    assert texts(show(document, link), ".open a") == ["k9876"]


def test_a_bisection_shows_its_path(show):
    steps = [
        Step(commit=c * 40, verdict=v, cached=False) for c, v in (("a", "good"), ("e", "skip"), ("c", "bad"))
    ]
    page = show(Bisection(culprit="c" * 40, steps=steps, comparison=sample()))
    assert texts(page, ".steps .badge") == ["good", "skip", "bad", "culprit"]
    assert texts(page, ".open a") == ["stencil(float*)"]


def test_hostile_text_stays_text(show):
    for document in with_text(HOSTILE):
        page = show(document)
        for link in page.locator(".kernel:not(.open) a").all()[:1]:
            link.click()
        assert page.locator("img").count() == 0 and page.locator("script").count() == 2
        assert "<img src=x" in page.inner_text("main")


def test_the_plot_marks_a_kernel_only_for_the_resource_that_got_worse(show):
    page = show(sample())
    assert page.locator(".point.regressed").count() == 1
    page.select_option("#metric", "sgpr")
    assert page.locator(".point.regressed").count() == 0


def test_an_open_diff_fits_a_narrow_window(show):
    page = show(sample())
    page.set_viewport_size({"width": 420, "height": 800})
    box = page.locator(".detail .diff").bounding_box()
    assert box["x"] + box["width"] <= 420
