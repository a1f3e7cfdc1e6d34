"""Tells a set's format by its content, since file names alone mislead."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Literal

from skill_eval.formats.parsing import Notes, find, read_text

Format = Literal["native", "plugin", "tessl", "json"]
DESCRIPTIONS = {
    "native": "scenarios.md",
    "plugin": "plugin eval cases",
    "tessl": "Tessl scenarios",
    "json": "JSON sets",
}
PROMPT_KEYS = ("prompt", "query", "question", "task")
LIST_KEYS = ("evals", "cases", "output_evals", "trigger_evals", "queries", "tests", "test_cases", "scenarios")
EXTRAS_FILE = "skill-eval.json"
MAX_DEPTH = 8
_NOT_CASES = {"results", "node_modules", ".git", "partial", "local"}
_NOT_SETS = {"results.json", "calibration.json", "criteria.json", "aggregate-result.json", EXTRAS_FILE}


def _folders(folder: Path, is_case: Callable[[Path], object], depth: int = 0) -> Iterator[Path]:
    """Nothing inside a case is another case."""
    if is_case(folder):
        yield folder
    elif folder.is_dir() and depth < MAX_DEPTH:
        for child in sorted(folder.iterdir()):
            is_output = child.name in _NOT_CASES and (
                child.name not in ("partial", "local") or find(child, "results.json")
            )
            if child.is_dir() and not is_output and not child.is_symlink():
                yield from _folders(child, is_case, depth + 1)


def plugin_cases(folder: Path) -> list[Path]:
    """Beside a set in another format, a prompt.md or case.yaml without graders is one of that set's inputs."""
    cases = list(_folders(folder, lambda path: find(path, "case.yaml") or find(path, "prompt.md")))
    if not cases:
        return []
    inputs, tessl = _inputs_of_json_sets(folder), [f for f in tessl_scenarios(folder) if find(f, "criteria.json")]
    cases = [case for case in cases if not _is_input(case, inputs) and not set(case.parents) & set(tessl)]
    has_rival = tessl or find(folder, "scenarios.md") or json_sets(folder) or find(folder, "evals.json")
    return [case for case in cases if _has_graders(case)] if has_rival else cases


def _has_graders(case: Path) -> bool:
    definition = find(case, "case.yaml")
    return bool(find(case, "graders") or (definition and "graders" in (read_text(definition, Notes()) or "")))


def tessl_scenarios(folder: Path) -> list[Path]:
    scenarios = list(_folders(folder, lambda path: find(path, "task.md")))
    inputs = _inputs_of_json_sets(folder) if scenarios else set()
    return [scenario for scenario in scenarios if not _is_input(scenario, inputs)]


def _inputs_of_json_sets(folder: Path) -> set[Path]:
    """The paths in the folder that its JSON sets name under `files`."""
    return _inputs_of(_json_candidates(folder), folder) if folder.is_dir() else set()


def _inputs_of(sets: list[Path], folder: Path) -> set[Path]:
    names = []
    for item in (item for path in sets for _, item in items_in(peek(path)) if isinstance(item, dict)):
        for entry in files if isinstance(files := item.get("files"), list) else [files]:
            names.append(entry.get("path") if isinstance(entry, dict) else entry)
    paths = {
        root / name.replace("\\", "/") for name in names if isinstance(name, str) for root in (folder, folder.parent)
    }
    return {path for path in paths if folder in path.parents}


def _is_input(case: Path, inputs: set[Path]) -> bool:
    """Whether a JSON set names the folder, one above it, or the file that makes it look like a case."""
    return not inputs.isdisjoint(
        [case, *case.parents, *(case / name for name in ("prompt.md", "case.yaml", "task.md"))]
    )


def peek(path: Path) -> Any:
    """A JSON file's content; None if it has none that can be read."""
    try:
        return json.loads(read_text(path, Notes()) or "")
    except (ValueError, RecursionError):
        return None


def items_in(data: Any) -> Iterator[tuple[tuple[str | int, ...], Any]]:
    """The cases of a JSON set in any dialect, each with its place."""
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


def is_json_set(path: Path) -> bool:
    """One with a usual name counts even while it is broken, so that the user hears why."""
    if path.suffix.lower() != ".json" or path.name.lower() in _NOT_SETS or not path.is_file():
        return False
    if (data := peek(path)) is None:
        return any(word in path.stem.lower() for word in ("eval", "trigger", "queries"))
    return any(isinstance(item, dict) and item.keys() & PROMPT_KEYS for _, item in items_in(data))


def json_sets(source: Path) -> list[Path]:
    if not source.is_dir():
        return [source] if source.is_file() else []
    candidates = _json_candidates(source)
    inputs = _inputs_of(candidates, source) if len(candidates) > 1 else set()
    return [path for path in candidates if path not in inputs or path.name.lower() == "evals.json"]


def _json_candidates(source: Path) -> list[Path]:
    children = sorted(source.iterdir())
    nested = [found for child in children if (found := find(child, "eval.json"))]
    return [path for path in (*children, *nested) if is_json_set(path)]


def formats_in(source: Path) -> Iterator[Format]:
    """The one that is run comes first."""
    if find(source, "scenarios.md"):
        yield "native"
    if plugin_cases(source):
        yield "plugin"
    if any(find(folder, "criteria.json") for folder in tessl_scenarios(source)):
        yield "tessl"
    if json_sets(source) or find(source, "evals.json"):
        yield "json"


def format_of(source: Path) -> Format | None:
    return next(formats_in(source), "native" if find(source, "criteria.json") else None)
