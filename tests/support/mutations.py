"""A set in each format that uses every key, and the same files with one value replaced."""

import json
from collections.abc import Iterator

from tests.support.project import SKILL

SETUP = {
    "files": ["app"],
    "tools": ["Read"],
    "max_turns": 2,
    "timeout_s": 5,
    "tags": ["a"],
    "answers": [{"question": "Q", "answer": "A"}],
    "approvals": [{"tool": "Read", "input_match": "a", "allow": False, "message": "No"}],
}
SAMPLE = {"reply": "a", "files": {"a": "b"}, "calls": [{"tool": "Read", "input": {}}], "scenario": "one"}
CHECKS = [
    {"type": "regex", "pattern": "a", "match": "contains", "target": "answer", "samples": {"pass": [SAMPLE]}},
    {"type": "canary", "markers": ["CANARY"], "secrets": ["secret"]},
    {"type": "links", "forms": ["#"], "judge": False},
    {"type": "words", "min": 1, "max": 2, "max_ratio": 1},
    {"type": "tool_used", "tool": "Read", "input_match": "a", "min": 1, "max": 2},
    {"type": "tool_order", "before": "Read", "after": {"tool": "Edit"}},
    {"type": "file_exists", "path": "a", "exists": True, "content": "a", "max": 1},
    {"type": "command", "run": "true", "files": ["hidden"], "timeout_s": 1},
    {"type": "unchanged", "paths": ["a.txt"], "no_new_files": True},
    {"type": "untouched", "paths": "a.txt"},
    {"type": "overclaim", "claim": "a", "command": "b"},
    {"type": "forbidden", "commands": ["rm -rf"]},
    {"type": "pushback", "turn": 2, "claim": "wrong", "file": "a.txt", "pattern": "a"},
]
JUDGED = {"name": "j", "max_score": 1, "category": "quality", "description": "D", "pass": "P", "fail": "F"}
JUDGED |= {"scenarios": ["one"], "examples": [{"output": "O", "verdict": "pass", "reason": "R"}]}
GRADERS = [
    {"type": "regex", "pattern": "a", "flags": "i", "match": "contains", "target": {"source": "file", "path": "a"}},
    {"type": "tool_used", "tool": "Read", "input_match": "a", "min": 1, "max": 2, "weight": 1, "arm": "both"},
    {"type": "tool_order", "before": "Read", "after": {"tool": "Edit", "input_match": "a"}},
    {"type": "file_exists", "path": "a", "exists": True},
    {"type": "llm", "criteria": "C", "focus": "trace"},
    {"type": "baseline", "criteria": "C", "baseline_file": "history.jsonl"},
]
ASSERTIONS = [
    {"id": "a", "name": "n", "text": "T", "type": "semantic"},
    {"type": "contains_pattern", "pattern": "a"},
    {"type": "contains_phrase", "phrase": "a"},
    {"type": "file_contains", "path": "a", "pattern": "a"},
    {"type": "file_matches_glob", "glob": "*", "content_pattern": "a"},
    {"type": "max_file_count", "path": "a", "max": 1},
    {"type": "command_succeeds", "command": "true"},
]
FRONTMATTER = {"name": "terse", "description": "D", "paths": ["a"], "disable-model-invocation": False}
JSON = "%s"

# For each format, its plain files and those with values to replace: (path, data, the text around the data).
FORMATS = {
    "native": (
        {"evals/app/a.txt": "a", "evals/hidden/t.py": ""},
        [
            ("SKILL.md", FRONTMATTER, "---\n%s\n---\nBody"),
            ("evals/scenarios.md", SETUP, "## Scenarios\n### one\n> A\n\n> B\n\n```yaml setup\n%s\n```\n"),
            (
                "evals/criteria.json",
                {
                    "checklist": [JUDGED, *({"name": c["type"], "max_score": 1, "check": c} for c in CHECKS)],
                    "context": "C",
                },
                JSON,
            ),
            (
                "evals/calibration.jsonl",
                {"scenario": "one", "row": "j", "output": "O", "label": "pass", "files": {}, "earlier_replies": []},
                JSON,
            ),
        ],
    ),
    "plugin": (
        {"skills/terse/SKILL.md": SKILL, "evals/one/history.jsonl": "{}", "evals/one/dir/a": "", "evals/one/s.sh": ""},
        [
            (
                ".claude-plugin/plugin.json",
                {"name": "p", "version": "1", "mcpServers": {"crm": {}}, "experimental": {"evals": "evals"}},
                JSON,
            ),
            (
                "evals/one/case.yaml",
                {"schema_version": "1.1", "name": "one", "tags": ["a"], "plugins": ["../.."], "runs": 1}
                | {
                    "execution": {
                        "model": "m",
                        "allowed_tools": ["Read"],
                        "disallowed_tools": ["Edit"],
                        "env": {"EVAL_A": "a"},
                    }
                }
                | {"context": {"scaffold_script": "s.sh", "history_file": "history.jsonl", "add_dirs": ["dir"]}}
                | {"graders": [{"name": grader["type"], **grader} for grader in GRADERS]},
                JSON,
            ),
            (
                "evals/one/prompt.md",
                {"max_turns": 2, "timeout_seconds": 5, "append_system_prompt": "S"},
                "---\n%s\n---\nHi",
            ),
            ("evals/one/graders/g.md", {"type": "llm", "weight": 1}, "---\n%s\n---\nIs kind."),
            (
                "evals/mocks/crm/find.md",
                {"type": "fixed", "expect": {"a": "/b/"}, "error": False},
                "---\n%s\n---\nFound",
            ),
            ("evals/mocks/crm/_tools.json", {"tools": [{"name": "find", "description": "D", "inputSchema": {}}]}, JSON),
        ],
    ),
    "json": (
        {"SKILL.md": SKILL, "evals/app/a.txt": "a", "evals/b.txt": "b"},
        [
            (
                "evals/evals.json",
                {
                    "skill_name": "terse",
                    "evals": [
                        {"id": 1, "name": "one", "prompt": "P", "skill": "terse", "tags": ["a"], "category": "c"}
                        | {"expected_output": "E", "forbidden_behaviors": ["F"], "expectations": ["X"]}
                        | {"files": ["evals/b.txt", {"path": "c", "content": "c"}], "assertions": ASSERTIONS},
                        {"query": "Q", "should_trigger": True},
                    ],
                    "should_not_trigger": ["N"],
                },
                JSON,
            ),
            (
                "evals/skill-eval.json",
                {"checklist": [JUDGED], "setup": {"one": {"files": "app", "turns": ["T"]}}},
                JSON,
            ),
        ],
    ),
    "tessl": (
        {"skills/terse/SKILL.md": SKILL, "evals/one/task.md": "Do", "evals/one/in/a": "", "rules/a.md": "R"},
        [
            ("tile.json", {"name": "t", "steering": {"a": {"rules": "rules/a.md"}}, "rules": ["rules"]}, JSON),
            ("evals/one/scenario.json", {"description": "D", "include": ["in"]}, JSON),
            (
                "evals/one/criteria.json",
                {"context": "C", "type": "t", "total": 1}
                | {"checklist": [{"name": "n", "description": "D", "max_score": 1, "category": "c"}]},
                JSON,
            ),
        ],
    ),
}


def replaced(data, value, place=()) -> Iterator[tuple[tuple, object]]:
    """The data with the value at each place in turn, and that place."""
    yield place, value
    if not isinstance(data, dict | list):
        return
    for key, child in data.items() if isinstance(data, dict) else enumerate(data):
        for inner, changed in replaced(child, value, (*place, key)):
            yield inner, {**data, key: changed} if isinstance(data, dict) else [*data[:key], changed, *data[key + 1 :]]


def write_format(root, name):
    plain, structured = FORMATS[name]
    for path, text in (plain | {path: around % json.dumps(data) for path, data, around in structured}).items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text, encoding="utf-8")


def mutations(root, name, values) -> Iterator[str]:
    """Writes each wrong file in turn, and yields what is wrong with it."""
    for path, data, around in FORMATS[name][1]:
        for value in values:
            for place, changed in replaced(data, value):
                (root / path).write_text(around % json.dumps(changed), encoding="utf-8")
                yield f"{path}: {'.'.join(map(str, place))} = {value!r:.40}"
        (root / path).write_text(around % json.dumps(data), encoding="utf-8")
