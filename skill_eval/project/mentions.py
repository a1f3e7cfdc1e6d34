"""Finds the paths and the names that a text mentions. Whether any of them exists is not asked here."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import PurePosixPath
from typing import Literal
from urllib.parse import unquote

from skill_eval.formats.parsing import FRONTMATTER

Start = Literal["skill", "project", "plugin", "file", "any"]
"""Where a path starts. `file` is the folder of the file that mentions it, and `any` leaves that open."""
PartKind = Literal["skill", "command", "agent"]

PROSE = (".md", ".markdown", ".mdc", ".txt")
_JAVASCRIPT = (".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".tsx")
SCRIPTS = ("", ".py", ".sh", ".bash", ".zsh", ".ps1", ".rb", ".pl", *_JAVASCRIPT)
_STARTS: dict[str, Start] = {
    "CLAUDE_SKILL_DIR": "skill",
    "baseDir": "skill",
    "CLAUDE_PROJECT_DIR": "project",
    "CLAUDE_PLUGIN_ROOT": "plugin",
}
_REMEMBERED_TEXTS = 512
"""A skill is searched again for each skill that calls it."""
_URL = re.compile(r"\b[a-z]{2,10}://[^\s)>\"'`]+")
# A variable, or a substitution such as $(dirname "$0"), may stand for the folder in which the path starts.
_PATH = re.compile(
    r"(?:(?:\$\{?|\{)(?P<variable>\w+)\}?\"?/|(?P<computed>[)}]\"?/)|(?<![\w./~-])(?P<at>@)?)"
    r"(?P<path>(?:~/)?[\w./*-]+)(?P<unfinished>[<{$])?"
)
_WORD_WITH_PATH = re.compile(r"(?<!\S)[^\s./]*+(?:/|\.\S)\S*")
_WRITING = re.compile(r"\b(?:sav|writ|creat|output|stor|generat|put|add)\w*\b[^\n]*\Z", re.I)
_WITH_SPACES = re.compile(r"""\]\(<?([^()<>\n#]{3,200}?)>?[#)]|[`"']([\w./][\w./ -]{2,200}\.\w{1,5})[`"']""")
_PYTHON_IMPORT = re.compile(
    r"^[ \t]*(?:from[ \t]+([\w.]+)[ \t]+import[ \t]+(\([^)]*\)|.+)|import[ \t]+(.+))", re.MULTILINE
)
_PYTHON_MODULE = re.compile(r"\bpython3? -m ([\w.]+)")
_PYTHON_PARENTS = re.compile(r"""(?:\.parents\[(\d)\]|((?:\.parent)+))\s*/\s*["']""")
_JOINED_STRINGS = re.compile(r"""["']\s*/\s*["']|(?<=\.\.)["']\s*,\s*["']""")
_JAVASCRIPT_IMPORT = re.compile(r"""\b(?:from|import|require)\s*\(?\s*["'](\.[^"'\n]*)["']""")

_NAME = r"[A-Za-z0-9][\w-]*(?::[\w-]+)*"
_CALLED = re.compile(rf"(?<![\w./~<*}})-])/({_NAME})(?![\w/-]|\.\w)|(?<![\w:/-])([\w-]+(?::[\w-]+)+)")
_QUOTED = re.compile(rf"""[`*"'(]({_NAME})[`*"')]""")
_NOUNS: dict[PartKind, str] = {"skill": "skill", "command": "command", "agent": "(?:sub-?)?agent(?:_type)?"}


@dataclass(frozen=True)
class PathMention:
    path: str
    start: Start
    is_marked: bool = False
    """Whether the way it is written shows that one particular file is meant, as with @README.md or a link."""
    is_destination: bool = False
    """Whether the words before it tell the agent to write there."""


@lru_cache(maxsize=_REMEMBERED_TEXTS)
def paths_in(file_name: str, text: str) -> tuple[PathMention, ...]:
    """Whatever looks like a path in a file's text, and the modules that it imports."""
    suffix = PurePosixPath(file_name).suffix.lower()
    if "://" in text:
        text = _URL.sub(" ", text)
    found = list(_written_paths(text))
    if suffix in SCRIPTS and (joined := _with_joined_paths(text)) != text:
        found += _written_paths(joined)
    if suffix == ".py":
        found += _python_imports(text)
    elif suffix in _JAVASCRIPT:
        found += _javascript_imports(text)
    for module in _PYTHON_MODULE.findall(text):
        found += [PathMention(module.replace(".", "/") + end, "any") for end in (".py", "/__main__.py")]
    return tuple(dict.fromkeys(found))


def _written_paths(text: str) -> Iterator[PathMention]:
    for link, quoted in _WITH_SPACES.findall(text):
        if (link and "%00" not in link) or " " in quoted:
            yield PathMention(unquote(link or quoted), "any", is_marked=bool(link))
    # Windows paths are written with backslashes.
    text = re.sub(r"\\(?<=[\w.}]{2}\\)(?=[\w.]{2})", "/", text)
    words = _WORD_WITH_PATH.finditer(text)
    for match in (match for word in words for match in _PATH.finditer(text, *word.span())):
        path, has_start = match["path"], bool(match["variable"] or match["computed"])
        if not (has_start or "/" in path or "." in path) or match["variable"] == "HOME":
            continue
        if match["unfinished"]:
            path += "*"  # as in references/<language>.md
        elif not path.endswith(".."):
            path = path.rstrip(".*")
        if not match["at"]:
            path = path.lstrip("*")
        start = _STARTS.get(match["variable"], "any")
        if re.search(r"[^\W\d]", path) and (has_start or "/" in path or "." in path):
            is_destination = "/" in path and bool(_WRITING.search(text, max(0, match.start() - 80), match.start()))
            yield PathMention(path, start, start != "any" or bool(match["at"]), is_destination)


def _with_joined_paths(script: str) -> str:
    """The script with each path in one piece: `.parent.parent / "lib" / "x.py"` becomes "../lib/x.py"."""

    def steps_up(match: re.Match[str]) -> str:
        levels = int(match[1]) if match[1] else match[2].count(".") - 1
        return ' "./' + "../" * levels

    return _JOINED_STRINGS.sub("/", _PYTHON_PARENTS.sub(steps_up, script))


def _python_imports(script: str) -> Iterator[PathMention]:
    for package, members, plain in _PYTHON_IMPORT.findall(script):
        names = re.findall(r"(?:^|[,(])\s*([\w.]+)", re.sub(r"#.*", "", members or plain))
        dots = len(package) - len(package.lstrip("."))
        for name in names:
            steps = [step for step in f"{package}.{name}".split(".") if step]
            for length in range(len(steps) + 1):
                module = "/".join([*[".."] * (dots - 1), *steps[:length]]) or "."
                start: Start = "file" if dots else "any"
                if length:
                    yield PathMention(f"{module}.py", start)
                if length or dots:
                    yield PathMention(f"{module}/__init__.py", start)


def _javascript_imports(script: str) -> Iterator[PathMention]:
    for module in _JAVASCRIPT_IMPORT.findall(script):
        for suffix in (*_JAVASCRIPT, ".json"):
            yield PathMention(module.removesuffix(".js") + suffix, "file")
            yield PathMention(f"{module}/index{suffix}", "file")
    # It says whether the script is a module.
    yield PathMention("package.json", "file")


@lru_cache(maxsize=_REMEMBERED_TEXTS)
def names_called(text: str) -> frozenset[str]:
    """The words that the text clearly uses as a skill's name: /name, plugin:name and "the `name` skill"."""
    words = " ".join(word for word in text.split() if "/" in word or ":" in word)
    names = frozenset(slashed or prefixed for slashed, prefixed in _CALLED.findall(words))
    return names.union(re.findall(rf"""[`*"']({_NAME})[`*"']+ [Ss]kill\b""", text))


def possible_names(text: str, kind: PartKind) -> set[str]:
    """The words that the text may be using as the name of a skill, a command or a subagent."""
    noun, names = _NOUNS[kind], set[str]()
    if kind in text.lower():
        names.update(re.findall(rf"""\b{noun}["']?\s*[:=(]\s*["'`]?({_NAME})""", text, re.I))
    for line in text.splitlines():
        if kind in line.lower() and re.search(rf"\b{noun}s?\b", line, re.I):
            names.update(_QUOTED.findall(line))
            names.update(re.findall(rf"(?<![\w:-])({_NAME}) {noun}\b", line, re.I))
    if kind == "agent":
        names.update(re.findall(rf"(?<!\w)@(?:agent-)?({_NAME})", text))
    frontmatter = FRONTMATTER.match(text)
    if kind == "skill" and frontmatter and (listed := re.search(r"^skills:(.*(?:\n[ -].*)*)", frontmatter[2], re.M)):
        names.update(re.findall(_NAME, listed[1]))
    return names


def hyphenated_words(text: str) -> set[str]:
    """Words such as writing-plans, which can hardly be anything but a name if a skill is called that."""
    words = " ".join(word for word in text.split() if "-" in word)
    return set(re.findall(r"(?<![\w./:-])[a-z0-9]+(?:-[a-z0-9]+)+(?![\w/-]|\.\w)", words))
