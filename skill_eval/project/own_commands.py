"""Recognises the slash commands that `skill-eval install` writes, as any release wrote them."""

from pathlib import Path

from skill_eval.formats.parsing import Notes, read_text
from skill_eval.formats.subjects.skill import split_frontmatter
from skill_eval.project.layout import main_file

_GRANTS = {
    "eval": ("Bash(skill-eval run *)", "Bash(skill-eval wait *)"),
    "eval-agents": ("Bash(skill-eval review *)", "Bash(skill-eval wait *)"),
}
"""By the command's name, what its frontmatter has always allowed."""


def is_own_command(skill: Path) -> bool:
    """Whether this folder holds one. A user's skill that only has the same name does not count."""
    if skill.name not in _GRANTS or (file := main_file(skill)) is None:
        return False
    frontmatter, _ = split_frontmatter(file, read_text(file, Notes()) or "", Notes())
    return all(grant in str(frontmatter.get("allowed-tools")) for grant in _GRANTS[skill.name])
