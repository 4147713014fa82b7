"""The manual's relative links and anchors resolve, and the README leads to every page."""

import re
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).resolve().parents[1]
MANUAL = sorted((ROOT / "docs").rglob("*.md"))
PAGES = [*sorted(ROOT.glob("*.md")), *MANUAL]
# GitHub drops these from a heading: "Signals: is the change bad?" becomes signals-is-the-change-bad.
PUNCTUATION = re.compile(r"[^\w -]")
# docs/guides/debuggers.md, in a message or a docstring
PAGE_IN_SOURCE = re.compile(r"\bdocs/[\w/-]+\.md\b")


@cache
def tokens(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text())


def anchors(page):
    headings = (tokens(page)[i + 1] for i, token in enumerate(tokens(page)) if token.type == "heading_open")
    titles = ("".join(child.content for child in heading.children) for heading in headings)
    return {PUNCTUATION.sub("", title.lower()).replace(" ", "-") for title in titles}


def relative_links(page):
    """Yield the file and the anchor of each link or picture that points into the repository."""
    for token in tokens(page):
        for child in token.children or ():
            address = child.attrs.get("href") or child.attrs.get("src")
            if address and not (url := urlsplit(address)).scheme:
                yield ((page.parent / unquote(url.path)).resolve() if url.path else page), url.fragment


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_resolve(page):
    broken = [
        f"{file}#{anchor}"
        for file, anchor in relative_links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    assert broken == []


def test_the_readme_links_every_page():
    linked = {file for file, _ in relative_links(ROOT / "README.md")}
    assert len(MANUAL) > 20
    assert [page for page in MANUAL if page not in linked] == []


def test_pages_that_the_source_names_exist():
    sources = (file for folder in ("triage", "bisect", "printers") for file in (ROOT / folder).rglob("*.py"))
    named = {name for file in sources for name in PAGE_IN_SOURCE.findall(file.read_text())}
    assert named
    assert [name for name in named if not (ROOT / name).is_file()] == []
