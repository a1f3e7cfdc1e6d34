"""Replacing a skill's description."""

from pathlib import Path

import pytest

from skill_eval.formats.parsing import Notes
from skill_eval.formats.subjects.description import with_description
from skill_eval.formats.subjects.skill import split_frontmatter

OLD = [
    "description: Plain.\n",
    "description: Broken: YAML.\n",
    "description: >-\n  Folded,\n\n  in two parts.\n",
    'description: "Quoted and\n  wrapped."\n',
    "",
]


@pytest.mark.parametrize("new", ["Plain words.", 'Use for: "x" # y \\ z', "true", "é [a]"])
@pytest.mark.parametrize("old", OLD)
def test_only_the_description_changes(old, new):
    text = f"---\nname: x\n{old}metadata:\n  description: inner\n---\ndescription: body\n"
    changed = with_description(text, new)
    keys = {"name": "x", "description": new, "metadata": {"description": "inner"}}
    assert split_frontmatter(Path(), changed, Notes()) == (keys, "description: body")
    assert with_description("\ufeff" + text.replace("\n", "\r\n"), new) == "\ufeff" + changed.replace("\n", "\r\n")


def test_a_file_without_frontmatter_gets_one():
    assert with_description("Body.\n", "New.") == "---\ndescription: New.\n---\nBody.\n"
