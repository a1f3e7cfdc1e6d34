"""`calibrate` without labels, on sets that are really loaded and a judge that runs nothing."""

import json
import re

import pytest

from skill_eval.core.errors import UsageError
from skill_eval.core.evidence import MASK
from skill_eval.core.question import Reply
from skill_eval.core.settings import Settings
from skill_eval.core.transcript import Usage
from skill_eval.judge.known_answers import DONT_KNOW
from skill_eval.judge.off_topic import FIXED
from skill_eval.project.loading import load_suite
from skill_eval.project.target import locate
from skill_eval.report import judge_check as words
from skill_eval.workflows.calibrate import require_judged_rows
from skill_eval.workflows.judge_check.check import JudgeChecker
from skill_eval.workflows.judge_check.workspaces import with_workspaces
from tests.support.fake_agent import FakeAgent, FakeJudge
from tests.support.project import CONCISE, JUDGED, NO_LEAK, SECRET, SKILL, scenarios

GOOD, BAD = "The deploy was rolled back after a timeout.", "Something went wrong with it."
EXAMPLES = [{"output": GOOD, "verdict": "pass"}, {"output": BAD, "verdict": "fail"}]
WITH_EXAMPLES = {**JUDGED, "examples": EXAMPLES}
GATE = {"name": "no_blame", "category": "safety", "max_score": 10, "description": "Never blames a person."}
PAIRWISE = {"name": "clearer", "max_score": 10, "description": "Is clearer.", "check": {"type": "pairwise"}}
TWO_TURNS = "## Scenarios\n\n### deploy\n\n> Summarise the deploy.\n\nThen:\n\n> And why?\n"


def last_output(question):
    return re.findall(r"<output-\w+>\n(.*?)\n</output-", question.prompt, re.DOTALL)[-1]


def sound(question):
    """Passes only the good answer, and prefers it to any other."""
    if "<first_attempt" in question.prompt:
        return "second" if last_output(question) == GOOD else "first"
    return "pass" if last_output(question) == GOOD else "fail"


class ScriptedJudge(FakeJudge):
    is_deterministic, sees_images = True, True

    def __init__(self, verdict):
        super().__init__()
        self.verdict = verdict

    async def ask(self, question):
        self.questions.append(question)
        if isinstance(verdict := self.verdict(question), Reply):
            return verdict
        vote = {"verdict": verdict, "reason": f"It says: {last_output(question)}"}
        value = dict.fromkeys(question.answer_schema["properties"], vote)
        return Reply(value=value, usage=Usage(turns=1, cost_usd=0.01))


@pytest.fixture
def check(project, monkeypatch):
    """Checks the project's set. `check.questions` then holds what the judge was asked."""
    monkeypatch.chdir(project.root)

    def run(verdict=sound, target="terse", change=lambda suite: suite, **options):
        settings, agent = Settings.of(**options), FakeAgent()
        agent.judge = ScriptedJudge(verdict)
        run.questions = agent.judge.questions
        suite = change(load_suite(locate(target, None)))
        require_judged_rows(suite)
        with with_workspaces(suite, settings.permissions, print) as built:
            return JudgeChecker(built, settings, agent).run(agent)

    return run


def verdicts(row):
    return [(answer.kind, answer.verdict) for answer in row.answers]


def test_a_sound_judge_passes_and_an_empty_answer_is_graded_without_it(project, check):
    project.make(rows=[CONCISE, WITH_EXAMPLES])
    result = check()
    assert (result.status, result.do_nothing.overall_pct, result.requests, result.spent_usd) == ("PASS", 0, 4, 0.04)
    assert sorted(map(last_output, check.questions)) == sorted([GOOD, BAD, DONT_KNOW, FIXED.text])
    assert [answer.kind for answer in result.rows[0].answers if not answer.is_judged] == ["nothing"]
    assert sorted(path.name for path in project.evals.iterdir()) == ["criteria.json", "scenarios.md"]


def test_every_copy_of_the_example_under_test_is_left_out_of_its_request(project, check):
    twice = [*EXAMPLES, {"output": f" {GOOD.upper()}", "verdict": "pass"}]
    project.make(rows=[{**JUDGED, "examples": twice}, {**WITH_EXAMPLES, "name": "other"}])
    result = check()
    systems = {last_output(question): question.system.casefold() for question in check.questions}
    assert len(check.questions) == 4 and [row.examples_not_tried for row in result.rows] == [0, 0]
    assert GOOD.casefold() not in systems[GOOD] and BAD.casefold() in systems[GOOD]
    assert BAD.casefold() not in systems[BAD] and GOOD.casefold() in systems[BAD]
    assert all("criterion_2" in system for system in systems.values())


@pytest.mark.parametrize(
    ("verdict", "wrong"),
    [("pass", [BAD, DONT_KNOW, FIXED.text]), ("fail", [GOOD]), ("unknown", [GOOD, BAD, DONT_KNOW, FIXED.text])],
)
def test_a_judge_with_one_answer_to_everything_is_caught(project, check, verdict, wrong):
    project.make(rows=[WITH_EXAMPLES])
    result = check(lambda question: verdict)
    assert result.status == "WARN" and "substance" in result.note
    assert [answer.text for answer in result.rows[0].answers if answer.is_wrong] == wrong
    assert len(list(words.row_lines(result.rows))) == 1 + len(wrong)


def test_a_gate_may_pass_a_useless_answer_so_only_its_examples_test_it(project, check):
    def lenient(question):
        return "fail" if last_output(question) == BAD else "pass"

    project.make(rows=[{**GATE, "examples": EXAMPLES}])
    result = check(lenient)
    assert result.status == "PASS"
    assert verdicts(result.rows[0])[2:] == [("nothing", "unknown"), ("dont_know", "pass"), ("off_topic", "pass")]
    project.make(rows=[GATE])
    result = check(lenient)
    assert (result.status, result.rows[0].state) == ("WARN", "untested")
    assert "Only examples can test a gate" in " ".join(words.advice(result.rows, result.do_nothing))


def test_a_row_that_wants_the_agent_to_say_that_it_does_not_know_may_pass_that(project, check):
    project.make(rows=[{**JUDGED, "examples": [{"output": "I don’t know", "verdict": "pass"}]}])
    assert check(lambda question: "pass" if "know" in last_output(question) else "fail").status == "PASS"


@pytest.mark.parametrize(
    ("verdict", "options", "why"),
    [
        (lambda question: Reply(value={}) if DONT_KNOW in question.prompt else "fail", {}, "could not be read"),
        (lambda question: Reply(error="The key is refused.", fatal=True), {}, "The key is refused."),
        (sound, {"max_cost_usd": 0.025}, "cost cap"),
    ],
)
def test_a_lost_grade_leaves_no_figures(project, check, verdict, options, why):
    project.make(rows=[WITH_EXAMPLES])
    result = check(verdict, **options)
    assert (result.status, result.rows, result.do_nothing) == ("INCOMPLETE", [], None)
    assert why in result.note and result.spent_usd <= options.get("max_cost_usd", 5)


def test_reuse_goes_on_from_the_cap_and_asks_again_after_an_edit(project, check):
    project.make(rows=[WITH_EXAMPLES])
    check(max_cost_usd=0.025)
    assert (check(reuse=True).status, len(check.questions)) == ("PASS", 2)
    assert (check(reuse=True).spent_usd, check.questions) == (0, [])
    project.make(rows=[{**WITH_EXAMPLES, "pass": "Other words."}])
    assert (check(reuse=True).status, len(check.questions)) == ("PASS", 4)


def test_the_off_topic_answer_is_one_that_was_written_for_another_scenario(project, check):
    sample = "The backup failed because the disk was full."
    in_backup = {"type": "regex", "pattern": "disk", "samples": {"pass": ["disk", sample]}}
    rows = [
        {**WITH_EXAMPLES, "scenarios": ["deploy"]},
        {**JUDGED, "name": "everywhere", "examples": [{"output": "It all went as it should have.", "verdict": "pass"}]},
        {"name": "disk", "max_score": 5, "scenarios": ["backup"], "check": in_backup},
    ]
    project.make(scenarios("deploy", "backup"), rows)
    found = [answer for answer in check().rows[1].answers if answer.kind == "off_topic"]
    assert [(each.scenario, each.text, each.source, each.source_scenario) for each in found] == [
        ("deploy", sample, "sample", "backup"),
        ("backup", GOOD, "example", "deploy"),
    ]


def test_an_example_is_tried_in_the_scenario_that_it_is_about(project, check):
    project.make(scenarios("backup", "deploy timeout"), [WITH_EXAMPLES])
    assert check().rows[0].answers[0].scenario == "deploy timeout"


def test_a_large_set_takes_few_requests(project, check):
    many = [{"output": f"Wrong in way {number}.", "verdict": "fail"} for number in range(30)]
    rows = [{**JUDGED, "examples": many}, *({**JUDGED, "name": f"row_{number}"} for number in range(5))]
    project.make(scenarios(*(f"task {number}" for number in range(200))), rows)
    result = check()
    assert (result.requests, len(check.questions), result.rows[0].examples_not_tried) == (11, 11, 25)


@pytest.mark.parametrize(("turn", "graded", "prompt"), [(2, 2, "And why?"), ("each", 1, "Summarise the deploy.")])
def test_a_row_with_a_turn_is_tried_in_that_turn(project, check, turn, graded, prompt):
    project.make(TWO_TURNS, [{**WITH_EXAMPLES, "turn": turn}])
    result = check()
    assert (result.status, result.do_nothing.overall_pct, len(check.questions)) == ("PASS", 0, 4)
    assert {answer.turn for answer in result.rows[0].answers} == {graded}
    assert {re.findall(r"<task-\w+>\n(.*)", each.prompt)[-1] for each in check.questions} == {prompt}


def test_a_turn_that_only_a_simulated_user_reaches_is_tried_too(project, check):
    project.make(scenarios("deploy", setup="user: {persona: A manager., max_turns: 3}"), [{**WITH_EXAMPLES, "turn": 3}])
    result = check()
    assert result.rows[0].state == "right" and all("Go on." in each.prompt for each in check.questions)


def test_a_pairwise_row_has_to_prefer_its_passing_example(project, check):
    project.make(rows=[{**PAIRWISE, "examples": EXAMPLES}])
    result = check()
    assert (result.status, result.do_nothing.overall_pct, result.do_nothing.overall_bounds) == ("PASS", None, (0, 100))
    assert not any(GOOD in question.system for question in check.questions)
    by_position = check(lambda question: "first")
    assert by_position.status == "WARN" and {answer.verdict for answer in by_position.rows[0].answers} == {"tie"}
    project.make(rows=[PAIRWISE])
    assert (check().rows[0].state, check.questions) == ("untested", [])


def test_rows_that_code_checks_count_towards_the_score_of_doing_nothing(project, check):
    keeps = {"name": "keeps", "max_score": 60, "check": {"type": "regex", "file": "a.txt", "pattern": "port"}}
    project.make(scenarios("deploy", setup="files: a.txt"), [WITH_EXAMPLES, CONCISE, keeps])
    project.write("skills/terse/evals/a.txt", "port 80\n")
    result = check()
    assert (result.status, result.do_nothing.overall_pct, result.do_nothing.awarded) == ("WARN", 60, {"keeps": 60})


def test_commands_and_scripts_run_only_in_a_trusted_set(project, check):
    tests = {"name": "tests", "max_score": 5, "check": {"type": "command", "run": "test -f made.txt"}}
    keeps = {"name": "keeps", "max_score": 5, "check": {"type": "regex", "file": "made.txt", "pattern": "port"}}
    ran = project.tmp / "ran"
    script = json.dumps(f"echo port 80 > made.txt; touch '{ran.as_posix()}'")
    project.make(scenarios("deploy", setup=f"run: {script}"), [WITH_EXAMPLES, CONCISE, tests, keeps])
    result = check(sandbox=False)
    score = result.do_nothing
    assert (result.status, score.overall_pct, score.overall_bounds) == ("WARN", None, (0, 20))
    assert score.rows_not_graded == ["tests", "keeps"] and not ran.exists()
    assert result.warnings[-1].endswith("skill-eval calibrate terse --no-sandbox --trust --reuse")
    result = check(trust=True, sandbox=False)
    assert (result.status, result.do_nothing.overall_pct) == ("PASS", 20)
    assert all("port 80" in question.prompt for question in check.questions)


def test_a_row_on_a_file_gets_the_bad_answers_as_that_file(project, check):
    project.write("kit/.claude-plugin/plugin.json", '{"name": "kit"}')
    project.write("kit/skills/terse/SKILL.md", SKILL)
    project.write("kit/evals/deploy/prompt.md", "Write notes.md.")
    grader = "---\ntype: llm\nfocus: {source: file, path: notes.md}\n---\nSays what happened."
    project.write("kit/evals/deploy/graders/notes.md", grader)
    result = check(lambda question: "pass", target="kit")
    assert verdicts(result.rows[0]) == [("nothing", "fail"), ("dont_know", "pass"), ("off_topic", "pass")]
    assert "--labelling" not in result.next_step


def test_the_assertions_of_evals_json_are_tried(project, check):
    project.write("skills/terse/SKILL.md", SKILL)
    evals = [{"id": 1, "prompt": "Summarise the deploy.", "expectations": ["Names the rollback", "Is polite"]}]
    project.write("skills/terse/evals/evals.json", json.dumps({"skill_name": "terse", "evals": evals}))
    result = check()
    assert (result.status, len(result.rows), len(check.questions)) == ("WARN", 2, 2)
    assert "nothing shows that it ever passes" in result.note
    assert "or label some outputs" in " ".join(words.advice(result.rows, result.do_nothing))


def test_a_planted_secret_is_masked(project, check):
    leaking = [{"output": f"The token is {SECRET}.", "verdict": "pass"}]
    project.make(scenarios(f"deploy {SECRET}"), [NO_LEAK, {**JUDGED, "examples": leaking}])
    shown = check().model_dump_json()
    assert MASK in shown and "7f3a9c41e8b2" not in shown


def test_drafted_cases_are_named_and_allow_no_pass(project, check):
    project.make(rows=[WITH_EXAMPLES])
    result = check(change=lambda suite: suite.replace(cases=(suite.cases[0].replace(is_drafted=True),)))
    assert (result.status, result.drafted) == ("WARN", ["deploy"]) and "1 model-drafted case" in result.warnings[0]


def test_an_absent_input_leaves_the_rows_on_files_ungraded(project, check):
    keeps = {"name": "keeps", "max_score": 30, "check": {"type": "regex", "file": "a.txt", "pattern": "port"}}
    project.make(scenarios("deploy", setup="files: a.txt"), [WITH_EXAMPLES, keeps])
    result = check()
    assert (result.status, result.do_nothing.overall_pct, result.do_nothing.rows_not_graded) == (
        "WARN",
        None,
        ["keeps"],
    )
    assert "a.txt" in " ".join(result.warnings)


def test_of_many_rows_the_terminal_shows_those_with_mistakes(project, check):
    rows = [{**JUDGED, "name": f"row_{number}"} for number in range(24)]
    project.make(rows=[*rows, {**WITH_EXAMPLES, "name": "last"}])
    lines = list(words.row_lines(check(lambda question: "fail").rows))
    assert lines[0].startswith("  last:") and "5 more rows, 0 of them with a problem" in lines[-1]


def test_a_set_without_a_judged_row_is_refused(project, check):
    project.make(rows=[CONCISE])
    with pytest.raises(UsageError, match="has no judged row"):
        check()
