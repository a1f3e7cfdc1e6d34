"""Sets in other tools' formats: found by content, and never silently cut down."""

import csv
import json
from pathlib import Path

import pytest

import skill_eval
from skill_eval.project.loading import load_suite
from skill_eval.project.target import every_target, locate
from tests.support.plugins import graders, make_plugin, regex
from tests.support.project import SKILL

SAMPLES = Path(__file__).parents[3] / "shared/samples"
ONE = {"graders": graders(a=regex("x"))}


def load(path):
    return load_suite(locate(path))


def said(path):
    try:
        return "\n".join(skill_eval.check(path).warnings)
    except skill_eval.UsageError as error:
        return f"ERROR {error}"


@pytest.mark.skipif(not SAMPLES.is_dir(), reason="the collection of public suites is not beside this checkout")
def test_public_suites_load_with_their_case_counts():
    with (SAMPLES / "INDEX.tsv").open(encoding="utf-8") as file:
        entries = [entry for entry in csv.DictReader(file, delimiter="\t") if entry["format"][0] in "ABC"]
    assert len(entries) >= 40
    for entry in entries:
        path = SAMPLES / entry["format"] / entry["repo"].replace("/", "__") / entry["path"]
        if entry["unusual"].startswith("INVALID"):
            assert said(path).count("'schema_version' is missing") == int(entry["cases"])
        else:
            assert len(load(path).cases) == int(entry["cases"]), path


@pytest.mark.parametrize(
    ("case", "message"),
    [
        (
            {**ONE, "max_turns": 3},
            "'max_turns' has no effect here, nor in claude plugin eval. It belongs under 'execution'",
        ),
        ({**ONE, "execution": {"artifact_publish": True}}, "'artifact_publish' is not supported"),
        ({**ONE, "execution": {"env": {"PATH": "x"}}}, "'PATH' must be in capitals and start with EVAL_"),
        ({**ONE, "execution": {"allowed_tools": ["Bash"]}}, "Add --allow-tools Bash"),
        ({**ONE, "context": {"add_dirs": ["../.."]}}, "lies outside the case's folder"),
        ({**ONE, "context": {"history_file": "gone.jsonl"}}, "'gone.jsonl' in 'history_file' does not exist"),
        ({**ONE, "context": {"scaffold_script": "a\nb"}}, "is a path, not shell text"),
        ({"graders": graders(a=regex("(?i)x"))}, "set `flags: i`"),
        ({"graders": graders(a={"type": "tool_used", "tool": "Read", "max": 0})}, "add min: 0"),
        ({"graders": graders(a=regex("x", focus="trace"))}, "ERROR unknown key 'focus'"),
        ({"graders": graders(a={"type": "regexp"})}, "ERROR Did you mean 'regex'?"),
        ({"graders": graders(a=regex("x")) * 2}, "ERROR two graders named 'a'"),
        ({**ONE, "schema_version": 1.1}, "ERROR 'schema_version' must be text"),
        ({**ONE, "runs": 51}, "ERROR 'runs' is wrong"),
        ({**ONE, "plugins": ["../../nowhere"]}, "ERROR is not a folder"),
        ({}, "ERROR the case has no grader"),
    ],
)
def test_a_plugin_case_says_what_it_cannot_honour(project, case, message):
    make_plugin(project, {"one": case})
    text = said(project.root)
    assert text.startswith("ERROR") == message.startswith("ERROR") and message.removeprefix("ERROR ") in text


def test_yaml_is_typed_as_1_2_and_a_played_mock_is_read(project):
    files = {
        "evals/one/prompt.md": "---\ntags: [no, 2026-01-01]\n---\nHi",
        "evals/mocks/crm/find.md": "---\ntype: agent\n---\nx",
    }
    make_plugin(project, {"one": ONE}, files)
    assert load(project.root).cases[0].tags == ("no", "2026-01-01")
    assert [mock.is_played for mock in load(project.root).cases[0].environment.mocks] == [True]
    assert "find.md" not in said(project.root)


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        ("find.md", "---\nabort_when: Always.\n---\nx", "Add type: agent"),
        ("find.md", "---\ntype: agent\nerror: true\n---\nx", "'error' is for fixed mocks"),
        ("find.md", "---\ntype: agent\n---\n", "has no instructions"),
        ("find.md", "---\ntype: model\n---\nx", "should be 'fixed' or 'agent'"),
        ("_server.md", "A server.", "names no tool"),
    ],
)
def test_a_mock_that_contradicts_itself_blocks_its_cases(project, file, text, message):
    make_plugin(project, {"one": ONE}, {f"evals/mocks/crm/{file}": text})
    (blocker,) = load(project.root).cases[0].blockers
    assert f"crm/{file}:" in blocker and message in blocker


def test_a_plugin_takes_in_its_skills_suites_once_and_hides_them(project, monkeypatch):
    own = {"skills/greet/evals/one/prompt.md": "Hi", "skills/greet/evals/one/graders/a.md": "---\ntype: regex\n---\nx"}
    make_plugin(project, {"one": ONE}, own)
    suite = load(project.root)
    assert [case.name for case in suite.cases] == ["one", "one-2"]
    assert sorted(suite.subject.files) == [".claude-plugin/plugin.json", "skills/greet/SKILL.md"]
    monkeypatch.chdir(project.root)
    assert [target.subject for target in every_target() if target.has_set] == [project.root]


@pytest.mark.parametrize(
    "document",
    [
        {"skill_name": "terse", "evals": [{"id": 1, "prompt": "P", "expectations": ["E"]}]},
        [{"id": "1", "task": "P", "assertions": [{"id": "1", "text": "E", "type": "semantic"}]}],
        {"skill": "terse", "cases": [{"id": 1, "question": "P", "expected_behavior": "E"}]},
        {"output_evals": [{"prompt": "P", "expected_behaviors": ["E"]}]},
    ],
)
def test_dialects_of_evals_json_give_the_same_set(project, document):
    project.write("skills/terse/SKILL.md", SKILL)
    project.write("skills/terse/evals/any-name.json", "\ufeff" + json.dumps(document))
    suite = load(project.skill)
    assert [(case.name, case.conversation.prompts) for case in suite.cases] == [("eval-1", ("P",))]
    assert [(row.name, row.check.rubric) for row in suite.rows] == [("eval-1/1", "E")]


@pytest.mark.parametrize(
    "document",
    [
        [{"query": "Y", "should_trigger": True}, {"prompt": "N", "should_trigger": False}],
        {"cases": [{"prompt": "Y", "expected_trigger": True}, {"prompt": "N", "expected_trigger": False}]},
        {"should_trigger": ["Y"], "should_not_trigger": ["N"]},
    ],
)
def test_a_trigger_set_outside_its_skill_finds_it_and_keeps_its_own_results(project, document):
    project.write("skills/terse/SKILL.md", SKILL)
    project.write("skills/other/SKILL.md", SKILL)
    for name in ("other", "terse"):
        path = project.write(f"evals/triggers/{name}.json", json.dumps(document))
    suite = load(path)
    assert [(case.kind, *case.conversation.prompts) for case in suite.cases] == [
        ("should_fire", "Y"),
        ("should_not_fire", "N"),
    ]
    assert (suite.name, suite.folder.name, suite.target) == ("terse", "terse.results", "evals/triggers/terse.json")


@pytest.mark.parametrize(
    ("case", "message"),
    [
        (
            {"prompt": "P", "critical": True, "assertions": [{"text": "E", "trap": "t"}]},
            "no effect here: critical, trap (on",
        ),
        ({"prompt": "P", "files": ["evals/files/a.csv"]}, "'evals/files/a.csv' does not exist"),
        ({"prompt": "P", "files": ["evals"]}, "would hand the agent the answers"),
        ({"prompt": "P", "files": ["../../../home"]}, "lies outside the project"),
        ({"prompt": "P", "files": [{"path": "../x", "content": ""}]}, "leaves the workspace"),
        ({"prompt": "P", "assertions": [{"type": "lints_clean", "path": "a"}]}, "'lints_clean' is unknown"),
        ({"id": 1}, "this case has no prompt"),
    ],
)
def test_evals_json_says_what_it_cannot_honour(project, case, message):
    project.write("skills/terse/SKILL.md", SKILL)
    project.write("skills/terse/evals/evals.json", json.dumps({"evals": [case]}))
    assert message in said(project.skill)


def test_a_tessl_scenario_plants_its_inputs_and_never_sends_the_expected_behaviour(project):
    bar = "=" * 15
    task = (
        f"## User prompt\nFix it.\n{bar} FILE: src/a.py {bar}\nx = 1\n{bar} END FILE {bar}\n## Expected behavior\nKEY"
    )
    project.write("skills/terse/SKILL.md", SKILL)
    folder = "skills/terse/evals/scenario-0"
    project.write(f"{folder}/task.md", task)
    project.write(f"{folder}/inputs/b.txt", "b")
    project.write(f"{folder}/scenario.json", '{"include": ["./inputs"]}')
    project.write(f"{folder}/criteria.json", '{"total": 3, "criteria": [{"id": "a", "weight": 3, "hint": 1}]}')
    suite = load(project.skill)
    (case,) = suite.cases
    assert {path: blob.text() for path, blob in case.environment.files.items()} == {
        "src/a.py": "x = 1\n",
        "inputs/b.txt": "b",
    }
    assert (
        "KEY" not in case.conversation.prompts[0]
        and suite.rows[0].max_score == 3
        and "no effect here: hint" in said(project.skill)
    )


@pytest.mark.parametrize(
    ("inputs", "named"),
    [
        (["files/prompt.md"], "evals/files/prompt.md"),
        (["prompt.md"], "prompt.md"),
        (["files/a/Prompt.md"], None),
        (["files/case.yaml"], "evals/files"),
        (["files/a/prompt.md", "files/a/graders/g.md"], "evals/files"),
        (["files/task.md", "files/criteria.json"], "evals/files"),
        (["input.json"], "evals/input.json"),
    ],
)
def test_an_input_of_evals_json_is_not_taken_for_a_set(project, inputs, named):
    project.write("skills/terse/SKILL.md", SKILL)
    case = {"id": 1, "prompt": "P", "expectations": ["E"], "files": [named] if named else []}
    project.write("skills/terse/evals/evals.json", json.dumps({"evals": [case]}))
    for name in inputs:
        project.write(f"skills/terse/evals/{name}", '{"query": "An input"}')
    suite = load(project.skill)
    assert ([case.name for case in suite.cases], suite.subject.kind, suite.warnings) == (["eval-1"], "skill", ())
