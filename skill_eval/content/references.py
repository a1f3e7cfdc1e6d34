"""Finds URLs, and issue references that are not links, in Markdown."""

import html
import re
from collections.abc import Collection, Iterator
from functools import cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

# In Thai, Lao, Burmese, Khmer, Chinese, Japanese and Korean, prose follows a URL with no space.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u2014\u2018-\u2026\u3000-\u9fff\uac00-\ud7af\uff00-\uffef"
# These two are compiled on first use: such wide ranges take long enough to slow every command's start.
_URL = rf"(?i)https?://[^\s<>\"'`\[\]|\\{_UNSPACED}]+"
_ADDRESS = rf"(?:://|\bwww\.)[^\s{_UNSPACED}]+"
_HTML_SKIPPED = re.compile(r"<(/?)(?:a(?=\s+href|>)|code\b|pre\b)", re.IGNORECASE)
_BREAK = "\ufffc"
"""Stands where a link, code or the like was left out, so that no reference is read across the gap."""
_CHUNK = 4000


def urls_in(text: str) -> set[str]:
    """The http and https URLs in a text, without the punctuation that follows them."""
    urls = set()
    for url in re.findall(_URL, text):
        # A closing bracket belongs to the URL only if the URL opened it.
        depth = 0
        for bracket in re.finditer(r"[()]", url):
            depth += 1 if bracket[0] == "(" else -1
            if depth < 0:
                url = url[: bracket.start()]
                break
        if "&amp;" in url:
            url = html.unescape(url)
        urls.add(url.rstrip(".,;:!?*_~/"))
    return urls


@cache
def _pattern(forms: tuple[str, ...]) -> re.Pattern[str]:
    options = []
    for form in sorted(forms, key=len, reverse=True):
        gap = r"[ \u00a0\n]?#?" if form[-1].isalnum() else ""
        # A letter before '#' makes it a fragment, as in page.html#812.
        options.append(rf"(?<![A-Za-z0-9_/]){re.escape(form)}{gap}")
    return re.compile(rf"(?:{'|'.join(options) or '(?!)'})[0-9]+(?![A-Za-z0-9_]|\.[0-9])", re.IGNORECASE)


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    # Without text_join, an entity stays a token of its own. Inline markup is parsed only where there is a digit.
    return MarkdownIt("commonmark").enable(["table", "strikethrough"]).disable(["text_join", "inline"])


def bare_references(markdown: str, forms: Collection[str]) -> Iterator[str]:
    """Each reference outside a link, code, a URL or an entity. `forms` are the texts that precede its number."""
    pattern = _pattern(tuple(forms))
    stems = re.compile("|".join(map(re.escape, forms)) or "(?!)", re.IGNORECASE)
    if not stems.search(markdown) or not re.search(r"[0-9]", markdown):
        return
    parser = _parser()
    definitions: dict[str, Any] = {}
    for block in parser.parse(markdown, definitions):
        if block.type in ("inline", "html_block"):
            for chunk in _chunks(block.content):
                if stems.search(chunk) and re.search(r"[0-9]", chunk):
                    tokens = parser.inline.parse(chunk, parser, definitions, [])
                    yield from pattern.findall(re.sub(_ADDRESS, _BREAK, "".join(_prose(tokens))))


def _chunks(text: str) -> Iterator[str]:
    """A paragraph in pieces, cut where a link is least likely. The inline parser is quadratic in their length."""
    start = 0
    while len(text) - start > _CHUNK:
        cuts = (text.rfind(mark, start + _CHUNK // 2, start + _CHUNK) for mark in ("\n", " [", ") ", " "))
        end = next((cut + 1 for cut in cuts if cut > 0), start + _CHUNK)
        yield text[start:end]
        start = end
    yield text[start:]


def _prose(tokens: "list[Token]") -> Iterator[str]:
    """The text that a reader sees outside links and code, with a mark where something was left out."""
    skipping = False
    for token in tokens:
        if token.type == "link_open":
            skipping = bool(token.attrs.get("href"))
            yield _BREAK
        elif token.type == "link_close":
            skipping = False
        elif token.type == "html_inline":
            if tag := _HTML_SKIPPED.match(token.content):
                skipping = not tag[1]
            yield _BREAK if tag else " "
        elif skipping or token.type in ("code_inline", "image"):
            yield _BREAK
        elif token.info == "entity":
            yield token.content if token.content.isspace() else _BREAK
        else:
            yield "\n" if token.type.endswith("break") else token.content
