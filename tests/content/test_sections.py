"""A Markdown file's sections, and patches that git takes."""

import subprocess

import pytest

from skill_eval.content.patches import patch_of
from skill_eval.content.sections import OPENING, split_sections, without_sections

TEXT = """\
---
# a comment
name: x
---
Opening.
# Title
## Steps
Do it.
```sh
# no heading
```
### Example
One.
## Checks

### Example
Two.
<!--
# old
-->

Last
----
> # quoted
"""
TITLES = [OPENING, "Steps", "Steps > Example", "Checks > Example", "Last"]


@pytest.mark.parametrize("text", [TEXT, "\ufeff\n" + TEXT.replace("\n", "\r\n"), TEXT.rstrip()])
def test_the_sections_make_up_the_text(text):
    frontmatter, sections = split_sections(text)
    assert [each.title for each in sections if each.has_text] == TITLES
    assert frontmatter + "".join(each.text for each in sections) == text == without_sections(text, [])


def test_a_heading_stays_as_long_as_a_section_below_it():
    assert without_sections(TEXT, ["Steps"]) == TEXT.replace("Do it.\n```sh\n# no heading\n```\n", "")
    assert "## Checks" not in without_sections(TEXT, ["Checks > Example"])
    assert without_sections(TEXT, TITLES) == TEXT.partition("Opening")[0]


def test_a_heading_inside_a_tag_is_one():
    assert [each.title for each in split_sections("<rules>\n## One\na\n## Two\nb\n</rules>\n")[1][1:]] == ["One", "Two"]


def test_git_applies_a_patch_byte_for_byte(tmp_path):
    changes = {
        "a b/é.md": (b"\xef\xbb\xbfone\r\ntwo\r\nthree", b"\xef\xbb\xbfone\r\nthree\r\n"),
        "gone.md": (b"caf\xe9\n", None),
        "new.json": (None, b"{}"),
    }
    (tmp_path / "a b").mkdir()
    for name, (before, _) in changes.items():
        if before:
            (tmp_path / name).write_bytes(before)
    subprocess.run(["git", "-c", "core.autocrlf=false", "apply"], input=patch_of(changes), cwd=tmp_path, check=True)
    for name, (_, after) in changes.items():
        assert ((tmp_path / name).read_bytes() if (tmp_path / name).exists() else None) == after
