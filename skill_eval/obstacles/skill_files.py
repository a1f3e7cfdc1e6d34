"""What a skill's own files say about the things that it needs."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath

from skill_eval.core.files import Tree
from skill_eval.core.toolbox import package_key
from skill_eval.obstacles.scripts import MAX_SCRIPT_BYTES, Need, Script, script_of

_SCRIPT_FOLDERS = {"scripts", "bin"}
_NOT_TO_RUN = re.compile(
    r"(?<![a-z])(examples?|samples?|templates?|tests?|fixtures?|assets|references?|hooks)(?![a-z])"
)
_INSTALL = re.compile(
    r"\b(?:(pip3?|pipx) install|uv add|(npm|pnpm|yarn) (?:install|add|i))((?: +[\w@\"'-][^\s`;&|]*)+)"
)


def installs_in(text: str) -> Iterator[Need]:
    """The packages that the install commands in a text name."""
    for found in _INSTALL.finditer(text):
        words = [word.strip("\"',") for word in found[3].split()]
        for before, word in zip(["", *words], words, strict=False):
            is_value = re.fullmatch(r"-[rice]|--(requirement|registry|target|prefix|(extra-)?index-url)", before)
            if not is_value and re.fullmatch(r"(@[\w.-]+/)?[A-Za-z][\w.-]*(\[[\w,]+\])?([=<>~@][\w.=^*]+)?", word):
                yield Need("node" if found[2] else "python", word)


def names_in(paths: Iterable[str]) -> set[str]:
    """The names of the files, without their suffixes, and of their folders."""
    return {part.partition(".")[0] for path in paths for part in path.split("/")}


def mentions(text: str, name: str) -> bool:
    return name in text and bool(re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", text))


@dataclass
class SkillFiles:
    """The files of what an arm loads. The control has none."""

    files: Tree

    @cached_property
    def scripts(self) -> list[Script]:
        return [script for path, blob in self.files.items() if (script := script_of(path, blob))]

    @cached_property
    def prose(self) -> str:
        blobs = (blob for path, blob in self.files.items() if path.lower().endswith(".md") and blob.kind == "file")
        return "\n".join(blob.text(MAX_SCRIPT_BYTES) for blob in blobs)

    @cached_property
    def own_names(self) -> set[str]:
        return names_in(self.files)

    def names(self, name: str) -> bool:
        return mentions(self.prose, name) or any(mentions(script.text, name) for script in self.scripts)

    def scripts_to_run(self, main: str) -> list[Script]:
        """The scripts of the skill whose SKILL.md is `main`, without those that are examples or material."""
        folder, text = main.removesuffix("SKILL.md"), self.files[main].text()
        found: list[Script] = []
        for script in (script for script in self.scripts if script.path.startswith(folder)):
            inner = PurePosixPath(script.path.removeprefix(folder))
            is_named = mentions(text, inner.name) or f"from {'.'.join(inner.with_suffix('').parts)} import" in text
            is_in_place = inner.parts[0] in _SCRIPT_FOLDERS
            if is_in_place and is_named:
                found.insert(0, script)
            elif (is_in_place or is_named) and not _NOT_TO_RUN.search(str(inner).lower()):
                found.append(script)
        return found

    def needs_of(self, script: Script, optional_too: bool = False) -> list[Need]:
        """What the script needs from outside the skill, with what the skill's modules that it imports need."""
        found: list[Need] = []
        reached = [script]
        for each in reached:
            for need in each.needs(optional_too):
                own = self._own_modules(each, need.name) if need.kind == "python" else []
                reached += [module for module in own if module not in reached]
                if not own and not any(other.name == need.name for other in self.scripts):
                    found.append(need)
        return list(dict.fromkeys(found))

    def _own_modules(self, importer: Script, name: str) -> list[Script]:
        places = [(folder / name).as_posix() for folder in PurePosixPath(importer.path).parents]
        return [
            script
            for script in self.scripts
            if script is not importer
            and any(script.path == f"{place}.py" or script.path.startswith(f"{place}/") for place in places)
        ]

    def declaring_file(self, kind: str, packages: set[str]) -> str | None:
        """The requirements file or package.json that lists one of these packages, which are given by their keys."""
        return next((path for path, keys in self._lists(kind) if not packages.isdisjoint(keys)), None)

    def tells_to_install(self, kind: str, packages: set[str]) -> str | None:
        """The first of these packages that an install command in its text names."""
        texts = (self.prose, *(script.text for script in self.scripts))
        named = (need for text in texts for need in installs_in(text) if need.kind == kind)
        return next((need.name for need in named if package_key(need.name) in packages), None)

    def _lists(self, kind: str) -> Iterator[tuple[str, list[str]]]:
        for path, blob in self.files.items():
            name = PurePosixPath(path).name.lower()
            if kind == "python" and re.fullmatch(r"requirements.*\.txt", name):
                yield path, [package_key(line) for line in blob.text().splitlines()]
            elif kind == "node" and name == "package.json":
                yield path, [package_key(package) for package in _dependencies(blob.text())]


def _dependencies(package_json: str) -> list[str]:
    try:
        data = json.loads(package_json)
        return [str(name) for key in ("dependencies", "devDependencies") for name in data.get(key, ())]
    except (ValueError, AttributeError, TypeError):
        return []
