"""The page leads from a kernel to the edits of its source, and on to the next command."""

from tests.report.documents import HOSTILE, comparison, regressed, row
from tests.report.html.pages import texts
from triage.model.bisection import Bisection
from triage.model.source_change import Commit, FileEdit

LAUNCH = FileEdit(
    path="include/launch.h",
    status="changed",
    diff="--- a\n+++ b\n@@ -5 +5 @@\n-int kBlock = 256;\n+int kBlock = 1024;\n",
    commits=[Commit("b" * 40, "Document it"), Commit("a" * 40, "Allow larger blocks")],
)
SCRIPT = FileEdit(path="CMakeLists.txt", status="changed", note="It is too long.", is_build_script=True)


def test_a_kernel_shows_its_own_edits_and_the_page_lists_them_all(show):
    rows = [
        regressed(edited_files=["include/launch.h", "past/the/limit.h"]),
        row("blur", added_flags=["-ffast-math"]),
    ]
    page = show(comparison(rows, source_changes=[SCRIPT, LAUNCH], more_source_changes=1))
    assert texts(page, ".edits mark") == ["256", "1024"]
    assert texts(page, ".edits summary span") == [f"{'b' * 12} Document it · {'a' * 12} Allow larger blocks"]
    assert "1 more file" in page.inner_text(".edits")
    page.get_by_role("link", name="blur").click()
    assert texts(page, ".edits") == [] and "gained -ffast-math" in page.inner_text(".detail")
    assert texts(page, "#source summary code") == ["CMakeLists.txt (a build script)", "include/launch.h"]
    page.click("#source summary")
    page.wait_for_selector("#source >> text=It is too long.")


def test_files_that_another_compile_may_have_read_are_called_so(show):
    guessed = row(edited_files=[LAUNCH.path], edited_files_are_exact=False)
    assert texts(show(comparison([guessed], source_changes=[LAUNCH])), ".edits h3") == [
        "Edited files that the build read"
    ]


def test_a_bisection_starts_with_the_patch_and_ends_with_the_next_command(show):
    page = show(
        Bisection(culprit="a" * 40, patch=[LAUNCH], more_patch_files=2, next_command=["triage", "attach"])
    )
    assert texts(page, "main > section:first-of-type mark") == ["256", "1024"]
    assert "2 more files" in page.inner_text("#patch")
    assert texts(page, "main > :last-child .command > *") == ["triage attach", "Copy"]


def test_hostile_source_stays_text(show):
    edit = FileEdit(
        path=HOSTILE,
        status="added",
        diff=f"@@ -0 +1 @@\n+{HOSTILE}",
        note=HOSTILE,
        commits=[Commit("a", HOSTILE)],
    )
    kernel = regressed(edited_files=[HOSTILE], added_flags=[HOSTILE])
    page = show(comparison([kernel], source_changes=[edit], next_command=[HOSTILE]))
    assert page.locator("img").count() == 0 and page.inner_text(".edits").count("<img src=x") == 4
