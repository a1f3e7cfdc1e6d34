"""Every relative link in the README and the manual leads somewhere, and no page is missing from the lists of pages."""

import re
from collections import Counter
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).resolve().parents[2]
README = ROOT / "README.md"
INDEX = ROOT / "docs/README.md"
PAGES = sorted((ROOT / "docs").glob("*.md"))


def tokens_of(page):
    return MarkdownIt().enable("table").parse(page.read_text("utf-8"))


def relative_links(page):
    """The address of each link and image that stays inside the repository."""
    for token in tokens_of(page):
        for child in token.children or ():
            address = child.attrGet("href") or child.attrGet("src")
            if address and not urlsplit(address).scheme:
                yield address


def target_of(page, address):
    path = unquote(urlsplit(address).path)
    return (page.parent / path).resolve() if path else page


def anchors_of(page):
    """The anchors that GitHub gives the page's headings. It numbers a heading that is repeated."""
    tokens, seen = tokens_of(page), Counter()
    for index, token in enumerate(tokens):
        if token.type == "heading_open":
            title = "".join(child.content for child in tokens[index + 1].children)
            anchor = re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-")
            yield f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor
            seen[anchor] += 1


def broken_links(page):
    for address in relative_links(page):
        target, anchor = target_of(page, address), unquote(urlsplit(address).fragment)
        if not target.exists() or (anchor and (target.suffix != ".md" or anchor not in anchors_of(target))):
            yield address


def name_of(page):
    return page.relative_to(ROOT).as_posix()


@pytest.mark.parametrize("page", [README, *PAGES], ids=name_of)
def test_every_relative_link_and_anchor_resolves(page):
    assert list(broken_links(page)) == []


@pytest.mark.parametrize("listing", [README, INDEX], ids=name_of)
def test_every_page_is_listed(listing):
    linked = {target_of(listing, address) for address in relative_links(listing)}
    assert [page.name for page in PAGES if page != listing and page not in linked] == []


def test_a_missing_file_image_or_heading_is_found(tmp_path):
    (tmp_path / "other.md").write_text("## The `run` flag's use\n\n```sh\n# a comment\n```\n", encoding="utf-8")
    page = tmp_path / "page.md"
    page.write_text(
        "# Top\n\n[a](#top) [b](other.md#the-run-flags-use) [c](https://example.com/x) `[d](code.md)`\n\n"
        "| Broken |\n|---|\n| [e](gone.md) ![f](gone.png) [g](#gone) [h](other.md#a-comment) |\n",
        encoding="utf-8",
    )
    assert list(broken_links(page)) == ["gone.md", "gone.png", "#gone", "other.md#a-comment"]
