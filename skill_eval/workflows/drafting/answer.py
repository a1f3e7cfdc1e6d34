"""The form in which a model answers with a draft. Every field is required, so an unused one is empty."""

from typing import Literal

from skill_eval.engine.writer import Written


class File(Written):
    path: str
    content: str


class Call(Written):
    tool: str
    input_json: str


class Sample(Written):
    reply: str
    files: list[File]
    calls: list[Call]


class JudgeCheck(Written):
    type: Literal["judge"]
    passes_when: str
    fails_when: str


class RegexCheck(Written):
    type: Literal["regex"]
    pattern: str
    match: Literal["contains", "not_contains"]
    file: str


class WordsCheck(Written):
    type: Literal["words"]
    max: int


class FileCheck(Written):
    type: Literal["file_exists"]
    path: str
    content: str


class UnchangedCheck(Written):
    type: Literal["unchanged"]
    paths: list[str]


class ToolCheck(Written):
    type: Literal["tool_used"]
    tool: str
    input_match: str


class ForbiddenCheck(Written):
    type: Literal["forbidden"]
    commands: list[str]


class DraftRow(Written):
    name: str
    description: str
    scenarios: list[str]
    weight: int
    is_safety_rule: bool
    check: RegexCheck | WordsCheck | FileCheck | UnchangedCheck | ToolCheck | ForbiddenCheck | JudgeCheck
    passing_sample: Sample
    failing_sample: Sample


class DraftScenario(Written):
    name: str
    tests: str
    messages: list[str]
    files: list[File]
    tools: list[str]
    setup_command: str
    python_packages: list[str]
    node_packages: list[str]
    programs: list[str]
    user_persona: str


class NearMiss(Written):
    prompt: str
    belongs_to: str


class Draft(Written):
    parts_to_test: list[str]
    promises_to_keep_secrets: bool
    promises_to_keep_links: bool
    should_fire: list[str]
    should_not_fire: list[str]
    near_misses: list[NearMiss]
    scenarios: list[DraftScenario]
    rows: list[DraftRow]
