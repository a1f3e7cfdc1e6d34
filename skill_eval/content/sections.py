"""The sections of a Markdown file. Each runs from its heading to the next one, of whatever level."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, replace
from itertools import pairwise, takewhile

from markdown_it import MarkdownIt

from skill_eval.core.text import lines_with_endings

OPENING = "(opening text)"
_COMMENT = re.compile(r"^<!--(?:(?!^```|^<!--).)*?-->", re.DOTALL | re.MULTILINE)
_FRONTMATTER = re.compile(r"\A\ufeff?\s*---[ \t]*\r?\n.*?^---[ \t]*(?:\r?\n|\Z)|\A\ufeff?", re.DOTALL | re.MULTILINE)


@dataclass(frozen=True)
class Section:
    title: str
    """No other section of the file has it."""
    level: int
    """That of its heading; 0 for the text above the first."""
    heading: str
    body: str

    @property
    def text(self) -> str:
        return self.heading + self.body

    @property
    def has_text(self) -> bool:
        """False for a heading that only stands over others, or over a rule."""
        return bool(self.body.strip().strip("-*_"))


def split_sections(text: str) -> tuple[str, list[Section]]:
    """The frontmatter, and the sections. Joined, they are the text again."""
    found = _FRONTMATTER.match(text)
    frontmatter = found[0] if found else ""
    lines = lines_with_endings(text[len(frontmatter) :])
    tokens = MarkdownIt("commonmark").disable("html_block").parse(_without_comments("".join(lines)))
    headings = [
        (" ".join(title.content.split()) or "(untitled)", int(token.tag[1]), token.map[0], token.map[1])
        for token, title in pairwise(tokens)
        if token.type == "heading_open" and token.level == 0 and token.map
    ]
    places = [(OPENING, 0, 0, 0), *headings]
    ends = [start for _, _, start, _ in headings] + [len(lines)]
    sections = [
        Section(title, level, "".join(lines[start:below]), "".join(lines[below:end]))
        for (title, level, start, below), end in zip(places, ends, strict=True)
    ]
    return frontmatter, _with_distinct_titles(sections)


def without_sections(text: str, titles: Collection[str]) -> str:
    """The text without these sections. A heading stays for as long as a section below it does."""
    frontmatter, sections = split_sections(text)
    kept = []
    for number, section in enumerate(sections):
        below = _below(sections, number)
        has_rest = any(each.has_text and each.title not in titles for each in below)
        if section.title in titles:
            kept.append(section.heading if has_rest else "")
        elif section.has_text or has_rest or not any(each.title in titles for each in below):
            kept.append(section.text)
    return frontmatter + "".join(kept)


def _without_comments(text: str) -> str:
    """Other HTML is read as Markdown, since skills often have headings inside tags. The lines keep their numbers."""
    return _COMMENT.sub(lambda found: re.sub(r"[^\r\n]", "", found[0]), text)


def _below(sections: list[Section], number: int) -> list[Section]:
    level = sections[number].level
    return list(takewhile(lambda each: each.level > level > 0, sections[number + 1 :]))


def _with_distinct_titles(sections: list[Section]) -> list[Section]:
    """A title that several have gets that of the heading above it, and then a number."""
    times, seen, distinct = Counter(each.title for each in sections), Counter[str](), []
    for number, section in enumerate(sections):
        title = section.title
        above = (each.title for each in reversed(sections[:number]) if 0 < each.level < section.level)
        if times[title] > 1 and (parent := next(above, None)):
            title = f"{parent} > {title}"
        seen[title] += 1
        distinct.append(replace(section, title=f"{title} ({seen[title]})" if seen[title] > 1 else title))
    return distinct
