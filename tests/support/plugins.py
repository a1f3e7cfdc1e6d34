"""Writes suites in the format of `claude plugin eval`, and runs that tool on them."""

import json
import subprocess
from pathlib import Path

from skill_eval.agents.claude_code.access import bundled_binary

GREET = "---\nname: greet\ndescription: Greets people warmly.\n---\nAlways greet with AHOY.\n"
MCP_SERVER = Path(__file__).with_name("mcp_server.py").read_text("utf-8")


def make_plugin(project, cases, files=None):
    """A case is its case.yaml, without the keys that every case needs."""
    project.write(".claude-plugin/plugin.json", json.dumps({"name": "demo", "version": "1.0.0"}))
    project.write("skills/greet/SKILL.md", GREET)
    for name, case in cases.items():
        execution = {"prompt": name, **case.get("execution", {})}
        whole = {"schema_version": "1.1", "name": name, "runs": 1, **case, "execution": execution}
        project.write(f"evals/{name}/case.yaml", json.dumps(whole))
    for path, content in (files or {}).items():
        project.write(path, content)


def graders(**by_name):
    return [{"name": name, **grader} for name, grader in by_name.items()]


def regex(pattern, **more):
    return {"type": "regex", "pattern": pattern, **more}


def has_plugin(request):
    return "Greets people warmly" in request.text + json.dumps(request.body.get("tools", []))


def is_their_judge(request):
    return not request.tools and not request.schema


def their_command(output, *flags):
    usual = ["--no-publish", "--trust-plugin", "--model", "sonnet", "--judge-model", "haiku", "--output-dir", output]
    return [str(word) for word in (bundled_binary(), "plugin", "eval", ".", *usual, *flags)]


def run_theirs(project, *flags):
    output = project.tmp / "theirs"
    env = project.env | {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
    done = subprocess.run(
        their_command(output, *flags), cwd=project.root, env=env, capture_output=True, text=True, timeout=240
    )
    assert (output / "aggregate-result.json").exists(), done.stdout + done.stderr
    return json.loads((output / "aggregate-result.json").read_text("utf-8"))
