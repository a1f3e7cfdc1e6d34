"""Every flag that a message advises exists on every command that can print the message."""

import ast
import re
from fnmatch import fnmatch
from pathlib import Path

import pytest

import skill_eval
from tests.released.freeze import interface

PACKAGE = Path(skill_eval.__file__).parent
FLAGS = {command: set(flags) for command, flags in interface()["commands"].items()}
SKILL_RUNS = {"run", "watch", "precommit"}
RUNS = SKILL_RUNS | {"review", "replay"}
LOADS_SETS = SKILL_RUNS | {"check", "calibrate"}
NAMES_TARGET = {"run", "check", "watch", "calibrate", "report", "show", "init"}

PRINTED_BY = {
    "cli/arguments.py": {"run", "check"},
    "cli/advice.py": {"ablate", "tune", "init"},
    "cli/draft.py": {"init"},
    "*from_session*": {"init"},
    "*drafting*": {"init"},
    "*ablation*": {"ablate"},
    "*tuning*": {"tune"},
    "engine/writer.py": {"tune", "init"},
    "cli/batch.py": {"run", "review", "replay"},
    "cli/hook_display.py": {"precommit"},
    "storage/export_file.py": {"export"},
    "workflows/sharing/*": {"export"},
    "agents/claude_code/effort.py": RUNS,
    "cli/labelling.py": {"calibrate"},
    "cli/main.py": RUNS | {"calibrate"},
    "cli/wait.py": {"run", "review", "replay"},  # its advice is for the command that was detached
    **{f"cli/{command}.py": {command} for command in FLAGS if command != "wait"},
    "project/configured_agent.py": SKILL_RUNS | {"check"},  # the flags to use for what the file may not hold
    "project/changes.py": {"run", "check"},
    "project/selection.py": {"run", "check"},
    "project/rules.py": SKILL_RUNS | {"check"},
    "project/target.py": NAMES_TARGET,
    "project/*": LOADS_SETS,
    "formats/*": LOADS_SETS,
    "kinds/replay/*": {"replay"},
    "kinds/review/*": {"review"},
    "kinds/skill/*": SKILL_RUNS,
    "obstacles/*": SKILL_RUNS | {"check"},
    "workflows/extra_outputs.py": {"run"},
    "workflows/planning.py": SKILL_RUNS | {"check"},
    "workflows/calibrate.py": {"calibrate"},
    "workflows/agent_health.py": {"doctor", "calibrate"},
    "workflows/doctor.py": {"doctor"},
    "workflows/precommit.py": {"precommit"},
    "engine/notices.py": SKILL_RUNS | {"check"},  # reviews and replays run only on the default agent
    "report/not_measured.py": SKILL_RUNS,
    "agents/registry.py": SKILL_RUNS - {"precommit"} | {"check"},
    **{f"agents/{name}/*": SKILL_RUNS | {"check"} for name in ("confined", "acp", "codex", "gemini", "opencode")},
    "workflows/forecast.py": {"check"},
    "engine/command_checks.py": SKILL_RUNS | {"check"},
    "engine/blockers.py": SKILL_RUNS | {"check"},  # a reviewer has no scripts or plugins
    "engine/plan.py": SKILL_RUNS | {"check"},
    "engine/environments.py": SKILL_RUNS | {"check"},
    "agents/claude_code/readiness.py": SKILL_RUNS | {"check"},  # nor tools to grant
    "agents/claude_code/server_choice.py": SKILL_RUNS | {"check"},  # nor servers
    "agents/claude_code/access.py": RUNS | {"calibrate", "doctor"},
    "agents/claude_code/recorder.py": RUNS,
    "agents/local/agent.py": SKILL_RUNS | {"check"},
    "agents/local/*": RUNS - {"precommit"} | {"calibrate"},
    "agents/*": RUNS | {"calibrate"},
    "system/jobs.py": {"run", "review", "replay"},
    "*": RUNS,
}
"""The commands that can print a module's messages. The first pattern that matches counts."""

NOT_ADVICE = re.compile(r"^--[\w-]+|: X --[\w-]+$|'acp:[^']*'|(?:go with|Drop --load natural or|Drop|under) --[\w-]+")
"""Wordings that name a flag which the user gave, or one that ends a written-out command, rather than one to add."""


def messages(path):
    """Each string in a module, with the fields of an f-string blanked. Docstrings and help are not messages."""
    tree = ast.parse(path.read_text("utf-8"))
    skipped = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
    skipped |= {node.value for node in ast.walk(tree) if isinstance(node, ast.keyword) and node.arg == "help"}
    for node in ast.walk(tree):
        if isinstance(node, ast.JoinedStr):
            skipped |= set(node.values)
            text = "".join(part.value if isinstance(part, ast.Constant) else "X" for part in node.values)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            text = node.value
        else:
            continue
        if node not in skipped and re.search(r"\w[.:;](?: |$)", text):
            yield text


def missing_flags(text, commands):
    """A flag in a written-out command belongs to that command, and one after pip, git or dask to that program."""
    text = re.sub(r"\b[Aa] run with (?=--)", "skill-eval run ", text)
    for clause in re.split(r"(?<=\w[.`])\s|\n", text):
        own, _, written_out = re.sub(r"\b(?:pip install|git [a-z-]+|dask \w+) .*", "", clause).partition("skill-eval ")
        named = written_out.partition(" ")[0]
        parts = [(own, commands), (written_out, {named} if named in FLAGS else commands)]
        for part, owners in parts:
            for flag in re.findall(r"(?<![\w-])--[a-z][a-z-]+", NOT_ADVICE.sub("", part)):
                yield from (
                    f"{command} lacks {flag}: {clause}" for command in sorted(owners) if flag not in FLAGS[command]
                )


def test_every_advised_flag_exists():
    missing = []
    for path in sorted(PACKAGE.rglob("*.py")):
        name = path.relative_to(PACKAGE).as_posix()
        commands = next(commands for pattern, commands in PRINTED_BY.items() if fnmatch(name, pattern))
        missing += [f"{name}: {problem}" for text in messages(path) for problem in missing_flags(text, commands)]
    assert not missing, "\n".join(["Add the flag, print a whole Command, or write 'a run with --flag'.", *missing])


@pytest.mark.parametrize(
    ("text", "problems"),
    [("Or pass --no-sandbox.", 1), ("Try: skill-eval run --no-sandbox", 0), ("Try: skill-eval show --no-sandbox", 1)],
)
def test_the_search_finds_a_flag_that_is_missing(text, problems):
    assert len(list(missing_flags(text, {"run", "review"}))) == problems


def test_a_replay_with_git_history_can_follow_the_advice_on_the_sandbox():
    assert "--no-sandbox" in FLAGS["replay"]
