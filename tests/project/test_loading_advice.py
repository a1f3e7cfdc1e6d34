"""What is said of a set that cannot be loaded or run can be followed to the letter."""

import re
import shlex

import pytest

from tests.support.project import SKILL, scenarios


def follow(project, message):
    """Runs the first command in the message."""
    done = project.cli(*shlex.split(re.search(r"skill-eval (init .*)", message)[1]))
    assert done.code == 0, done.err


@pytest.mark.parametrize(
    ("arguments", "present", "written"),
    [
        (["terse"], None, "skills/terse/evals/scenarios.md"),
        (["--all"], None, "skills/terse/evals/scenarios.md"),
        (["terse", "--evals", "my sets"], "my sets/.keep", "my sets/scenarios.md"),
        (["terse", "--eval-dir", "checks"], "skills/terse/checks/.keep", "skills/terse/checks/scenarios.md"),
        (["terse"], "skills/terse/evals/scenarios.md", "skills/terse/evals/criteria.json"),
        (["terse", "--evals", "my sets"], "my sets/scenarios.md", "my sets/criteria.json"),
    ],
)
def test_the_init_that_is_advised_writes_what_was_missing(project, arguments, present, written):
    project.write("skills/terse/SKILL.md", SKILL)
    if present:
        project.write(present, scenarios("Summarise it."))
    follow(project, project.cli("check", *arguments).text)
    assert (project.root / written).is_file()


@pytest.mark.parametrize("arguments", [["--all"], ["./notes"]])
def test_init_is_not_advised_where_there_is_no_skill(project, arguments):
    project.write("notes/a.txt", "a")
    done = project.cli("check", *arguments)
    assert done.code == 2 and "skill-eval init" not in done.text and "skill's" in done.text


def test_a_set_without_a_skill_is_told_its_own_path(project):
    project.make()
    (project.skill / "evals").rename(project.root / "my set")
    flag = re.search(r"add (--evals .*)\.", project.cli("check", "./my set").text)[1]
    assert project.cli("check", "terse", *shlex.split(flag)).code == 0


def test_an_advised_grant_keeps_those_of_the_configuration_file(project):
    project.make(scenarios("Summarise it.", setup="tools: [WebFetch, WebSearch]"))
    project.write("skill-eval.toml", 'allow_tools = ["WebFetch"]')
    flag = re.search(r"add (--allow-tools \S+)\.", project.cli("check", "terse").text)[1]
    assert project.cli("check", "terse", *shlex.split(flag)).code == 0


@pytest.mark.parametrize(("tool", "ending"), [("Bsh", "Did you mean 'Bash'?"), ("Zzz", "AskUserQuestion.")])
def test_a_message_about_a_tool_ends_in_one_mark(project, tool, ending):
    project.make(scenarios("Summarise it.", setup=f"tools: [{tool}]"))
    of_set, of_flag = project.cli("check", "terse"), project.cli("check", "terse", "--allow-tools", tool)
    assert of_set.err.strip().endswith(ending) and of_flag.err.strip().endswith(ending)
