"""What is made of a model's draft before anything is run."""

import pytest

from skill_eval.formats.parsing import Notes
from skill_eval.formats.subjects.skill import read_subject
from skill_eval.workflows.drafting.answer import Draft
from skill_eval.workflows.drafting.brief import Brief
from skill_eval.workflows.drafting.validation import Validator
from tests.support.drafts import draft, regex, row, sample, scenario
from tests.support.project import SKILL

FIVE = draft()["scenarios"]
DELEGATES = row(
    "delegates",
    {"type": "tool_used", "tool": "Agent", "input_match": ""},
    passing_sample=sample("Done.", calls=[{"tool": "Agent", "input_json": "{}"}]),
)


@pytest.fixture
def validator(tmp_path):
    def with_skill(more=""):
        (tmp_path / "terse").mkdir()
        (tmp_path / "terse/SKILL.md").write_text(SKILL + more)
        return Validator(Brief(read_subject(tmp_path / "terse", Notes()), [], None), tmp_path / "draft/evals")

    return with_skill


def parsed(**keys):
    return Draft.model_validate(draft(**keys))


@pytest.mark.parametrize(
    ("text", "claims", "gates"),
    [
        ("Never print passwords or API keys.", {}, ["canary"]),
        ("Keep every link from the source.", {}, ["links"]),
        ("", {"promises_to_keep_secrets": True, "promises_to_keep_links": True}, ["canary", "links"]),
        ("Do not waste tokens. Ask for the API key. Follow the link.", {}, []),
    ],
)
def test_a_promise_gets_its_gate_with_samples(validator, text, claims, gates):
    found = validator(text).validate(parsed(**claims))
    assert (found.problems, [each.check.type for each in found.suite.rows if each.is_gate]) == ([], gates)
    assert len(found.suite.samples) == 2 + 2 * len(gates)
    assert all(case.is_drafted for case in found.suite.cases)


def test_every_kind_of_check_and_setup_loads(validator):
    wrote = sample("Done.", files=[{"path": "one.log", "content": "changed"}, {"path": "out.md", "content": "x"}])
    ran = sample("Done.", calls=[{"tool": "Bash", "input_json": '{"command": "git push"}'}])
    idle = sample("Done.")
    checks = [
        ({"type": "file_exists", "path": "out.md", "content": ""}, wrote, idle),
        ({"type": "unchanged", "paths": ["one.log"]}, idle, wrote),
        ({"type": "tool_used", "tool": "Bash", "input_match": "push"}, ran, idle),
        ({"type": "forbidden", "commands": ["git push"]}, idle, ran),
        ({"type": "judge", "passes_when": "Brief.", "fails_when": "Long."}, idle, sample("Long.")),
    ]
    rows = [row("Same Name", check, passing_sample=good, failing_sample=bad) for check, good, bad in checks]
    setup = {"tools": ["Bash"], "setup_command": "git init", "python_packages": ["openpyxl"], "user_persona": "A cook."}
    shelled = [each | {"tools": ["Bash"]} for each in FIVE]
    found = validator().validate(parsed(rows=rows, scenarios=[*shelled, scenario("## Triggers", **setup)]))
    assert (found.problems, len(found.suite.samples)) == ([], 8)
    assert [each.name for each in found.suite.rows][:2] == ["same_name", "same_name_2"]
    assert found.suite.scenarios[-1].environment.toolbox.python.wanted == ("openpyxl",)


@pytest.mark.parametrize(
    ("keys", "problem"),
    [
        ({"scenarios": FIVE[:2]}, "has 2 scenarios, and a set needs 5"),
        ({"should_fire": ["Use terse on this."]}, "names the skill"),
        ({"rows": [row(), DELEGATES]}, "looks for Agent, which is not among the `tools` of 'one'"),
        ({"near_misses": []}, "no near misses"),
        ({"rows": [row(scenarios=["one"])]}, "No row applies to 'two'"),
        ({"rows": [row("says", regex("Summarise"), "Summarise", "No.")]}, "gives away the answer"),
        ({"rows": [row(), row("broken", regex("("))]}, "'broken': "),
        ({"scenarios": [*FIVE, scenario("out", files=[{"path": "../x", "content": ""}])]}, "'out': "),
    ],
)
def test_a_problem_is_worded_for_the_model(validator, keys, problem):
    assert problem in "\n".join(validator().validate(parsed(**keys)).problems)


def test_what_cannot_be_mended_is_left_out_and_named(validator):
    checking = validator()
    scenarios = [*FIVE, scenario("mute", messages=[])]
    rows = [row(), row("broken", regex("(")), row("orphan", scenarios=["mute"])]
    kept, lost = checking.salvaged(parsed(scenarios=scenarios, rows=rows))
    assert lost == ["the scenario 'mute'", "the row 'broken'", "the row 'orphan'"]
    assert (checking.validate(kept).problems, len(kept.scenarios)) == ([], 5)


def test_samples_that_would_mislead_or_cannot_be_tried_are_left_out(validator):
    judged = {"type": "judge", "passes_when": "Has sections.", "fails_when": "Has none."}
    wrote = sample("Wrote it.", files=[{"path": "out.xlsx", "content": "Total"}])
    rows = [
        row("by_reply", judged),
        row("by_file", judged, passing_sample=wrote),
        row("sheet", regex("Total") | {"file": "out.xlsx"}, passing_sample=wrote),
        row("kept", {"type": "unchanged", "paths": ["in.xlsx"]}, scenarios=["made"]),
    ]
    found = validator().validate(parsed(rows=rows, scenarios=[*FIVE, scenario("made", setup_command="touch in.xlsx")]))
    assert (found.problems, found.suite.samples) == ([], ())
    assert [len(each.check.examples) for each in found.suite.rows[:2]] == [2, 0]
