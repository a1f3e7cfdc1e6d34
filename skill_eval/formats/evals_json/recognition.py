"""Finds JSON sets and the cases in them. It goes by content, since file names alone mislead."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from skill_eval.formats.base import EXTRAS_FILE
from skill_eval.formats.parsing import find, peek_json
from skill_eval.formats.subjects.eval_files import PROMPT_KEYS

MAIN_FILE = "evals.json"
LIST_KEYS = ("evals", "cases", "output_evals", "trigger_evals", "queries", "tests", "test_cases", "scenarios")
_NOT_SETS = {"results.json", "calibration.json", "criteria.json", "aggregate-result.json", EXTRAS_FILE}


def json_sets(source: Path) -> list[Path]:
    """The JSON sets in a folder, without those that another names as an input. A file is taken to be a set."""
    if source.is_file():
        return [source]
    if not source.is_dir():
        return []
    candidates = _candidates(source)
    inputs = _inputs_of(candidates, source) if len(candidates) > 1 else set()
    return [path for path in candidates if path not in inputs or path.name.lower() == MAIN_FILE]


def inputs_of_json_sets(folder: Path) -> set[Path]:
    """The paths in the folder that its JSON sets name under `files`."""
    return _inputs_of(_candidates(folder), folder) if folder.is_dir() else set()


def items_in(data: Any) -> Iterator[tuple[tuple[str | int, ...], Any]]:
    """The cases of a JSON set in any dialect, each with the keys and indexes that lead to it."""
    if isinstance(data, list):
        yield from (((index,), item) for index, item in enumerate(data))
    elif isinstance(data, dict):
        if any(isinstance(data.get(key), str) for key in PROMPT_KEYS):
            yield (), data
        for key, value in data.items():
            if key in ("should_trigger", "should_not_trigger") and isinstance(value, list):
                for index, item in enumerate(value):
                    fields = item if isinstance(item, dict) else {"query": item}
                    yield (key, index), {**fields, "should_trigger": key == "should_trigger"}
            elif key in LIST_KEYS:
                yield from (((key, *place), item) for place, item in items_in(value))


def objects_in(data: Any) -> list[dict[str, Any]]:
    """Those cases of a JSON set that are objects, as a valid case is."""
    return [item for _, item in items_in(data) if isinstance(item, dict)]


def input_names(file: Path) -> list[str]:
    """The paths that a JSON set has under `files`, as they are written."""
    return [name for item in objects_in(peek_json(file)) for name in _inputs_of_case(item)]


def _candidates(folder: Path) -> list[Path]:
    children = sorted(folder.iterdir())
    nested = [found for child in children if (found := find(child, "eval.json"))]
    return [path for path in (*children, *nested) if _is_json_set(path)]


def _is_json_set(path: Path) -> bool:
    """Whether the file holds prompts. A broken file with a usual name counts too, so that the user hears why."""
    if path.suffix.lower() != ".json" or path.name.lower() in _NOT_SETS or not path.is_file():
        return False
    data = peek_json(path)
    if data is None:
        return any(word in path.stem.lower() for word in ("eval", "trigger", "queries"))
    return any(item.keys() & PROMPT_KEYS for item in objects_in(data))


def _inputs_of(sets: list[Path], folder: Path) -> set[Path]:
    names = [name for path in sets for name in input_names(path)]
    paths = {root / name.replace("\\", "/") for name in names for root in (folder, folder.parent)}
    return {path for path in paths if folder in path.parents}


def _inputs_of_case(item: dict[str, Any]) -> Iterator[str]:
    files = item.get("files")
    entries = files if isinstance(files, list) else [files]
    for entry in entries:
        name = entry.get("path") if isinstance(entry, dict) else entry
        if isinstance(name, str):
            yield name
