import pytest

import skill_eval
from tests.support.project import CONCISE, JUDGED, SKILL, scenarios

FIVE = scenarios(*(f"task {n}" for n in range(5)))
TRIGGERS = "## Triggers\n### Should fire\n- Shorter, please.\n### Near misses\n- Terse code, please.\n"


def warnings(project, text=TRIGGERS + FIVE, rows=(CONCISE,), skill=SKILL):
    project.make(text, rows, skill)
    return skill_eval.check(project.skill).warnings


def test_a_sound_set_has_no_warning(project):
    assert warnings(project) == []


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"text": TRIGGERS.replace("Shorter", "Use the terse skill") + FIVE}, "'should-fire-1' names the skill"),
        ({"text": FIVE.replace("> task 1", "> Use the `terse` skill")}, "'task 1' names the skill"),
        ({"text": TRIGGERS.replace("Near misses", "Should not fire") + FIVE}, "no near misses"),
        ({"rows": [{**CONCISE, "check": {"type": "tool_used", "tool": "Wrte"}}]}, "Did you mean 'Write'?"),
        ({"text": scenarios("a")}, "The set is too small"),
        ({"rows": [{**CONCISE, "check": {"type": "regex", "pattern": "sk 3"}}]}, "'task 3' gives away the answer"),
        (
            {"rows": [{**JUDGED, "examples": [{"output": "Task 2", "verdict": "pass"}]}]},
            "'task 2' gives away the answer",
        ),
        ({"skill": SKILL.replace("name: terse", "name: short")}, "SKILL.md:2: the name 'short' differs"),
        ({"skill": SKILL.replace("name: terse", "name: Terse!")}, "lower-case"),
        ({"skill": "Be short."}, "no description"),
        ({"skill": SKILL.replace("Gives", "x" * 1100)}, "may be cut"),
        ({"skill": SKILL.replace("Gives", "a: b: c")}, "not valid YAML"),
        ({"skill": SKILL.replace("name:", "allowed_tools: Read\nname:")}, "Did you mean 'allowed-tools'?"),
        ({"skill": SKILL.replace("name:", "model: opus\nname:")}, "'model' has no effect"),
    ],
)
def test_each_fault_gets_its_one_warning(project, change, expected):
    (warning,) = warnings(project, **change)
    assert expected in warning
