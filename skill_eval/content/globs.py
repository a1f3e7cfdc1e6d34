"""Matches the globs of checks against the workspace's paths."""

import re
from collections.abc import Iterable
from functools import cache

import regex

GLOB_LIMIT_S = 5
_CHOICE = re.compile(r"\{([^{}]*,[^{}]*)\}")


def is_glob(path: str) -> bool:
    return "*" in path or "?" in path or bool(_CHOICE.search(path))


@cache
def _compiled(glob: str, braces: bool) -> "regex.Pattern[str]":
    meaning = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}

    def translate(text: str) -> str:
        return "".join(meaning.get(part) or regex.escape(part) for part in re.split(r"(\*\*/|\*\*|\*|\?)", text))

    parts = _CHOICE.split(glob) if braces else [glob]
    pieces = (f"(?:{'|'.join(map(translate, p.split(',')))})" if n % 2 else translate(p) for n, p in enumerate(parts))
    return regex.compile("".join(pieces), regex.DOTALL)


def matching(glob: str, paths: Iterable[str], literal: bool = False) -> list[str]:
    """`*` and `?` stay within a folder; `**` crosses folders. Unless `literal`, `./` is dropped and `{a,b}` is a choice."""
    pattern = _compiled(glob if literal else glob.removeprefix("./"), not literal)
    return sorted(path for path in paths if pattern.fullmatch(path, timeout=GLOB_LIMIT_S))


def protected(globs: Iterable[str], paths: Iterable[str]) -> list[str]:
    """A folder's name stands for all that is in it."""
    known = list(paths)
    return sorted(
        {path for glob in globs for form in (glob, f"{glob.rstrip('/')}/**") for path in matching(form, known)}
    )
