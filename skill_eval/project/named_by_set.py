"""What a set names outside its own folder, such as a requirements file, a script or a helper skill.

It is asked of every set on each commit, so it scans the text and does not load the set.
"""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from skill_eval.formats.base import EXTRAS_FILE
from skill_eval.formats.case_folders import folders_holding
from skill_eval.formats.parsing import Notes, find, read_text
from skill_eval.formats.trees import real_path
from skill_eval.project.inventory import Inventory
from skill_eval.project.layout import project_of
from skill_eval.project.target import Target

_CASE_FILES = ("case.yaml", "prompt.md", "scenario.json")
_SETUP_BLOCK = re.compile(r"^[ \t]*(`{3,}|~{3,})[^\n]*\bsetup\b[^\n]*\n(.*?)^[ \t]*\1", re.I | re.M | re.S)
_UPWARDS = re.compile(r"""(?<![\w.])\.\./[^\s"'`,;&|<>(){}\[\]\\]*""")
_QUOTED_UPWARDS = re.compile(r"""["'](\.\./[^"'\n]+)["']""")
_REQUIREMENTS = re.compile(r"(?<![\w./-])[\w./-]+\.(?:txt|in)\b")
_INCLUDE = re.compile(r"^\s*(?:-r|--requirement)[\s=]*(\S+)", re.M)
_SKILLS_KEY = re.compile(r"""\bskills["']?[ \t]*:(\s*\[[^\]]*\]|.*(?:\n[ \t]*-.*)*)""")


def named_by_set(target: Target, inventory: Inventory) -> set[Path]:
    """The files and folders that the set's setup and inputs name. They need not exist."""
    paths = target.format.named_inputs(target.source, target.subject) if target.format else set()
    definitions = list(_definitions(target))
    for file, text in definitions:
        written = [*_UPWARDS.findall(text), *_QUOTED_UPWARDS.findall(text)]
        written += _REQUIREMENTS.findall(text)
        paths.update(real_path(file.parent, name) for name in written)
    for name in _skills_in(definitions):
        starts = filter(None, (target.source, target.subject, project_of(target.source)))
        paths.update([real_path(start, name) for start in starts] if "/" in name else inventory.named(name))
    # A folder above the set is named as a place to work in, or as the plugin under test.
    return _with_included({path for path in paths if not target.source.is_relative_to(path)})


def skills_in_setup(target: Target) -> set[str]:
    """The names and paths under the `skills` key of the set's setup blocks."""
    return _skills_in(_definitions(target))


def _skills_in(definitions: Iterable[tuple[Path, str]]) -> set[str]:
    values = [value for _, text in definitions for value in _SKILLS_KEY.findall(text)]
    return {name for value in values for name in re.findall(r"[\w.][\w.:/-]*", re.sub(r"#.*", "", value))}


def _definitions(target: Target) -> Iterator[tuple[Path, str]]:
    """Each of the set's files that can name a path, with the part of its text that can."""
    if scenarios := find(target.source, "scenarios.md"):
        yield scenarios, "\n".join(block for _, block in _SETUP_BLOCK.findall(_text(scenarios)))
    if extras := find(target.evals, EXTRAS_FILE):
        yield extras, _text(extras)
    for case in () if scenarios else folders_holding(target.source, _CASE_FILES):
        for file in filter(None, (find(case, name) for name in _CASE_FILES)):
            yield file, _text(file)


def _with_included(paths: set[Path]) -> set[Path]:
    """The paths, and the requirements files that those among them include."""
    unread = list(paths)
    while unread:
        file = unread.pop()
        if file.suffix.lower() in (".txt", ".in"):
            included = {real_path(file.parent, name) for name in _INCLUDE.findall(_text(file))} - paths
            paths |= included
            unread += included
    return paths


def _text(file: Path) -> str:
    return read_text(file, Notes()) or ""
