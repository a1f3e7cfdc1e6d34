"""Finds the newest session of a project among those that Claude Code keeps."""

import re
import unicodedata
from pathlib import Path

from skill_eval.agents.claude_code.session_log.entries import read_entries
from skill_eval.agents.claude_code.session_log.turns import turns_in

_NAME_CHARS = 200
"""Claude Code cuts a longer folder name here, and adds a hash."""


def newest_session(projects: Path, project: Path, with_subfolders: bool) -> Path | None:
    """The file in `projects` of the last session in `project` in which the user asked for something."""
    start = _folder_name(project)
    folders = [each for each in projects.glob("*") if _letters(each.name).startswith(start)]
    files = [file for folder in folders for file in folder.glob("*.jsonl") if file.is_file()]
    for file in sorted(files, key=lambda file: (file.stat().st_mtime_ns, file.name), reverse=True):
        # The name of the folder does not tell my-app from my/app.
        cwd = next((entry.cwd for entry in read_entries(file, []) if entry.cwd), None)
        if cwd is None:
            continue
        started_in = Path(unicodedata.normalize("NFC", cwd)).resolve()
        wanted = Path(unicodedata.normalize("NFC", str(project)))
        if started_in == wanted or (with_subfolders and wanted in started_in.parents):
            turns = turns_in(list(read_entries(file, [])), [])
            if any(turn.is_for_model for turn in turns):
                return file
    return None


def _folder_name(project: Path) -> str:
    """How the names of the folders with the project's sessions start, in the form that `_letters` gives."""
    return _letters(unicodedata.normalize("NFC", str(project))[: _NAME_CHARS // 2])


def _letters(name: str) -> str:
    """Only what Claude Code keeps of a path when it names a folder after it, without the dashes that it puts in."""
    return re.sub(r"[^A-Za-z0-9]", "", name).lower()
