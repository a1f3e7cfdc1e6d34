"""Matches the globs of checks against the workspace's paths."""

import re
from collections.abc import Iterable
from functools import cache

import regex

GLOB_LIMIT_S = 5
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
_CHOICE = re.compile(r"\{([^{}]*,[^{}]*)\}")


def is_glob(path: str) -> bool:
    return "*" in path or "?" in path or bool(_CHOICE.search(path))


@cache
def _compiled(glob: str, braces: bool) -> "regex.Pattern[str]":
    if not braces:
        return regex.compile(_translate(glob), regex.DOTALL)
    pattern = ""
    # The split gives the text outside braces and the text inside them in turn.
    for index, part in enumerate(_CHOICE.split(glob)):
        if index % 2 == 0:
            pattern += _translate(part)
        else:
            pattern += f"(?:{'|'.join(map(_translate, part.split(',')))})"
    return regex.compile(pattern, regex.DOTALL)


def _translate(glob: str) -> str:
    """The regular expression for a glob in which braces have no meaning."""
    return "".join(_WILDCARDS.get(part) or regex.escape(part) for part in re.split(r"(\*\*/|\*\*|\*|\?)", glob))


def matching(glob: str, paths: Iterable[str], literal: bool = False) -> list[str]:
    """The paths that match a glob, sorted. `*` and `?` stay within a folder, and `**` crosses folders.

    Unless `literal`, a leading `./` is dropped and `{a,b}` is a choice.
    """
    if not literal:
        glob = glob.removeprefix("./")
    pattern = _compiled(glob, braces=not literal)
    return sorted(path for path in paths if pattern.fullmatch(path, timeout=GLOB_LIMIT_S))


def matching_files_or_folders(globs: Iterable[str], paths: Iterable[str]) -> list[str]:
    """The paths that match one of the globs, or lie in a folder that does, sorted."""
    known = list(paths)
    found: set[str] = set()
    for glob in globs:
        found.update(matching(glob, known))
        found.update(matching(f"{glob.rstrip('/')}/**", known))
    return sorted(found)
