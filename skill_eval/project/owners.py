"""Finds the skill or plugin that a set belongs to, when the user named only the set."""

import glob
from pathlib import Path

from skill_eval.formats.parsing import find
from skill_eval.formats.recognition import Format, items_in, json_sets, peek
from skill_eval.formats.subjects.plugin import MANIFESTS, is_plugin
from skill_eval.formats.tessl.rules import has_rules
from skill_eval.system.git import repository_of

MAX_LEVELS = 6


def _above(source: Path) -> list[Path]:
    """Nearest first, within the repository and below the home folder."""
    top, home = repository_of(source), Path.home().resolve()
    folders = [folder for folder in (source, *source.parents)[:MAX_LEVELS] if folder.is_dir()]
    return [
        folder
        for folder in folders
        if folder == top or (folder.is_relative_to(top or folder) and not home.is_relative_to(folder))
    ]


def owner_of(source: Path, kind: Format) -> Path | None:
    if kind == "native":
        return source.parent if find(source.parent, "SKILL.md") else None
    if kind == "plugin":
        return next(filter(is_plugin, _above(source)), None)
    names, several = _skills_named(source) if kind == "json" else ([], False)
    for folder in _above(source):
        if find(folder, "SKILL.md") or (kind == "tessl" and has_rules(folder)):
            return folder
        on_the_way = [part.removesuffix(".json") for part in reversed(source.relative_to(folder).parts)]
        for name in [] if several else map(glob.escape, [*names, *on_the_way]):
            for pattern in (f"skills/{name}", f".claude/skills/{name}", f"skills/*/{name}", f"plugins/*/skills/{name}"):
                if main := next(folder.glob(f"{pattern}/SKILL.md"), None):
                    return main.parent
        skills = list(folder.glob("skills/*/SKILL.md"))
        if len(skills) == 1 and not several:
            return skills[0].parent
        if skills or any((folder / manifest).is_file() for manifest in MANIFESTS):
            return folder
    return None


def _skills_named(source: Path) -> tuple[list[str], bool]:
    """The skills that the files say they are for, and whether their cases name more than one."""
    documents = [peek(path) for path in json_sets(source)]
    whole = [data.get(key) for data in documents if isinstance(data, dict) for key in ("skill_name", "skill")]
    items = [item for data in documents for _, item in items_in(data) if isinstance(item, dict)]
    each = {name for item in items for key in ("skill", "expect_skill") if isinstance(name := item.get(key), str)}
    return [name for name in (*whole, *each) if isinstance(name, str) and name == Path(name).name != ""], len(each) > 1
