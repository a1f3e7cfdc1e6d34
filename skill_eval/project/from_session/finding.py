"""Finds the session file that the user means."""

from pathlib import Path

from skill_eval.agents.claude_code.session_log.newest import newest_session
from skill_eval.core.errors import UsageError, short_path
from skill_eval.project.layout import top_of, user_folder
from skill_eval.system.disk import typed_path

LAST = "last"


def session_file(typed: str) -> Path:
    """The file with this path, or for `last` the newest session of the project around the current folder."""
    projects = user_folder() / "projects"
    if typed != LAST:
        if not typed_path(typed).is_file():
            raise UsageError(
                f"--from-session {typed or repr('')} is not a file. Name a session's .jsonl file from a folder in "
                f"{short_path(projects)}, or write `{LAST}` for this project's newest."
            )
        return typed_path(typed).absolute()
    here = Path.cwd().resolve()
    top = top_of(here)
    if found := newest_session(projects, top or here, with_subfolders=top is not None):
        return found
    raise UsageError(
        f"{short_path(projects)} has no session that was started in {top or here}. Run this where you ran Claude Code, "
        "or name the session's .jsonl file. If Claude Code keeps its files elsewhere, set CLAUDE_CONFIG_DIR."
    )
