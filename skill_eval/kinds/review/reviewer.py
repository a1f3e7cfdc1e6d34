"""Finds and reads a subagent's definition."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from skill_eval.agents.claude_code.tools import READ_TOOLS
from skill_eval.core.errors import UsageError, suggest
from skill_eval.core.files import Blob
from skill_eval.core.subject import Subject
from skill_eval.formats.parsing import Notes, read_text
from skill_eval.formats.subjects.skill import split_frontmatter
from skill_eval.project.layout import user_folder

MAX_TURNS = 30
_WITHOUT_EFFECT = ("skills", "effort", "memory", "initialPrompt")


@dataclass(frozen=True)
class Reviewer:
    subject: Subject
    tools: tuple[str, ...]
    model: str | None
    max_turns: int


def find_agent(name: str, project: Path, aliases: Mapping[str, str]) -> Path:
    """A subagent's file, found by its path, its `name`, its file's name or its `persona_name`, in that order."""
    wanted = next((real for alias, real in aliases.items() if alias.casefold() == name.casefold()), name)
    for path in (Path(wanted), project / wanted):
        if path.suffix.lower() == ".md" and path.is_file():
            return path.resolve()
    known = list(_definitions(project))
    for rank in range(3):
        if found := next((path for path, names in known if names[rank].casefold() == wanted.casefold()), None):
            return found
    hint = suggest(wanted, [names[0] or names[1] for _, names in known]) if known else "Give the path to its file."
    raise UsageError(f"There is no agent '{wanted}' in .claude/agents/, agents/ or your own agents. {hint}")


def _definitions(project: Path) -> Iterator[tuple[Path, tuple[str, str, str]]]:
    for folder in (project / ".claude/agents", project / "agents", user_folder() / "agents"):
        for path in sorted(folder.rglob("*.md")):
            frontmatter, _ = split_frontmatter(path, read_text(path, Notes()) or "", Notes())
            yield path, (str(frontmatter.get("name", "")), path.stem, str(frontmatter.get("persona_name", "")))


def read_agent(path: Path, name: str, notes: Notes) -> Reviewer:
    text = read_text(path, notes)
    frontmatter, body = split_frontmatter(path, text or "", notes)
    if text is not None and not body:
        notes.error(path, None, "there are no instructions after the frontmatter. Write the reviewer's prompt.")
    if unused := [key for key in _WITHOUT_EFFECT if frontmatter.get(key)]:
        notes.warn(path, 1, f"these keys have no effect in a review run: {', '.join(unused)}.")
    granted, denied = (re.findall(r"\w+", str(frontmatter.get(key) or "")) for key in ("tools", "disallowedTools"))
    model, turns = str(frontmatter.get("model") or "inherit"), frontmatter.get("maxTurns")
    main = Blob.of(text or "")
    return Reviewer(
        Subject(kind="agent", name=name, path=path, body=body, files={path.name: main}, digest=main.digest[:32]),
        tools=tuple(tool for tool in READ_TOOLS if (tool in granted or not granted) and tool not in denied),
        model=None if model == "inherit" else model,
        max_turns=turns if isinstance(turns, int) and turns > 0 else MAX_TURNS,
    )
