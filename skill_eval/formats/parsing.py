"""Reads a user's text, JSON and YAML files, and says where in them a problem lies."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar, get_args

import yaml
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from skill_eval.core.errors import InvalidInput, Problem, suggest
from skill_eval.formats.trees import Listing

MAX_FILE_BYTES = 2_000_000
MAX_DEPTH = 50
MAX_VALUES = 200_000
FRONTMATTER = re.compile(r"\A(\s*)---[ \t]*\n(.*?)^---[ \t]*$\n?", re.DOTALL | re.MULTILINE)
M = TypeVar("M", bound=BaseModel)
Place = Sequence[str | int]
"""The keys and indexes that lead to a value in a document."""


@dataclass
class Notes:
    """A loader's errors and warnings, collected so that the user sees all of them at once."""

    errors: list[Problem] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)
    absent: list[Problem] = field(default_factory=list)
    """Missing inputs. `check` warns about them and `run` refuses."""
    fixtures: dict[tuple[Path, Path, tuple[Path, ...]], Listing] = field(default_factory=dict)
    """The fixtures read so far, by their path, their boundary and the answers kept out of them."""

    def error(self, file: Path, line: int | None, message: str) -> None:
        self.errors.append(Problem(file, line, message))

    def warn(self, file: Path, line: int | None, message: str) -> None:
        self.warnings.append(Problem(file, line, message))

    def raise_errors(self) -> None:
        if self.errors:
            raise InvalidInput(*self.errors)


def find(folder: Path, name: str) -> Path | None:
    """The file or folder in `folder` with this name, whatever its letter case. None if there is none."""
    if not folder.is_dir():
        return None
    matches = [path for path in folder.iterdir() if path.name.lower() == name.lower()]
    return min(matches, key=lambda path: (path.name != name, path.name), default=None)


def read_text(path: Path, notes: Notes) -> str | None:
    """A UTF-8 file's text. None, with an error in `notes`, if it cannot be read."""
    try:
        if not path.is_file():
            notes.error(path, None, "this is not a file. Put the file here.")
        elif path.stat().st_size > MAX_FILE_BYTES:
            limit = f"{MAX_FILE_BYTES // 1_000_000} MB"
            notes.error(path, None, f"the file is over the limit of {limit}. Move large inputs into fixture files.")
        elif "\0" in (text := path.read_text(encoding="utf-8-sig")):
            notes.error(path, None, "the file holds NUL bytes, so it is not UTF-8 text. Save it as UTF-8.")
        else:
            return text
    except UnicodeDecodeError as error:
        notes.error(path, error.object.count(b"\n", 0, error.start) + 1, "this is not UTF-8. Save the file as UTF-8.")
    except OSError as error:
        notes.error(path, None, f"cannot be read ({error.strerror}). Check its permissions.")
    return None


@dataclass
class Document:
    """Parsed JSON or YAML, which can report a problem at the line of any of its values."""

    path: Path
    text: str
    data: Any
    notes: Notes
    first_line: int = 1

    @cached_property
    def _root(self) -> yaml.Node | None:
        try:
            # JSON is YAML but for tabs, and only the YAML parser keeps positions.
            node: yaml.Node | None = yaml.compose(self.text.replace("\t", " "), yaml.SafeLoader)
        except yaml.YAMLError:
            return None
        return node

    def line(self, place: Place) -> int:
        node = self._root
        line = node.start_mark.line if node else 0
        for step in place:
            if isinstance(node, yaml.MappingNode):
                for key, value in node.value:
                    if key.value == step:
                        node, line = value, key.start_mark.line
            elif isinstance(node, yaml.SequenceNode) and isinstance(step, int) and step < len(node.value):
                node = node.value[step]
                line = node.start_mark.line
        return self.first_line + line

    def as_typed(self, place: Place) -> dict[str, str]:
        """The bare values of the mapping at this place, before YAML made 1.1 of 1.10 or true of yes."""
        node = self._root
        for step in place:
            pairs = node.value if isinstance(node, yaml.MappingNode) else []
            node = next((value for key, value in pairs if key.value == step), None)
        pairs = node.value if isinstance(node, yaml.MappingNode) else []
        return {
            key.value: value.value for key, value in pairs if isinstance(value, yaml.ScalarNode) and not value.style
        }

    def error(self, place: Place, message: str) -> None:
        self.notes.error(self.path, self.line(place), message)

    def warn(self, place: Place, message: str) -> None:
        self.notes.warn(self.path, self.line(place), message)

    def validate(self, kind: type[M], data: object, place: Place = ()) -> M | None:
        """The data as a record of that kind. None, with each error reported below `place`, if it is not valid."""
        try:
            return kind.model_validate(data)
        except ValidationError as failure:
            for error in failure.errors():
                self.error((*place, *error["loc"]), explain(error, kind))
            return None


def explain(error: ErrorDetails, kind: type[BaseModel]) -> str:
    """A validation error in the file's own terms."""
    key = next((step for step in reversed(error["loc"]) if isinstance(step, str)), "")
    subject = f"'{key}'" if key else "this"
    match error["type"]:
        case "extra_forbidden":
            return f"unknown key '{key}'. {suggest(key, _keys(kind))}"
        case "missing":
            return f"'{key}' is missing. Add it."
        case "model_type" | "dict_type":
            return f"{subject} must be a set of keys and values."
        case "string_type":
            return f"{subject} must be text. Put it in quotes."
        case "tuple_type" | "list_type":
            return f"{subject} must be a list. Put it in [square brackets]."
        case _:
            message = error["msg"].removeprefix("Value error, ").replace("Input should", "it should")
            ended = message if message.endswith((".", "?")) else f"{message}."
            return f"{subject} is wrong: {ended}" if key else ended


def _keys(kind: object) -> Iterator[str]:
    if isinstance(kind, type) and issubclass(kind, BaseModel):
        for name, info in kind.model_fields.items():
            yield info.alias or name
            yield from _keys(info.annotation)
    for argument in get_args(kind):
        yield from _keys(argument)


def parse_json(path: Path, text: str, notes: Notes, first_line: int = 1) -> Document | None:
    repeated: list[str] = []

    def keep_pairs(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        seen: dict[str, Any] = {}
        for key, value in pairs:
            if key in seen:
                repeated.append(key)
            seen[key] = value
        return seen

    try:
        data = json.loads(text, object_pairs_hook=keep_pairs, parse_int=_bounded_int)
    except json.JSONDecodeError as error:
        fix = "Use double quotes and double backslashes, with no comment or trailing comma."
        notes.error(path, first_line + error.lineno - 1, f"not valid JSON at column {error.colno}: {error.msg}. {fix}")
        return None
    except RecursionError:
        return _too_deep(path, notes, first_line)
    for key in repeated:
        notes.error(path, first_line, f"the key '{key}' appears twice in one object. Keep one.")
    return _within_limits(Document(path, text, data, notes, first_line))


class Yaml12Loader(yaml.SafeLoader):
    """A loader with YAML 1.2's types, in which `no`, `on`, dates and 1:30 are text."""

    yaml_implicit_resolvers = {}


for _tag, _pattern in (
    ("null", r"~|null|Null|NULL|"),
    ("bool", r"true|True|TRUE|false|False|FALSE"),
    ("int", r"[-+]?(?:0|[1-9][0-9]{0,99})"),
    ("float", r"[-+]?(?:(?:\.[0-9]+|[0-9]+\.[0-9]*)(?:[eE][-+]?[0-9]+)?|[0-9]+[eE][-+]?[0-9]+)"),
    ("merge", "<<"),
):
    Yaml12Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(f"(?:{_pattern})$"), None)


def parse_yaml(
    path: Path, text: str, notes: Notes, first_line: int = 1, loader: type[Any] = yaml.SafeLoader
) -> Document | None:
    try:
        data = yaml.load(text, loader)
    except (yaml.YAMLError, ValueError) as error:
        if text.lstrip().startswith("{") and "\t" in text:  # JSON is YAML but for tabs
            return parse_json(path, text, notes, first_line)
        mark = getattr(error, "problem_mark", None)
        cause = getattr(error, "problem", None) or str(error).splitlines()[0]
        fix = "Indent with spaces, and quote a value that holds ': ' or starts with a symbol."
        notes.error(path, first_line + (mark.line if mark else 0), f"not valid YAML: {cause}. {fix}")
        return None
    except RecursionError:
        return _too_deep(path, notes, first_line)
    return _within_limits(Document(path, text, data, notes, first_line))


def read_markdown(path: Path, notes: Notes) -> tuple[Document | None, str] | None:
    """A Markdown file's frontmatter, if it has any, and its trimmed body. None if it cannot be read."""
    if (text := read_text(path, notes)) is None:
        return None
    if not (match := FRONTMATTER.match(text)):
        return None, text.strip()
    document = parse_yaml(path, match[2], notes, first_line=match[1].count("\n") + 2, loader=Yaml12Loader)
    return (document, text[match.end() :].strip()) if document else None


def read_yaml(path: Path, notes: Notes) -> Document | None:
    """A YAML file with every value as text, so that a commit such as 0123456 or 12e4567 is not taken for a number."""
    text = read_text(path, notes)
    return None if text is None else parse_yaml(path, text, notes, loader=yaml.BaseLoader)


def read_json(path: Path, notes: Notes) -> Document | None:
    text = read_text(path, notes)
    return None if text is None else parse_json(path, text, notes)


def peek_json(path: Path) -> Any:
    """A JSON file's content, or None if it cannot be read. Nothing is reported."""
    try:
        return json.loads(read_text(path, Notes()) or "")
    except (ValueError, RecursionError):
        return None


def _bounded_int(digits: str) -> int | float:
    return int(digits) if len(digits) < 100 else float(digits)


def _too_deep(path: Path, notes: Notes, line: int) -> Document | None:
    notes.error(path, line, f"over the limit of {MAX_DEPTH} levels of nesting or {MAX_VALUES:,} values. Flatten it.")
    return None


def _within_limits(document: Document) -> Document | None:
    """The document, or None with an error if it is too deep, too large or holds broken Unicode.

    Values are counted as YAML aliases expand them, so a small file cannot stand for a huge one.
    """
    stack, count = [(document.data, 0)], 0
    while stack:
        value, depth = stack.pop()
        if isinstance(value, dict | list):
            count += len(value)
            if depth >= MAX_DEPTH or count > MAX_VALUES:
                return _too_deep(document.path, document.notes, document.first_line)
            children = [*value, *value.values()] if isinstance(value, dict) else value
            stack.extend((child, depth + 1) for child in children)
        elif isinstance(value, str) and not value.isascii() and value.encode(errors="ignore").decode() != value:
            document.error((), "a string holds half of a \\u surrogate pair. Write the character itself.")
            return None
    return document
