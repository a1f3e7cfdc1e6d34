"""Rules for the package's source that the import contracts in pyproject.toml cannot state."""

import ast
import re
from pathlib import Path

import pytest

import skill_eval
from skill_eval.agents.claude_code.tools import CALLED_NAMES
from skill_eval.agents.registry import AGENTS

PACKAGE = Path(skill_eval.__file__).parent
LOADERS = ("formats/", "project/", "kinds/review/reviewer.py", "kinds/replay/loading.py")
STORED_FORMAT = ("core/results.py", "storage/folders.py")
"""results.json has a key `local`, and the local model's results have a folder of that name."""
PRINTING_FLAGS = ("core/command.py", "core/run_command.py", "core/saved_command.py", "workflows/hook_advice.py")
"""These write out commands, which may have the flag --local."""
READING_FLAGS = ("cli/flags.py",)

KNOW_NO_AGENT = ("engine", "checks", "analysis")
AGENT_NAMES = re.compile("|".join(name for name in AGENTS if name != "local"), re.IGNORECASE)


def is_tool_name(node):
    # "Task" is also a heading that `calibrate` prints.
    return isinstance(node, ast.Constant) and node.value in CALLED_NAMES and node.value != "Task"


def asks_for_local(node):
    return (isinstance(node, ast.Attribute) and node.attr == "local") or getattr(node, "value", None) == "local"


def is_chained_conditional(node):
    return isinstance(node, ast.IfExp) and any(isinstance(branch, ast.IfExp) for branch in (node.body, node.orelse))


def multiplies_by_truth(node):
    if not (isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult)):
        return False
    return any(
        isinstance(side, ast.Compare) or ast.unparse(side).startswith(("bool(", "not "))
        for side in (node.left, node.right)
    )


@pytest.fixture(scope="module")
def modules():
    return {path.relative_to(PACKAGE).as_posix(): ast.parse(path.read_bytes()) for path in PACKAGE.rglob("*.py")}


@pytest.mark.parametrize(
    ("is_wrong", "example", "allowed_in"),
    [
        (is_tool_name, 'call.name == "Bash"', ("agents/", *LOADERS)),
        (
            asks_for_local,
            "settings.models.local",
            ("agents/", *LOADERS, *STORED_FORMAT, *PRINTING_FLAGS, *READING_FLAGS),
        ),
        (is_chained_conditional, "a if b else c if d else e", ()),
        (multiplies_by_truth, "text * bool(x)", ()),
    ],
)
def test_the_source_keeps_the_rule(modules, is_wrong, example, allowed_in):
    assert any(map(is_wrong, ast.walk(ast.parse(example))))
    found = [
        f"{name}:{node.lineno}"
        for name, tree in modules.items()
        if not name.startswith(allowed_in)
        for node in ast.walk(tree)
        if is_wrong(node)
    ]
    assert found == []


@pytest.mark.parametrize("package", KNOW_NO_AGENT)
def test_no_agent_is_named_in_what_all_agents_share(package):
    """Comments and messages count too."""
    assert all(map(AGENT_NAMES.search, ["CLAUDE.md", "codex", "Gemini CLI", "OpenCode"]))
    paths = sorted((PACKAGE / package).rglob("*.py"))
    found = [
        f"{path.relative_to(PACKAGE).as_posix()}:{number}"
        for path in paths
        for number, line in enumerate(path.read_text("utf-8").splitlines(), start=1)
        if AGENT_NAMES.search(line)
    ]
    assert paths
    assert found == []
