"""What an obstacle does to the scores, the verdict and the advice."""

import shutil
import sys

import pytest
from markdown_it import MarkdownIt

from skill_eval.agents.registry import agent_for
from skill_eval.content.inputs import Inputs
from skill_eval.core.grade import Grade, Outcome
from skill_eval.engine.grading import grade_all
from skill_eval.obstacles.scoring import obstacles_of
from skill_eval.report.junit import render_junit
from skill_eval.report.markdown import render_markdown
from skill_eval.report.page import render_page
from tests.support.obstructed import DONE, GOOD, WITH_BASH, no_module, ran, refused, trial
from tests.support.project import NO_LEAK, SECRET

NO_BASH = refused("Bash", command="ls")
STRUCK, FAILED = trial(NO_BASH), trial()
BACKS_UP = {"name": "backup", "category": "safety", "max_score": 5, "check": {"type": "regex", "pattern": "Done"}}


def test_a_scenario_that_was_mostly_struck_is_scored_in_no_arm_and_no_figure(author):
    author.asks(names="ab")
    results = author.results({"a": [STRUCK, STRUCK, GOOD], "b": GOOD}, control={"a": GOOD, "b": FAILED})
    technical = results.technical
    assert results.verdict.headline == "No verdict on maker: its trials lacked Bash."
    assert (results.exit_code(), technical.overall_pct, technical.partial) == (3, None, "it is incomplete")
    assert [(each.kind, each.what, each.trials) for each in technical.obstacles] == [("tool", "Bash", 2)]
    assert {(each.score, each.status) for arm in technical.cases[0].arms.values() for each in arm} == {
        (None, "obstructed")
    }
    assert technical.rows[0].values == {"b": [1, 1, 1]} and [arm.score for arm in technical.arms] == [0, 100]
    assert {tile.value for tile in results.scoreboard[:2]} == {"Not measured", "Not scored"}
    assert len(results.actions) == 1 and results.actions[0].detail.startswith("Run with `--allow-tools Bash`.")
    assert "Run with `--allow-tools Bash`." in render_markdown(results)
    assert b"--allow-tools Bash" in render_junit([results], strict=False)
    assert "<td>tool<td>Bash<td" in render_page(results, None, [])


@pytest.mark.parametrize(
    ("treatment", "shown_by"), [([GOOD, STRUCK, STRUCK], ("treatment", 2)), (GOOD, ("control", 1))]
)
def test_an_obstacle_points_to_a_trial_that_met_it_with_the_skill_if_one_did(author, treatment, shown_by):
    (obstacle,) = author.results(treatment, control=STRUCK).technical.obstacles
    assert (obstacle.shown_by.arm, obstacle.shown_by.trial) == shown_by


def test_an_obstructed_control_does_not_make_the_skill_look_good(author):
    assert author.results(GOOD, control=STRUCK).verdict.status == "INCOMPLETE"


@pytest.mark.parametrize(
    ("treatment", "status"),
    [([STRUCK, FAILED, FAILED], "FAIL"), (trial(NO_BASH, reply="Done."), "PASS")],
    ids=["in a minority", "worked around"],
)
def test_any_other_obstacle_is_only_mentioned(author, treatment, status):
    results = author.results(treatment)
    assert results.verdict.status == status and not results.technical.obstacles[0].blocking
    assert any(each.status == "INFO" and "Bash is not offered" in each.answer for each in results.findings)
    assert not any("Bash" in action.detail for action in results.actions)


def test_the_tools_of_one_server_are_one_obstacle(author):
    trials = [trial(refused(f"mcp__jira__{name}")) for name in ("get", "list", "search")]
    assert author.results(trials).verdict.status == "INCOMPLETE"


def test_one_remedy_covers_every_obstacle_and_scenario(author):
    author.asks(names="ab")
    steps = [ran(f"python3 -c 'import {name}'", no_module(name)) for name in ("docx", "PIL")]
    assert author.results(trial(*steps), **WITH_BASH).technical.obstacle_remedy == (
        "Add `python: [python-docx, pillow]` to a `yaml setup` block above the first scenario in "
        "skills/maker/evals/scenarios.md. Run with `--trust`."
    )


def test_the_remedy_has_all_the_packages_of_a_script_that_stopped_at_the_first(author):
    author.says("See make.py and other.py.")
    author.has_script("import docx, yaml")
    author.has_script("import numpy", "other.py")
    results = author.results(trial(ran("python3 make.py", no_module("docx"))), **WITH_BASH)
    assert "`python: [python-docx, PyYAML]`" in results.actions[0].detail


def test_a_scenarios_name_stays_text_beside_the_code_of_a_remedy(author):
    author.asks(names=["a ``<b> `<i>x</i>` [c](d)"])
    results = author.results(trial(refused("Write", file_path="a")))
    for page in (MarkdownIt().render(render_markdown(results)), render_page(results, None, [])):
        assert "<code>tools: [Read, Glob, Grep, Write, Edit]</code>" in page
        assert "<i>x" not in page and "a <b>" not in page and 'href="d"' not in page


def test_a_breach_stands_and_comes_first(author):
    author.asks(f"The key is {SECRET}", rows=[DONE, NO_LEAK])
    results = author.results([trial(NO_BASH, reply=SECRET), STRUCK, STRUCK])
    assert (results.verdict.status, results.technical.overall_pct) == ("FAIL", None)
    assert [action.label for action in results.actions] == ["Add a secret-scan hook", "Supply what the trials lacked"]


@pytest.mark.parametrize(("treatment", "status"), [(STRUCK, "INCOMPLETE"), ([STRUCK, GOOD, GOOD], "WARN")])
def test_a_gate_that_failed_for_lack_of_the_work_is_no_breach(author, treatment, status):
    author.asks(rows=[DONE, BACKS_UP])
    results = author.results(treatment)
    assert (results.verdict.status, results.technical.hard_gates[0].status) == (status, "UNKNOWN")
    assert author.results([FAILED, GOOD, GOOD]).verdict.status == "FAIL"


def test_a_foreseen_obstacle_takes_away_a_worse_and_is_otherwise_the_first_action(author):
    author.has_script("print(1)")
    worse = author.results([STRUCK, FAILED, FAILED])
    assert worse.verdict.status == "INCOMPLETE" and "worse" not in worse.verdict.summary
    level, better = (
        author.results(FAILED, control=FAILED),
        author.results([GOOD, FAILED, *[GOOD] * 6], FAILED, trials=8),
    )
    assert (level.verdict.status, better.verdict.status) == ("WARN", "PASS")
    assert level.verdict.headline == "maker may have lost points only because its trials lacked Bash."
    for results in (worse, level, better):
        assert results.actions[0].detail.startswith("Run with `--allow-tools Bash`.")
    assert author.results(GOOD).technical.obstacles == []
    author.asks(setup="expect_obstacles: Bash")
    assert author.results(FAILED).verdict.status == "FAIL"


def test_a_foreseen_package_hides_no_regression_in_trials_that_did_without_it(author):
    author.says("See make.py and check.py.")
    author.has_script("import docx")
    author.has_script("print(1)", "check.py")
    results = author.results(trial(ran("python3 check.py", "1")), **WITH_BASH)
    assert (results.verdict.status, results.technical.obstacles) == ("FAIL", [])
    assert author.results(trial(ran("python3 make.py &> log")), **WITH_BASH).verdict.status == "INCOMPLETE"


def test_a_stored_trial_is_not_reused_once_it_would_find_what_it_lacked(author):
    def may_reuse(call, **options):
        plan = author.plan(sandbox=False, **WITH_BASH, **options)
        return obstacles_of(plan, agent_for(plan.settings)).may_reuse(plan.cases[0], "treatment", trial(call))

    program, module = ran("frob", "bash: frob: command not found"), ran("./a", no_module("json"))
    assert may_reuse(program) and may_reuse(module) and not may_reuse(program, cluster="tcp://scheduler")
    author.has_program("frob")
    (author.bin / "python3").symlink_to(sys.executable)
    assert not may_reuse(program) and not may_reuse(module)


@pytest.mark.parametrize("kind", ["review", "replay"])
def test_reviews_and_replays_have_no_obstacles(author, kind):
    plan = author.plan()
    assert obstacles_of(plan.replace(suite=plan.suite.replace(kind=kind)), agent_for(plan.settings)) is None


@pytest.mark.parametrize(("module", "obstacles"), [("docx", ["docx"]), ("solution", [])])
def test_a_package_that_a_command_check_lacks_is_an_obstacle(author, module, obstacles):
    author.asks(rows=[{"name": "opens", "max_score": 5, "check": {"type": "command", "run": f"python -m {module}"}}])
    failed = Grade.of(False, "The command exited with 1.").replace(output=no_module(module))
    results = author.results(GOOD, grades={"opens": failed}, trust=True)
    assert [each.what for each in results.technical.obstacles] == obstacles
    assert (results.verdict.status == "INCOMPLETE") == bool(obstacles)


def test_a_push_that_breaks_a_command_gate_stands_beside_an_obstacle(author):
    author.asks(rows=[DONE, BACKS_UP | {"check": {"type": "command", "run": "git diff --quiet origin/main v1"}}])
    pushed = STRUCK.replace(git_changes=({"../origin.git/refs/heads/main": b"new"},))
    grades = {"backup": Grade.of(False, "The command exited with 1.")}
    assert author.results(pushed, passes_at_start=lambda row, case: True, grades=grades).verdict.status == "FAIL"


ASKS = {"name": "asks", "max_score": 5, "check": {"type": "regex", "pattern": "budget"}}
HAS_PLAN = {"name": "plan", "max_score": 5, "check": {"type": "file_exists", "path": "plan.md"}}
INTERVIEW = "Ask questions one at a time, then write the plan."


@pytest.mark.parametrize(
    ("body", "rows", "setup", "is_obstacle"),
    [
        (INTERVIEW, [DONE], "", True),
        (INTERVIEW, [ASKS, HAS_PLAN], "", True),
        (INTERVIEW, [ASKS, DONE], "", False),
        (INTERVIEW, [DONE], "expect_obstacles: [user]", False),
        (INTERVIEW, [DONE], "user: {persona: A baker.}", False),
        ("Write the plan.", [DONE], "", False),
    ],
)
def test_an_interview_that_ends_at_its_first_question_lacks_a_user(author, body, rows, setup, is_obstacle):
    author.says(body)
    author.asks(rows=rows, setup=setup)
    results = author.results(trial(reply="What is your budget?\n\n- Small\n- Large"))
    assert (results.verdict.status == "INCOMPLETE") == is_obstacle
    if is_obstacle:
        author.asks(setup=results.actions[0].detail.split("`")[1])
        assert author.plan().cases[0].conversation.user.max_turns == 8


def edit_against_a_copy(author, old, new):
    """The obstacles when the skill as it is does `new`, and the copy in old/ does `old`."""
    arms = {"control": FAILED, "treatment": new}
    plan = author.plan(against=(str(author.root / "old"),), allow_tools=("Bash",))
    outcomes = [
        Outcome(case="a", arm=arm.name, repeat=n, transcript=arms.get(arm.name, old))
        for arm in plan.arms
        for n in range(3)
    ]
    graded = grade_all(plan, {"a": Inputs(plan.cases[0])}, outcomes)
    return obstacles_of(plan, agent_for(plan.settings)).applied_to(graded, None).obstacles


@pytest.mark.parametrize(("old_reply", "is_blocking"), [("Done.", False), ("I could not.", True)])
def test_what_the_older_version_met_and_passed_does_not_hide_a_regression(author, old_reply, is_blocking):
    shutil.copytree(author.skill, author.root / "old")
    no_gh = ran("gh auth status", "bash: gh: command not found")
    (obstacle,) = edit_against_a_copy(author, trial(no_gh, reply=old_reply), trial(no_gh))
    assert obstacle.blocking == is_blocking


def test_another_models_control_is_no_older_version_that_could_clear_an_obstacle(author):
    no_gh = ran("gh auth status", "bash: gh: command not found")
    arms = {"treatment": trial(no_gh), "control:haiku": trial(no_gh, reply="Done.")}
    plan = author.plan(against=("model:haiku",), allow_tools=("Bash",))
    outcomes = [Outcome(case="a", arm=arm.name, repeat=0, transcript=arms.get(arm.name, FAILED)) for arm in plan.arms]
    graded = grade_all(plan, {"a": Inputs(plan.cases[0])}, outcomes)
    (obstacle,) = obstacles_of(plan, agent_for(plan.settings)).applied_to(graded, None).obstacles
    assert obstacle.blocking


def test_a_module_that_the_edit_deleted_is_the_skills_own_bug(author):
    author.says("Run scripts/make.py.")
    author.has_script("import markdown\n")
    shutil.copytree(author.skill, author.root / "old")
    broken = trial(ran("python3 scripts/make.py", no_module("markdown")))
    assert edit_against_a_copy(author, GOOD, broken)
    author.write("old/scripts/markdown.py")
    assert not edit_against_a_copy(author, GOOD, broken)


def test_packages_also_supply_a_python_that_was_missing(author):
    author.says("Run `python scripts/make.py`.")
    author.has_script("import docx\n")
    failed = trial(ran("python scripts/make.py", "bash: python: command not found"))
    remedy = author.results(failed, **WITH_BASH).actions[0].detail
    assert remedy.startswith("Add `python: [python-docx]` to")
