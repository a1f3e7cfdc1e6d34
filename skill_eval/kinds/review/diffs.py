"""Gets a corpus entry's diff, and takes out whatever would lead a reviewer to the live pull request."""

import re
from dataclasses import dataclass
from pathlib import Path

from skill_eval.system.git import diff_of, fetch, git_line
from skill_eval.system.github import Unavailable, fetch_diff

MAX_DIFF_CHARS = 400_000
MIN_TITLE_CHARS, MIN_NAME_CHARS = 12, 5
_HEADER = re.compile(r'^diff --git "?a/(.+?)"? "?b/(.+?)"?$', re.MULTILINE)
_URL = r"(?:https?://|git@)?(?:[\w-]+\.){0,3}(?:github\.com|githubusercontent\.com)\b(?:[/:][^\s)\]>\"'`]*)?"
_REFERENCE = rf"(?:(?:[\w.-]+/[\w.-]+)?#\d+|GH-\d+|{_URL})"
_TRAILER = re.compile(rf"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?|refs?):? +{_REFERENCE}(?:, *{_REFERENCE})*", re.I)
_NUMBER = re.compile(r"(?<!&)#(\d+)\b")
_COLOUR = re.compile(r"colou?r|background|border|fill|stroke|shadow", re.I)


@dataclass(frozen=True)
class Diff:
    text: str
    title: str = ""

    @property
    def paths(self) -> list[str]:
        return list(dict.fromkeys(path for pair in _HEADER.findall(self.text) for path in pair))

    def without(self, folder: str) -> "Diff":
        """This diff without its changes to the files in a folder."""
        parts = re.split(r"^(?=diff --git )", self.text, flags=re.MULTILINE)
        return Diff("".join(part for part in parts if not part.startswith(f"diff --git a/{folder}/")), self.title)


def local_diff(repository: Path, diff_range: str, commit: str) -> Diff | None:
    text = diff_of(repository, diff_range)
    title = git_line(repository, "log", "-1", "--format=%s", "--end-of-options", commit, "--") if text else ""
    return None if text is None else Diff(text, title or "")


def remote_diff(repository: Path, repo: str, pr: int, diff_range: str, commit: str) -> Diff | str:
    """The diff from the pull request's ref or from the API, or why there is none. A fetch adds objects, and moves no ref."""
    remotes = (git_line(repository, "remote") or "").split()
    for remote in sorted(remotes, key=lambda name: repo not in (git_line(repository, "remote", "get-url", name) or "")):
        if fetch(repository, remote, f"refs/pull/{pr}/head") and (found := local_diff(repository, diff_range, commit)):
            return found
    base, _, head = diff_range.removesuffix("^!").replace("...", "..").rpartition("..")
    try:
        return Diff(fetch_diff(repo, None if base in ("", f"{head}~1", f"{head}~", f"{head}^") else base, head))
    except Unavailable as error:
        return f"{diff_range} is not in local git or in refs/pull/{pr}/head, and GitHub's API gave: {error}."


def sanitised(text: str, diff: Diff, repo: str, pr: int) -> str:
    """The text without what identifies the pull request. Lines are never removed, so the hunks still add up."""

    def number(match: re.Match[str]) -> str:
        before = match.string[max(0, match.start() - 40) : match.start()].rpartition("\n")[2]
        is_colour = len(match[1]) in (3, 6, 8) and match[1] != str(pr) and _COLOUR.search(before)
        return match[0] if is_colour else "#N"

    title = re.sub(r"^\w+(?:\([^)]*\))?!?: | \(#\d+\)$", "", diff.title)
    text = text.replace(title, "[title]") if len(title) >= MIN_TITLE_CHARS else text
    text = re.sub(_URL, "[link]", _TRAILER.sub("[reference]", text), flags=re.I)
    text = re.sub(re.escape(repo), "owner/repo", _NUMBER.sub(number, text), flags=re.I)
    text = re.sub(rf"\b(PR|pull request|pulls?|issues?|GH)([ /_-]){pr}\b", r"\1\2N", text, flags=re.I)
    # A name that is also a changed file's or folder's is part of the code.
    in_paths = {part.lower() for path in diff.paths for part in (*path.split("/"), Path(path).stem)}
    for name, neutral in zip(repo.split("/"), ("someowner", "somerepo"), strict=True):
        if len(name) >= MIN_NAME_CHARS and name.lower() not in in_paths:
            text = re.sub(rf"(?<![a-z]){re.escape(name)}(?![a-z])", neutral, text, flags=re.I)
    return text
