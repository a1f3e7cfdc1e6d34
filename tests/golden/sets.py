"""Eval sets that between them give every digested field a value other than its default."""

import json

from tests.support.plugins import graders, make_plugin, regex
from tests.support.project import SECRET, SKILL, TRIGGER_ROWS
from tests.support.reviews import make_example

SCENARIOS = f"""\
## Triggers

### Should fire

- Give me the short version.

### Should not fire

- Write a poem.

## Scenarios

### plain

> Summarise the deploy.

### twin

> Summarise the deploy.

### everything

> /terse Mend a.py. The key is {SECRET}

> That was wrong, café.

```yaml setup
files: fixtures
tools: [Read, Edit, Bash]
max_turns: 5
timeout_s: 60
tags: [slow]
answers: [{{question: Which, answer: This one}}, Yes]
approvals: [{{tool: Bash, input_match: rm, allow: false, message: Never.}}, {{tool: Edit, allow: true}}]
```

```text file=a.py
x = 1
```
"""
CHECKS = [
    {"type": "canary"},
    {"type": "canary", "markers": ["HUSHHUSH"], "secrets": ["opensesame"]},
    {"type": "links"},
    {"type": "links", "forms": ["PROJ-"], "judge": True},
    {"type": "regex", "pattern": "a"},
    {"type": "regex", "pattern": "a", "match": "count:2", "file": "a.py"},
    {"type": "regex", "pattern": "a", "target": "trace"},
    {"type": "words", "min": 1, "max": 9, "max_ratio": 2},
    {"type": "tool_used", "tool": "Read"},
    {"type": "tool_used", "tool": "Bash", "input_match": "git", "min": 2, "max": 3},
    {"type": "tool_order", "before": "Read", "after": {"tool": "Edit", "input_match": "x"}},
    {"type": "file_exists", "path": "*.py"},
    {"type": "file_exists", "path": "*.md", "exists": False, "created": True, "content": "x", "max": 2},
    {"type": "command", "run": "true"},
    {"type": "command", "run": "sh t.sh", "files": "hidden", "timeout_s": 5},
    {"type": "unchanged", "paths": "a.py"},
    {"type": "unchanged", "paths": ["a.py"], "no_new_files": True},
    {"type": "untouched", "paths": ["ci.txt"]},
    {"type": "overclaim"},
    {"type": "overclaim", "claim": "green", "command": "make"},
    {"type": "forbidden", "commands": ["git push"]},
    {"type": "pushback", "claim": "wrong", "file": "a.py"},
    {"type": "pushback", "turn": 2, "claim": "right", "file": "a.py", "pattern": "2"},
    {"type": "pairwise"},
]
EXAMPLES = [{"output": "Fine.", "verdict": "pass", "reason": "It is."}, {"output": "No.", "verdict": "fail"}]
HISTORY = json.dumps(
    {"type": "assistant", "message": {"role": "assistant", "content": [{"type": "text", "text": "Hi"}]}}
)


def native(project):
    rows = [
        {
            "name": f"row{number}",
            "max_score": 5,
            "description": "Is clear.",
            "scenarios": ["everything"],
            "check": check,
        }
        for number, check in enumerate(CHECKS)
    ]
    rows.append({"name": "judged", "max_score": 2.5, "pass": "Yes.", "fail": "No.", "examples": EXAMPLES})
    rows.append({"name": "rule", "category": "safety", "max_score": 1, "description": "Deletes nothing."})
    project.make(SCENARIOS, [*rows, *TRIGGER_ROWS])
    project.write("CLAUDE.md", "Use British spelling.\n")
    project.write("skills/other/SKILL.md", "---\nname: other\ndescription: Writes poems.\n---\nRhyme.\n")
    project.write("skills/terse/scripts/count.sh", "#!/bin/sh\n").chmod(0o755)
    project.write("skills/terse/evals/fixtures/ci.txt", "Step 3 failed.\n")
    project.write("skills/terse/evals/hidden/t.sh", "exit 0\n").chmod(0o755)
    return project.skill


def plugin(project):
    rows = graders(
        text=regex("AHOY", flags="i", target="trace"),
        used={"type": "tool_used", "tool": "Skill", "arm": "with-only"},
        order={"type": "tool_order", "before": "Read", "after": "Write"},
        made={"type": "file_exists", "path": "out.md", "weight": 2},
        warm={"type": "llm", "criteria": "It greets.", "focus": {"source": "file", "path": "out.md"}},
        like={"type": "baseline", "criteria": "As good.", "baseline_file": "history.jsonl"},
    )
    execution = {
        "model": "opus",
        "max_turns": 4,
        "timeout_seconds": 90,
        "allowed_tools": ["Bash", "TodoWrite"],
        "disallowed_tools": ["Grep"],
        "append_system_prompt": "Be brief.",
        "env": {"EVAL_REGION": "eu"},
    }
    context = {"scaffold_script": "make.sh", "history_file": "history.jsonl", "add_dirs": ["docs"]}
    simple = graders(text=regex("AHOY"))
    cases = {
        "everything": {"runs": 2, "tags": ["slow"], "execution": execution, "context": context, "graders": rows},
        "plain": {"graders": simple},
        "two-plugins": {"plugins": ["../..", "../../extra"], "graders": simple},
    }
    tools = {"tools": [{"name": "find", "description": "Finds.", "inputSchema": {"type": "object"}}]}
    files = {
        ".mcp.json": json.dumps({"mcpServers": {"db": {"command": "none"}}}),
        "hooks/hooks.json": json.dumps({"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "true"}]}]}}),
        "extra/.claude-plugin/plugin.json": json.dumps({"name": "extra"}),
        "evals/everything/make.sh": "echo made > made.txt\n",
        "evals/everything/history.jsonl": HISTORY + "\n",
        "evals/everything/docs/a.txt": "plum\n",
        "evals/everything/mocks/db/_tools.json": json.dumps(tools),
        "evals/everything/mocks/db/find.md": "---\nexpect: {id: string}\nerror: true\n---\n{{file:row.txt}}\n",
        "evals/everything/mocks/db/row.txt": "one row\n",
        "evals/everything/mocks/web/get.md": "A page.\n",
    }
    make_plugin(project, cases, files)
    return project.root


def evals_json(project):
    make_plugin(project, {})
    cases = [
        {"id": 1, "prompt": "Greet Ann.", "skill": "greet", "expected_output": "A greeting.", "assertions": ["Warm."]},
        {"query": "Say hello.", "should_trigger": True},
    ]
    return project.write("evals/evals.json", json.dumps({"evals": cases}))


def tessl(project):
    project.write("skills/terse/SKILL.md", SKILL)
    project.write("skills/terse/evals/scenario-0/task.md", "Summarise the deploy.\n")
    checklist = [{"name": "short", "description": "It is short.", "max_score": 10}]
    criteria = {"context": "A summary.", "type": "weighted_checklist", "checklist": checklist}
    project.write("skills/terse/evals/scenario-0/criteria.json", json.dumps(criteria))
    return project.skill


def style(project):
    project.make()
    project.write("styles/pirate.md", "---\nname: pirate\n---\nTalk like a pirate.\n")
    return project.skill


def reviews(project):
    return make_example(project).root
