"""A real project on disk with made-up transcripts, for tests of obstacles that run no agent."""

import json
import os
import subprocess

from skill_eval.agents.claude_code.tools import tool_call
from skill_eval.agents.registry import agent_for
from skill_eval.content.inputs import Inputs
from skill_eval.core.grade import Outcome
from skill_eval.core.settings import Settings
from skill_eval.core.transcript import Transcript
from skill_eval.engine.grading import grade_all
from skill_eval.obstacles.foresight import advance_warnings
from skill_eval.obstacles.scoring import obstacles_of
from skill_eval.project.loading import load_suite
from skill_eval.project.target import locate
from skill_eval.workflows.conclude import summarise
from skill_eval.workflows.planning import make_plan
from tests.support.measured import measurement

DONE = {"name": "done", "max_score": 10, "check": {"type": "regex", "pattern": "Done"}}
WITH_BASH = {"allow_tools": ("Bash",)}


def ran(command, output=""):
    return tool_call("Bash", {"command": command}, output)


def refused(tool, output=None, **arguments):
    output = output or f"<tool_use_error>Error: No such tool available: {tool}</tool_use_error>"
    return tool_call(tool, arguments, output, failed=True)


def not_read(path):
    return refused("Read", "File does not exist. Note: your current working directory is /workspace.", file_path=path)


def no_module(name, script="/workspace/.claude/skills/maker/scripts/make.py"):
    return (
        f'Traceback (most recent call last):\n  File "{script}", line 1\nModuleNotFoundError: No module named {name!r}'
    )


def trial(*steps, reply="I could not."):
    return Transcript(status="ok", steps=steps, replies=[reply])


GOOD = trial(reply="Done.")


class Author:
    """Has the skill `maker`, and an empty folder that is hidden from trials as the whole of PATH but for git."""

    def __init__(self, root):
        self.root, self.skill, self.bin = root, root / "skills/maker", root / "tools"
        self.bin.mkdir()
        subprocess.run(["git", "init", "-q"], cwd=root, check=True)
        self.says("Make the report.")
        self.asks()

    def write(self, path, text=""):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_bytes(text.encode())
        return self.root / path

    def says(self, body, frontmatter=""):
        self.write("skills/maker/SKILL.md", f"---\nname: maker\ndescription: Makes.\n{frontmatter}---\n{body}\n")

    def asks(self, prompt="Make it.", setup="", more="", rows=(DONE,), names="a"):
        block = f"```yaml setup\n{setup}\n```\n" if setup else ""
        cases = "".join(f"### {name}\n> {prompt}\n\n{block}{more}\n" for name in names)
        self.write("skills/maker/evals/scenarios.md", f"## Scenarios\n{cases}")
        self.write("skills/maker/evals/criteria.json", json.dumps({"checklist": list(rows)}))

    def has_script(self, text, name="make.py"):
        self.write(f"skills/maker/scripts/{name}", text)

    def has_program(self, name):
        self.write(f"tools/{name}{'.exe' if os.name == 'nt' else ''}").chmod(0o755)

    def has_package(self, module, package, program=""):
        site = ".venv/lib/python3.12/site-packages"
        self.write(f"{site}/{module}/__init__.py")
        self.write(f"{site}/{package}-1.dist-info/METADATA", f"Name: {package}\nVersion: 1\n")
        self.write(f"{site}/{package}-1.dist-info/RECORD", f"{module}/__init__.py,,\n")
        if program:
            self.write(f".venv/bin/{program}")
            self.write(f"{site}/{package}-1.dist-info/entry_points.txt", f"[console_scripts]\n{program} = a:b\n")

    def plan(self, **options):
        return make_plan(load_suite(locate(self.skill)), Settings.of(**options))

    def warnings(self, **options):
        plan = self.plan(**options)
        return " ".join(advance_warnings(plan, agent_for(plan.settings)))

    def results(self, treatment, control=GOOD, passes_at_start=None, grades=None, **options):
        """Each arm is one transcript, a list with one for each repeat, or a dict of those by scenario.

        `grades` are those that commands gave every trial.
        """
        plan = self.plan(**options)
        outcomes = []
        for case in plan.cases:
            for arm, given in (("control", control), ("treatment", treatment)):
                given = given[case.name] if isinstance(given, dict) else given
                repeats = given if isinstance(given, list) else [given] * plan.trials
                outcomes += [
                    Outcome(case=case.name, arm=arm, repeat=n, transcript=t, grades=grades or {})
                    for n, t in enumerate(repeats)
                ]
        graded = grade_all(plan, {case.name: Inputs(case) for case in plan.cases}, outcomes)
        found = obstacles_of(plan, agent_for(plan.settings)).applied_to(graded, passes_at_start)
        made = measurement(plan, found.outcomes).replace(obstacles=found.obstacles, obstacle_remedy=found.remedy)
        return summarise(made, None)

    def met(self, *steps, in_control=False, **options):
        """The remedy of each obstacle that one failed trial with these steps is seen to meet, by 'kind: what'."""
        failed = trial(*steps)
        arms = (GOOD, failed) if in_control else (failed, GOOD)
        obstacles = self.results(*arms, trials=1, **options).technical.obstacles
        return {f"{each.kind}: {each.what}": each.remedy for each in obstacles if each.trials}
