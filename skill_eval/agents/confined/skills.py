"""Lets an agent find the skills of a trial, which lie where they do for Claude Code.

The workspace is then the same for every agent, and so are the paths in transcripts.
"""

import os
import re
import shutil
from collections.abc import Mapping
from pathlib import Path

from skill_eval.execution.workspace import Workspace

_IN_WORKSPACE = re.compile(r"\.claude/skills/[^/]+/SKILL\.md")
_IN_PLUGIN = re.compile(r"plugins/[^/]+/(?!.*\.claude/).*SKILL\.md")


def link_skills(workspace: Workspace, links: Path) -> dict[str, Path]:
    """Puts a link to each installed skill into `links`, and returns each skill's real folder by the link's name."""
    trial = workspace.trial
    files = [workspace.path / path for path in trial.context | trial.files if _IN_WORKSPACE.fullmatch(path)]
    files += [workspace.folder / path for path in trial.outside_files if _IN_PLUGIN.fullmatch(path)]
    folders = {file.parent.name: file.parent for file in reversed(files)}
    # A name that begins another would otherwise be replaced inside it.
    for name in sorted(folders, key=len, reverse=True):
        if os.name == "posix":
            (links / name).symlink_to(folders[name])
        else:  # Windows lets few users make a link
            shutil.copytree(folders[name], links / name)
        place = folders[name].relative_to(workspace.folder).as_posix()
        workspace.equipment.portable_names[links / name] = f"/{place}"
    return folders


def plugins_of(skills: Mapping[str, Path], workspace: Workspace) -> dict[str, str]:
    """The plugin of each of these skills that is part of one. Claude Code, and so a set, calls it plugin:skill."""
    places = {name: folder.relative_to(workspace.folder).parts for name, folder in skills.items()}
    return {name: parts[1] for name, parts in places.items() if parts[0] == "plugins"}
