"""The control never gets the skill, and no arm gets the answers."""

import json

import pytest

import skill_eval
from skill_eval.core.settings import Settings
from skill_eval.project.loading import load_suite
from skill_eval.project.target import locate
from skill_eval.workflows.planning import make_plan
from tests.support.cases import round_of
from tests.support.project import CONCISE, JUDGED, ONE_SCENARIO, SKILL, SKILL_TEXT, scenarios

ANSWER = "The deploy was rolled back because of the failed migration."
ROWS = [CONCISE, {**JUDGED, "pass": ANSWER}]
CASE = {"id": 1, "prompt": "Summarise the deploy.", "expected_output": ANSWER}
OTHER_SET = json.dumps({"evals": [{"prompt": "Other", "expectations": ["Is short"]}]})
GRADING = json.dumps({"expectations": [{"text": "Is short", "passed": True, "evidence": "It is."}]})


def planned(path, **settings):
    return make_plan(load_suite(locate(path)), Settings.of(**settings))


def given_to(plan, arm):
    trial = round_of(plan).groups[0].trials[arm]
    return "\n".join(
        [trial.instructions, *(b.text() for b in (trial.context | trial.files | trial.outside_files).values())]
    )


def warned(plan):
    return "\n".join(plan.suite.warnings)


def at_the_root(project):
    project.write("SKILL.md", SKILL + "See references/style.md.\n")
    project.write("references/style.md", "STYLE-GUIDE")
    project.write("evals/scenarios.md", ONE_SCENARIO)
    project.write("evals/criteria.json", json.dumps({"checklist": ROWS}))


def test_imports_of_a_skill_at_the_root_reach_no_arm_and_other_imports_do(project):
    at_the_root(project)
    project.write("CLAUDE.md", "OWN-RULE @SKILL.md\n@./references/style.md @docs/a\\ b.md @evals/criteria.json")
    project.write("docs/a b.md", "IMPORTED-RULE @../SKILL.md")
    plan = planned(project.root)
    assert sorted(plan.shared.rules) == ["CLAUDE.md", "docs/a b.md"]
    for name in ("SKILL.md", "references/style.md", "evals/criteria.json"):
        assert f"No trial gets {name} as a project rule" in warned(plan)
    assert any("No trial gets SKILL.md" in warning for warning in skill_eval.check(project.root).warnings)


@pytest.mark.parametrize("name", ["CLAUDE.md", ".claude/rules/a/b.md", "AGENTS.md"])
@pytest.mark.parametrize(
    ("text", "gone"),
    [
        (SKILL, "telegram"),
        ("- **Answer** in ONE short\r\n  sentence, as a telegram would", "telegram"),
        (f"The right reply: {ANSWER}", "migration"),
        (json.dumps({"checklist": ROWS}, indent=2), "max_score"),
    ],
)
def test_a_rule_loses_the_lines_that_hold_the_skill_or_an_answer(project, name, text, gone):
    project.make(rows=ROWS)
    project.write("CLAUDE.md", "@AGENTS.md")
    project.write(name, f"OWN-RULE\n\n{text}\n\nLAST-RULE")
    plan = planned(project.skill)
    control = given_to(plan, "control")
    assert gone not in control and "OWN-RULE" in control and "LAST-RULE" in control
    assert f"Every trial gets {name} without the lines" in warned(plan)


def test_a_skill_in_a_script_without_spaces_is_found(project):
    text = "返答は電報のように短い一文だけにしてください。"
    project.make(skill=SKILL.replace(SKILL_TEXT, text))
    project.write("CLAUDE.md", f"規則：{text}")
    assert "電報" not in given_to(planned(project.skill), "control")


def test_a_rule_that_the_skill_or_a_gate_repeats_stays(project):
    rule = "Never push to the main branch without a review from somebody else on the team."
    rest = " ".join(f"Step {number} is done next." for number in range(5))
    project.make(rows=[CONCISE, {**JUDGED, "category": "safety", "pass": rule}], skill=f"{SKILL}{rule}\n{rest}")
    project.write("CLAUDE.md", rule)
    plan = planned(project.skill)
    assert rule in given_to(plan, "control") and "rules repeat 19% of SKILL.md" in warned(plan)


def test_a_rule_that_links_to_the_skill_is_left_out(project):
    project.make()
    (project.root / "CLAUDE.md").symlink_to("skills/terse/SKILL.md")
    plan = planned(project.skill)
    assert not plan.shared.rules and "No trial gets CLAUDE.md" in warned(plan)


def test_a_copy_of_the_skill_under_another_name_is_no_rival(project):
    project.make()
    project.write("skills/terse-old/SKILL.md", SKILL)
    project.write("skills/other/SKILL.md", SKILL.replace(SKILL_TEXT, "OTHER-SKILL"))
    plan = planned(project.skill, load="natural")
    control = given_to(plan, "control")
    assert SKILL_TEXT not in control and "OTHER-SKILL" in control and "No trial gets terse-old" in warned(plan)


@pytest.mark.parametrize(
    ("files", "said"),
    [
        (["SKILL.md"], "the trials without the skill would get it"),
        (["references"], "own references/style.md"),
        (["scripts/run.py"], "own scripts/run.py"),
        (["evals/files/copy.txt"], "own SKILL.md"),
        ([{"path": "notes.md", "content": f"Notes\n{SKILL_TEXT}"}], "own SKILL.md"),
        (["evals-hard.json"], "hand the agent the answers"),
        (["evals/files/key.txt"], "hand the agent the answers"),
        (["evals/history.jsonl"], "hand the agent the answers"),
        (["assets/input.csv", "evals/files/evals.json", "docs/spec.md"], None),
    ],
)
def test_planted_files_that_hold_the_skill_or_the_answers_are_refused(project, files, said):
    contents = {
        "SKILL.md": SKILL.replace("anything.", "any spec.md."),
        "references/style.md": "Style",
        "scripts/run.py": "print()",
        "assets/input.csv": "a,b",
        "evals-hard.json": OTHER_SET,
        "evals/history.jsonl": '{"overall_pct": 1, "gates": {}}\n{}\n',
        "evals/files/copy.txt": SKILL.replace("\n", "\r\n"),
        "evals/files/key.txt": f"{CASE['prompt']} -> {ANSWER}",
        "evals/files/evals.json": OTHER_SET,
        "docs/spec.md": "A document that the skill is asked to work on.",
        "evals/evals.json": json.dumps({"evals": [{**CASE, "files": files}]}),
    }
    for name, text in contents.items():
        project.write(f"skills/terse/{name}", text)
    if said is None:
        assert len(planned(project.skill).cases[0].environment.files) == 3
    else:
        with pytest.raises(skill_eval.UsageError, match=said):
            planned(project.skill)


@pytest.mark.parametrize("text", [f"{ONE_SCENARIO}\n```md file=CLAUDE.md\n{SKILL_TEXT}\n```\n", scenarios(SKILL_TEXT)])
def test_a_scenario_that_carries_the_skill_is_refused_before_anything_is_spent(project, server, text):
    project.make(text)
    done = project.run()
    assert done.code == 2 and "so the trials without the skill would get" in done.err and not server.requests


@pytest.mark.parametrize(
    ("files", "named"),
    [
        ({"evals-hard.json": "{ broken"}, "evals-hard.json"),
        ({"data/harder.txt": "\ufeff" + OTHER_SET}, "data/harder.txt"),
        ({"old.json.bak": OTHER_SET[:-2]}, "old.json.bak"),
        ({"queries.json": '[{"query": "a", "should_trigger": true}]'}, "queries.json"),
        ({"cases.jsonl": '{"input": "a", "ideal": "b"}\n{"input": "c", "ideal": "d"}\n'}, "cases.jsonl"),
        ({"terse-workspace/iteration-1/a/with_skill/outputs/a.txt": "", "terse-workspace/b": ""}, "terse-workspace/"),
        ({"out/grading.json": GRADING}, "out/grading.json"),
        ({"benchmark.json": '{"run_summary": {"with_skill": {}, "without_skill": {}}}'}, "benchmark.json"),
        ({"benchmark.md": "# Skill Benchmark: terse\n"}, "benchmark.md"),
        ({"tests/one/task.md": "Do", "tests/one/criteria.json": "{}", "tests/one/in.txt": ""}, "tests/one/"),
        ({"t/a/prompt.md": "Do", "t/a/graders/g.md": "---\ntype: llm\n---\nIs short"}, "t/a/"),
        ({"t/a/case.yaml": "schema_version: '1.1'\ngraders: []"}, "t/a/"),
        ({"results/1/aggregate-result.json": "{}", "results/1/trace.jsonl": ""}, "results/"),
        ({"checks.yaml": "tests:\n- vars: {q: a}\n  assert: [{type: equals}]"}, "checks.yaml"),
        ({"promptfooconfig.js": ""}, "promptfooconfig.js"),
        ({"Evals-Old/Scenarios.md": ONE_SCENARIO, "Evals-Old/criteria.json": "{}", "Evals-Old/a": ""}, "Evals-Old/"),
        ({"last.json": '{"scoreboard": [], "technical": {}}'}, "last.json"),
        ({"RESULTS.md": "# terse: PASS\r\n\r\n## Findings\r\n"}, "RESULTS.md"),
        ({"page.html": "<title>terse: FAIL</title>"}, "page.html"),
        ({"notes.csv": f"Summarise the deploy.,{ANSWER}"}, "notes.csv"),
        ({"answers.md": ANSWER}, "answers.md"),
    ],
)
def test_eval_material_is_not_installed_and_is_named(project, files, named):
    project.make(rows=ROWS)
    digest = load_suite(locate(project.skill)).subject.digest
    for name, text in files.items():
        project.write(f"skills/terse/{name}", text)
    project.commit()
    plan = planned(project.skill, against=("HEAD",))
    assert [list(arm.subject.files) for arm in plan.arms[1:]] == [["SKILL.md"]] * 2
    assert plan.suite.subject.digest == digest and f": {named}. Move them" in warned(plan)


def test_the_skills_own_material_is_installed(project):
    files = {
        "assets/evals.json": OTHER_SET,
        "faq.json": '[{"question": "Why?", "answer": "Because."}]',
        "evals.schema.json": '{"type": "object", "properties": {"evals": {}, "skill_name": {}}}',
        "references/scenarios.md": "## Scenarios\n> A quote",
        "references/style.md": ANSWER,
        "scripts/run_eval.py": 'KEYS = {"prompt": "", "expectations": []}',
        "project-workspace/prompt.md": "A template",
        "results.json": '{"rows": []}',
    }
    project.make(rows=ROWS, skill=SKILL + "Start from assets/evals.json.")
    for name, text in files.items():
        project.write(f"skills/terse/{name}", text)
    suite = load_suite(locate(project.skill))
    assert set(suite.subject.files) == {"SKILL.md", *files} and not suite.warnings


@pytest.mark.parametrize("text", [f"// the hard ones\n{OTHER_SET}", f"```json\n{OTHER_SET}\n```"])
def test_a_set_with_a_comment_or_a_fence_on_top_is_not_installed(project, text):
    project.make()
    project.write("skills/terse/hard.json", text)
    plan = planned(project.skill)
    assert "Is short" not in given_to(plan, "treatment") and "hard.json" in warned(plan)


def test_a_rule_loses_the_text_of_one_of_the_skills_references(project):
    style = "Put the verb first and leave out every article that the reader can do without."
    project.make(skill=SKILL + "Read references/style.md.\n")
    project.write("skills/terse/references/style.md", style)
    project.write(".claude/rules/style.md", f"OWN-RULE\n\n{style}")
    plan = planned(project.skill)
    assert "verb" not in given_to(plan, "control") and "OWN-RULE" in given_to(plan, "control")
    assert "the text of references/style.md" in warned(plan)


def test_copies_of_hidden_tests_and_held_out_cases_are_not_installed(project):
    test = "def test_answer():\n    assert solve(17) == 'QUOKKA'\n"
    project.make(rows=[{**CONCISE, "check": {"type": "command", "run": "pytest", "files": "hidden"}}])
    project.write("skills/terse/evals/hidden/test_x.py", test)
    project.write("skills/terse/tests/test_x.py", test)
    project.write("skills/terse/scenarios-v2.md", "## Scenarios\n### two\nExpected: QUOKKA\n\n> Write it.\n")
    project.write("skills/terse/holdout.json", '[{"input": "abc", "expected": "QUOKKA"}]')
    assert "QUOKKA" not in given_to(planned(project.skill), "treatment")
