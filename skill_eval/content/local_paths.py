"""Takes one machine's paths out of a text: the project's become relative, and a home folder becomes ~."""

import re
from collections.abc import Iterable, Mapping
from pathlib import PurePath

_SLASH = r"(?:/|\\{1,2})"
_START = r"(?:(?<![\w.~/\\-])|(?<=file://)|(?<=file:///)|(?<=\\[nt])|(?<=\s-[A-Za-z]))"
_END = r"(?![\w-]|\.\w)"
_NAME = r"[\w][\w.@-]*(?<!\.)"
_ANY_HOME = (
    rf"(?i:[a-z]:|/mnt/[a-z]|/[a-z]){_SLASH}[Uu]sers{_SLASH}(?:{_NAME}(?: {_NAME}){{1,2}}(?={_SLASH})|{_NAME})"
    rf"|/Users/{_NAME}|(?:/var)?/home/{_NAME}(?=/)"
)
"""Anybody's. A bare /home/NAME is left, since it is as often a page of a web site."""


class LocalPaths:
    """Rewrites the paths of the machine on which `project` was. `moved` gives the new names of single files."""

    def __init__(self, project: PurePath, homes: Iterable[PurePath], moved: Mapping[str, str]) -> None:
        known = [home for home in homes if home.name]
        self._moved = [(re.compile(_START + re.escape(old) + _END), new) for old, new in moved.items()]
        self._is_specific = len(project.parts) > 2
        spellings = [_pattern_for(project)] if project.name else ["(?!)"]
        for home in filter(None, [*known, home_in(project)]):
            if home in project.parents:
                spellings.append(_pattern_for(type(project)("~", project.relative_to(home))))
            known.append(home)
        self._project = re.compile(rf"{_START}(?:{'|'.join(spellings)}){_END}((?:{_SLASH}[\w.@+-]+)*)({_SLASH})?")
        self._home = re.compile(_START + f"(?:{'|'.join([*map(_pattern_for, known), _ANY_HOME])}){_END}")
        # Claude Code names folders after the project's path, with a dash for each slash.
        dashed = [re.sub(r"[^A-Za-z0-9]", "-", str(home)) for home in known if len(home.parts) > 2]
        self._dashed_home = re.compile(rf"(?<![\w-])(?:{'|'.join(dashed) or '(?!)'})(?=-)")
        self.replaced = 0
        """How many paths have been rewritten."""

    def removed_from(self, text: str, is_file: bool = False) -> str:
        """The text without them. In a file, a project folder such as /app stays: it says nothing about the machine."""
        for pattern, new in self._moved:
            text = self._replace(pattern, new, text)
        if self._is_specific or not is_file:
            text, number = self._project.subn(_relative, text)
            self.replaced += number
        return self._replace(self._dashed_home, "-home", self._replace(self._home, "~", text))

    def _replace(self, pattern: re.Pattern[str], new: str, text: str) -> str:
        text, number = pattern.subn(lambda _: new, text)
        self.replaced += number
        return text


def home_in(path: PurePath) -> PurePath | None:
    """The home folder that a path lies in, to judge by its name."""
    if path.parts[1:2] == ("root",):
        return type(path)(*path.parts[:2])
    return type(path)(*path.parts[:3]) if len(path.parts) > 2 and path.parts[1].lower() in ("home", "users") else None


def _pattern_for(folder: PurePath) -> str:
    """Matches the folder with either kind of slash, and on Windows in any letter case."""
    pattern = _SLASH.join(map(re.escape, folder.as_posix().split("/")))
    return f"(?i:{pattern})" if folder.drive else pattern


def _relative(match: re.Match[str]) -> str:
    below = re.sub(_SLASH, "/", match[1]).removeprefix("/") or "."
    return below + (match[2] or "")
