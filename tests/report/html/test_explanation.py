from triage.model.explanation import Explanation, Hunk, KernelExplanation, LineCost, ListedLine, Listing

HOSTILE = "<img src=x onerror=alert(1)>"
LISTING = Listing(
    code="v_mov_b32 v0, 0\nv_fma_f32 v0, v1, v2, v0\ns_cbranch_scc1 .L0\ns_endpgm",
    live_vgprs=[1, 3, 2, 0],
    loop_depths=[0, 1, 1, 0],
    sources=[0, 1, 1, None],
    lines=[ListedLine("k.hip", 3, "float sum = 0;"), ListedLine("k.hip", 5, HOSTILE)],
    total=4,
)
KERNEL = KernelExplanation(
    name="k",
    symbol="k",
    target="gfx90a",
    question="occupancy 4 -> 2",
    hunks=[Hunk(file="k.hip", line=5, diff=f"--- a\n+++ b\n@@ -5 +5 @@\n-old\n+{HOSTILE}\n")],
    lines=[LineCost(file="k.hip", line=5, live_vgprs=(0, 3), scratch=(0, 0), text=HOSTILE)],
    peak_vgprs=(3, 3),
    scratch_instructions=(0, 0),
    old_listing=LISTING,
    new_listing=LISTING,
    is_finished=True,
)


def test_the_source_stands_beside_its_instructions_under_a_plot_with_the_loop_marked(show):
    page = show(Explanation(kernels=[KERNEL]))
    assert page.inner_text("h1") == "Explained: k, by k.hip:5"
    assert page.inner_text(".patch .inserted") == f"+{HOSTILE}"
    assert page.locator(".blamed td").all_inner_texts() == [
        f"k.hip:5 {HOSTILE}",
        "3\n2",
        "v_fma_f32 v0, v1, v2, v0\ns_cbranch_scc1 .L0",
    ]
    loop = page.locator(".pressure .loop").last
    assert (loop.get_attribute("x"), loop.get_attribute("width")) == ("150.0", "300.0")
    page.locator("a", has_text="the peak").last.click()
    assert page.evaluate("document.activeElement.className") == "in-loop blamed"
