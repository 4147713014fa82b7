from tests.report.documents import HOSTILE, comparison, finding, row, with_text
from tests.report.html.pages import sample, texts
from triage.compare.logs.findings import group_nodiscard
from triage.model.bisection import Bisection, Step
from triage.model.comparison import StageDiff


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


def test_a_narrow_diff_has_one_column_and_whole_opcodes(show):
    diff = "@@ -1,2 +1,2 @@\n s_nop 0\n-v_mfma_f32_32x32x8f16 a[0:15]\n+v_mfma_f32_16x16x16f16 a[0:3]\n"
    page = show(comparison([row(stages=[StageDiff(name="isa", differs=True, diff=diff)])]))
    page.set_viewport_size({"width": 360, "height": 800})
    old, new = (page.locator(f".{side} mark").first for side in ("deleted", "inserted"))
    assert [each.evaluate("mark => mark.getClientRects().length") for each in (old, new)] == [1, 1]
    assert old.bounding_box()["x"] == new.bounding_box()["x"]
    assert page.inner_text(".diff").count("s_nop") == 1


def test_commands_can_be_copied(show):
    page = show(
        Bisection(culprit="c" * 40, reproduce=["triage", "compare", "a b"], command=["triage", "bisect"])
    )
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    for section, command in (("#path", "triage compare 'a b'"), ("footer", "triage bisect")):
        page.click(f"{section} >> text=Copy")
        page.wait_for_selector(f"{section} >> text=Copied")
        assert page.evaluate("navigator.clipboard.readText()") == command


def test_without_a_clipboard_the_command_is_selected(show):
    page = show(comparison(command=["triage", "diff"]))
    page.evaluate("delete Navigator.prototype.clipboard")
    page.click(".copy")
    assert page.evaluate("getSelection().toString()") == "triage diff"


def test_old_findings_do_not_look_like_new_ones(show):
    findings = [finding(each, status=each, callee=f"{each}_call") for each in ("new", "fixed", "existing")]
    page = show(comparison(findings=findings, nodiscard=group_nodiscard(findings)))
    badges = page.locator(".finding .badge")
    assert badges.all_text_contents() == ["new warning", "fixed warning", "existing warning"]
    assert len(set(badges.evaluate_all("all => all.map(each => getComputedStyle(each).color)"))) == 3
    assert texts(page, "#nodiscard > ul code") == ["new_call"]
    assert texts(page, "#nodiscard .older summary") == ["1 existing violation"]
    assert texts(page, "#nodiscard .older code") == ["existing_call"]
