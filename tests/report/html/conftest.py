import pytest
from playwright.sync_api import sync_playwright

from tests.report.documents import rendered
from tests.support.command import tool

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
