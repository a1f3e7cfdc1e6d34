"""People read "with the skill" and "without the skill". The arms' own names are only for stored files and code."""

import ast
import re
from pathlib import Path

import pytest

import skill_eval

PACKAGE = Path(skill_eval.__file__).parent
TOP = Path(__file__).parent.parent

JARGON = re.compile(r"(?<![\w-])(?:treatment|control)s?(?![\w-])", re.IGNORECASE)
"""A key such as control_passes or cache_control is one word, and so does not match."""
ARM_NAMES = {"TREATMENT", "CONTROL"}

ALLOWED = {
    "core/suite.py": {"treatment", "control"},  # the stored names of the arms
    "content/documents/offline_copy.py": {"control", "controls"},  # elements of an Office document
}


def strings(source):
    """Each string that a module could print, with its line. An arm's stored name counts where it stands among words."""
    tree = ast.parse(source)
    skipped = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in skipped:
            yield node.lineno, node.value
        elif isinstance(node, ast.JoinedStr):
            has_words = any(isinstance(part, ast.Constant) and " " in part.value for part in node.values)
            fields = (part.value for part in node.values if isinstance(part, ast.FormattedValue))
            names = (field.id for field in fields if isinstance(field, ast.Name) and field.id in ARM_NAMES)
            yield from ((node.lineno, name) for name in names if has_words)


def shown_text(template):
    """What a reader of the page can see of a template: its text, its titles and labels, and its quoted phrases."""
    template = re.sub(r"\{#.*?#\}|<!--.*?-->|<(script|style)\b.*?</\1>", " ", template, flags=re.DOTALL)
    code = re.compile(r"\{\{.*?\}\}|\{%.*?%\}", re.DOTALL)
    quoted = (found[1:-1] for each in code.findall(template) for found in re.findall(r"\"[^\"]*\"|'[^']*'", each))
    markup = code.sub(" ", template)
    labels = re.findall(r"\b(?:title|alt|aria-label|placeholder|data-label)=\"([^\"]*)\"", markup)
    return "\n".join([re.sub(r"<[^>]*>", " ", markup), *labels, *(text for text in quoted if " " in text)])


def lines_with_jargon(text):
    return [line.strip() for line in text.splitlines() if JARGON.search(line)]


def test_no_message_names_an_arm_as_the_code_does():
    found = []
    for path in sorted(PACKAGE.rglob("*.py")):
        name = path.relative_to(PACKAGE).as_posix()
        for line, text in strings(path.read_text("utf-8")):
            if JARGON.search(text) and text not in ALLOWED.get(name, ()):
                found.append(f"{name}:{line}: {text}")
    assert not found, "\n".join(["Use the words of core/arm_names.py, or the constants of core/suite.py.", *found])


def test_no_page_starter_or_slash_command_does():
    pages = sorted((TOP / "templates").rglob("*.html"))
    texts = {path: shown_text(path.read_text("utf-8")) for path in pages}
    plain = [*(TOP / "templates" / "starter").iterdir(), *(TOP / "skills").glob("*/SKILL.md")]
    texts |= {path: path.read_text("utf-8") for path in plain}
    assert pages
    assert not [f"{path.name}: {line}" for path, text in texts.items() for line in lines_with_jargon(text)]


@pytest.mark.parametrize(
    ("source", "is_found"),
    [
        ('say("The control\'s answer.")', True),
        ('say(f"{n} in Treatment")', True),
        ('say(f"{n} in {CONTROL}")', True),
        ('name = f"{CONTROL}-again"', False),
        ('"""About the control."""\nkey = "control_passes"', False),
    ],
)
def test_the_search_of_code_tells_words_from_keys(source, is_found):
    assert any(JARGON.search(text) for _, text in strings(source)) == is_found


@pytest.mark.parametrize(
    ("template", "is_found"),
    [
        ("<th>Control</th>", True),
        ('<b title="the control">1</b>', True),
        ('{{ tile("Against the control") }}', True),
        ('<b class="control">{{ effect.control }}</b>{% if arm == "control" %}{% endif %}{# control #}', False),
    ],
)
def test_the_search_of_pages_tells_words_from_keys(template, is_found):
    assert bool(lines_with_jargon(shown_text(template))) == is_found
