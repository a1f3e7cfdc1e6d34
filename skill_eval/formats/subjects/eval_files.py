"""Recognises the eval sets and eval outputs of this and other tools, so that none is installed with a skill."""

import json
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any

from skill_eval.core.files import Blob, Tree
from skill_eval.formats.parsing import MAX_VALUES, Notes, parse_yaml

MAX_PARSED_BYTES = 50_000_000
MAX_YAML_BYTES = 500_000
PROMPT_KEYS = ("prompt", "query", "question", "task")
"""The keys under which JSON and YAML sets hold a case's prompt."""

_ANSWER_KEYS = {
    *("expectations", "assertions", "expected_behavior", "expected_behaviors", "forbidden_behaviors"),
    *("expected_output", "ground_truth", "should_trigger", "expected_trigger", "ideal", "graders"),
}
# An object with all the keys of one entry marks its file. The first key is the rarest.
_KEY_SETS = (
    # skill-creator and agentskills.io
    ("evals", "skill_name"),
    ("should_not_trigger", "should_trigger"),
    ("trigger_rate", "query"),
    ("eval_id", "prompt"),
    ("eval_id", "configuration"),
    ("pass_rate", "passed"),
    ("passed", "text", "evidence"),
    ("without_skill", "with_skill"),
    ("old_skill", "with_skill"),
    ("current_best", "iterations"),
    ("winner", "rubric"),
    ("run_id", "feedback"),
    # Tessl, and our own criteria.json
    ("max_score", "description"),
    ("max_score", "check"),
    ("max_score", "pass"),
    ("why_given", "instruction"),
    ("total_scenarios", "instructions_coverage"),
    # claude plugin eval
    ("graders", "schema_version"),
    ("aggregates", "schemaVersion", "cases"),
    # promptfoo and Inspect
    ("assert", "vars"),
    ("providers", "prompts", "tests"),
    ("gradingResult", "response"),
    ("evalId", "results"),
    ("eval", "plan", "status"),
    # skill-eval: results, history, labels, calibration, a review corpus and a replay fixture
    ("scoreboard", "technical"),
    ("overall_pct", "gates"),
    ("scenario", "row", "output", "label"),
    ("judges", "schema_version"),
    ("ground_truth_defects", "id"),
    ("reviewed_sha", "defect"),
)
_MARKS = "|".join({*_ANSWER_KEYS, *(keys[0] for keys in _KEY_SETS)})
_JSON_MARK, _YAML_MARK = re.compile(rf'"(?:{_MARKS})"\s*:'), re.compile(rf"""\b(?:{_MARKS})["']?:""")
_FILE_NAMES = re.compile(
    r"(?!.*\.schema\.)(?:(?:.*[-_.])?evals(?:[-_.].*)?\.(?:jsonl?|ya?ml|csv|tsv|toml)|promptfooconfig\..*|.*\.eval"
    r"|(?:hold-?out|held-?out|answer[-_]key)\.(?:jsonl?|ya?ml|csv)"
    r"|aggregate-result\.json|skill-eval\.json|(?:trigger[-_]eval|eval[-_]queries)\.json)"
)
_TEXT_MARKS = {
    ".md": re.compile(
        r"\A# .*: (?:PASS|WARN|FAIL|INCOMPLETE)\r?\n[\s\S]*^## Findings|\A# Skill Benchmark\b"
        r"|\A---\r?\n(?:.+\n){0,9}?type: *(?:llm|regex|tool_used|tool_order|file_exists)\s*$",
        re.MULTILINE,
    ),
    ".html": re.compile(r"EMBEDDED_DATA = \{|<title>[^<]*: (?:PASS|WARN|FAIL|INCOMPLETE)</title>"),
    ".csv": re.compile(r"\A.*\b(?:__expected\d*|expected_output|expected_behavior|should_trigger)\b"),
}
_SCENARIOS = re.compile(r"^#+ .*\b(?:scenarios|should fire)\b[\s\S]*?^(?:>|- )", re.I | re.MULTILINE)
# A folder with such a name goes as a whole once one file in it is recognised: the rest are its inputs and outputs.
_EVAL_FOLDERS = re.compile(
    r"(?:.*[-_.])?(?:evals?|evaluations?|workspace|results|benchmarks?|promptfoo)(?:[-_.].*)?|iteration-\d+"
)
_OUTPUT_FOLDERS = re.compile(r"(?:with|without|old)_skill|\.promptfoo|.+\.results")
SKILL_PARTS = ("references", "reference", "scripts", "assets", "templates", "examples")
"""The folders in which a skill keeps what it works with."""


def is_eval_file(name: str, blob: Blob) -> bool:
    """Whether the file is a set or an output by its name or its content alone."""
    path = PurePosixPath(name.lower())
    if _FILE_NAMES.fullmatch(path.name):
        return True
    if blob.size > MAX_PARSED_BYTES:
        return False
    if path.match("scenarios*.md"):
        text = blob.text()
        return bool(
            _SCENARIOS.search(text)
            and re.search(r"(?im)^```ya?ml setup|^#+ .*should fire|^```.* file=|^Expected:", text)
        )
    if mark := _TEXT_MARKS.get(path.suffix):
        return bool(mark.search(blob.text()))
    return any(map(_is_eval_record, _objects(_parsed(path, blob))))


def _parsed(path: PurePosixPath, blob: Blob) -> Any:
    """A file's data: YAML by its suffix, JSON and JSON Lines under any name. None if it has no key of an eval file."""
    if path.suffix in (".yaml", ".yml"):
        if blob.size > MAX_YAML_BYTES or not _YAML_MARK.search(text := blob.text()):
            return None
        document = parse_yaml(Path(path), text, Notes())
        return document.data if document else None
    is_json = path.suffix.startswith(".json") or blob.text(256).lstrip().startswith(("{", "["))
    if not is_json or not _JSON_MARK.search(text := blob.text()):
        return None
    for candidate in (text, text.lstrip().partition("\n")[0]):
        try:
            return json.loads(candidate)
        except (ValueError, RecursionError):
            continue
    # Broken JSON is as readable to a model, so its keys are taken as those of one object.
    return dict.fromkeys(re.findall(r'"(\w+)"\s*:', text), "")


def _objects(data: Any) -> Iterator[dict[Any, Any]]:
    """Every object in the data, but for those of a JSON Schema, which only describe a format."""
    stack = [data]
    for _ in range(MAX_VALUES):
        if not stack:
            return
        value = stack.pop()
        if isinstance(value, dict) and not (value.get("type") == "object" and "properties" in value):
            yield value
            stack += value.values()
        elif isinstance(value, list):
            stack += value


def _is_eval_record(record: dict[Any, Any]) -> bool:
    if not _ANSWER_KEYS.isdisjoint(record) and any(isinstance(record.get(key), str) for key in PROMPT_KEYS):
        return True
    if "input" in record and ("ideal" in record or "expected_output" in record):
        return True
    return any(all(key in record for key in keys) for keys in _KEY_SETS)


def eval_material(files: Tree) -> list[str]:
    """The paths in a skill's or plugin's files that hold eval material. A folder's path ends in a slash."""
    names = {name.lower() for name in files}
    skills = {PurePosixPath(name).parent for name in files if PurePosixPath(name).name.lower() == "skill.md"}
    found = set()
    for name, blob in files.items():
        path = PurePosixPath(name)
        if path.name.lower() == "skill.md" or path.parent.match(".github/workflows"):
            continue
        folders = _folders_inside_skill(path, skills)
        beside = str(path.parent).lower()
        is_case = path.name.lower() in ("task.md", "scenarios.md") and (
            f"{beside}/criteria.json".removeprefix("./") in names
        )
        is_output = any(_OUTPUT_FOLDERS.fullmatch(folder.name.lower()) for folder in folders)
        is_in_set = bool(folders) and folders[0].name.lower() == "evals" and folders[0].parent in skills
        if is_case or is_output or is_in_set or is_eval_file(name, blob):
            found.add(_path_to_leave_out(path, folders, is_case, names))
    folders_found = tuple(name for name in found if name.endswith("/"))
    return sorted(name for name in found if not name.removesuffix("/").startswith(folders_found))


def _folders_inside_skill(path: PurePosixPath, skills: set[PurePosixPath]) -> list[PurePosixPath]:
    """The folders between the nearest skill, or the root, and the file. The outermost comes first."""
    folders: list[PurePosixPath] = []
    for folder in path.parents[:-1]:
        if folder in skills:
            break
        folders.insert(0, folder)
    return folders


def _path_to_leave_out(path: PurePosixPath, folders: list[PurePosixPath], is_case: bool, names: set[str]) -> str:
    """What to leave out for an eval file: the eval folder around it, its case's folder, or only the file."""
    for folder in folders:
        if _EVAL_FOLDERS.fullmatch(folder.name.lower()) or _OUTPUT_FOLDERS.fullmatch(folder.name.lower()):
            return f"{folder}/"
        if f"{folder}/prompt.md".lower() in names and path.is_relative_to(folder / "graders"):
            return f"{folder}/"
    is_own_folder = is_case or path.name.lower() in ("case.yaml", "eval.json")
    return f"{folders[-1]}/" if folders and is_own_folder and folders[-1].name not in SKILL_PARTS else str(path)
