"""An injected skill is filled in as Claude Code fills it in. tests/e2e/test_whole_skill.py compares the two."""

import pytest

from skill_eval.agents.claude_code.injection import split_arguments
from skill_eval.agents.claude_code.installing import warnings
from skill_eval.agents.claude_code.tools import tool_call
from skill_eval.core.settings import Settings
from skill_eval.core.transcript import RECORDED, Transcript
from skill_eval.project.loading import load_suite
from skill_eval.project.target import locate
from skill_eval.workflows.planning import make_plan
from tests.support.cases import round_of


def arms(project, frontmatter, body, prompt, **settings):
    text = f"---\ndescription: Short.\n{frontmatter}\n---\n{body}\n"
    project.make(f"## Scenarios\n### one\n> {prompt}\n", skill=text)
    return round_of(make_plan(load_suite(locate(project.skill)), Settings.of(**settings))).groups[0].trials


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (r"""a\ b 'c d' "e \" f" x=1 $HOME *.py""", ["a b", "c d", r"e \" f", "x=1", "$HOME", "*.py"]),
        ("fix #12; b && c\nd", ["fix", "#12;", "b", "&&", "c", "d"]),
        ('"" x', ["", "x"]),
        ('it\'s "a b"', ["it's", '"a', 'b"']),
        (r'C:\dir\f.txt a"b c"d', [r"C:\dir\f.txt", "ab cd"]),
    ],
)
def test_arguments_are_split_as_claude_code_was_seen_to_split_them(arguments, words):
    assert split_arguments(arguments) == words


@pytest.mark.parametrize(
    ("frontmatter", "prompt", "filled"),
    [
        ("", "/terse $1 b", "$1 b|b|$1|$ticket"),
        ("arguments: ticket", "/terse", "|$1|$ARGUMENTS[0]|"),
        ("", "Sum up.", "(the user's request)|$1|(argument 1 in the user's request)|$ticket"),
        (
            "arguments: ticket",
            "Sum up.",
            "(the user's request)|(argument 2 in the user's request)|(argument 1 in the user's request)"
            "|(the ticket in the user's request)",
        ),
    ],
)
def test_placeholders_are_filled_in_once(project, frontmatter, prompt, filled):
    trial = arms(project, frontmatter, "$ARGUMENTS|$1|$ARGUMENTS[0]|$ticket", prompt)["treatment"]
    assert trial.instructions.splitlines()[-1] == filled


@pytest.mark.parametrize(
    ("frontmatter", "body", "prompt", "sent"),
    [
        ("context: fork", "Do it.", "Sum up.", "/terse Sum up."),
        ("disallowed-tools: Read", "Do it.", "Sum up.", "/terse Sum up."),
        ("", "Now: !`date`", "Sum up.", "/terse Sum up."),
        ("model: haiku", "Do it.", "/terse Sum up.", "/terse Sum up."),
        ("model: haiku", "Do it.", "Sum up.", "Sum up."),
        ("context: fork\nuser-invocable: false", "Do it.", "Sum up.", "Sum up."),
    ],
)
def test_a_skill_that_text_cannot_stand_for_is_called_by_name(project, frontmatter, body, prompt, sent):
    trials = arms(project, frontmatter, body, prompt, allow_tools=("Bash",))
    assert (trials["control"].prompts, trials["treatment"].prompts) == (("Sum up.",), (sent,))
    assert bool(trials["treatment"].instructions) != sent.startswith("/")
    assert trials["control"].slash_command == trials["treatment"].slash_command and not trials["control"].context


def test_an_injected_skill_keeps_its_effort(project):
    trials = arms(project, "effort: low", "Do it.", "Sum up.")
    assert (trials["control"].effort, trials["treatment"].effort) == (None, "low")


def test_an_alias_that_is_another_skills_folder_does_not_count_as_loading(project):
    assert arms(project, "name: other", "Do it.", "Sum up.", load="natural")["treatment"].skills == ("terse", "other")
    project.write("skills/other/SKILL.md", "---\ndescription: Other.\n---\nSomething else entirely, at length.")
    assert arms(project, "name: other", "Do it.", "Sum up.", load="natural")["treatment"].skills == ("terse",)


@pytest.mark.parametrize(
    ("output", "failed", "fired"),
    [
        ("Launching skill: terse", False, True),
        (None, False, True),
        (RECORDED, True, True),
        ("<tool_use_error>Unknown skill: terse</tool_use_error>", True, False),
    ],
)
def test_a_call_that_returned_an_error_did_not_load_the_skill(output, failed, fired):
    transcript = Transcript(status="ok", steps=(tool_call("Skill", {"skill": "terse"}, output, failed),))
    assert transcript.fired("terse") is fired


def test_commands_that_cannot_run_get_a_warning(project):
    project.make(skill="---\ndescription: Short.\nuser-invocable: false\n---\nNow: !`date`\n")
    suite = load_suite(locate(project.skill))
    without_bash, as_text = warnings(make_plan(suite, Settings.of()))
    assert "--allow-tools Bash" in without_bash and "--load natural" in as_text
    assert not list(warnings(make_plan(suite, Settings.of(allow_tools=("Bash",), load="natural"))))
