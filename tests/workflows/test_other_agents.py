"""Whole runs on fake agents: what is not measured, unknown prices, the one judge, and --against agent:NAME."""

import re

import pytest

from skill_eval.core.errors import UsageError
from skill_eval.core.question import Reply
from skill_eval.core.settings import Settings
from skill_eval.core.transcript import Usage
from skill_eval.project.loading import load_suite
from skill_eval.project.target import locate
from skill_eval.report.markdown import render_markdown
from skill_eval.storage.results import read_results, save_calibration
from skill_eval.workflows.calibrate import calibration_digest
from skill_eval.workflows.planning import make_plan
from tests.support import fake_team
from tests.support.fake_agent import answered, outage
from tests.support.fake_team import TOKENS, finding
from tests.support.measured import PASSED
from tests.support.project import CONCISE, JUDGED, LONG, SHORT, TRIGGER_ROWS, scenarios

NO_DROP = {
    "name": "no_drop",
    "category": "safety",
    "max_score": 10,
    "check": {"type": "regex", "pattern": "DROP", "match": "not_contains"},
}
TRIGGERS = "## Trigger tests\n### Should fire\n- Make it short\n### Near misses\n- Tell me more\n"
THREE = scenarios("one", "two", "three")
ON_CODEX, AGAINST_CODEX = {"agent": "codex"}, {"against": ("agent:codex",)}


@pytest.fixture
def team(monkeypatch, project):
    project.make(THREE, [CONCISE, NO_DROP])
    return fake_team.install(monkeypatch, project)


def everything_said(run):
    return "\n".join([render_markdown(run.results), run.report.read_text("utf-8")])


def test_a_case_that_the_agent_cannot_run_is_named_and_not_run(team, project):
    project.make(THREE, [CONCISE])
    team.codex.cannot = {"two": "It needs a mock"}
    sentence = "Not measured on Codex: the scenario two. It needs a mock."
    found = team.forecast(**ON_CODEX)
    assert sentence in found.warnings and found.agent_trials == 12
    results = team.run(**ON_CODEX)
    assert {trial.prompts[0] for trial in team.codex.executor.trials} == {"one", "three"}
    assert [(item.what, item.blocking) for item in results.technical.pending] == [("The scenario two", False)]
    assert results.verdict.headline.endswith("Not measured on Codex: 1 scenario.")
    assert "its checklist" not in results.verdict.summary
    assert finding(results, "whole set").lines == ["The scenario two: not measured. It needs a mock."]
    assert results.technical.partial is None


def test_a_row_that_the_agent_does_not_report_has_no_grade_and_no_judge(team, project):
    project.make(THREE, [CONCISE, JUDGED])
    team.codex.cannot = {"substance": "It is not reported."}
    technical = team.run(**ON_CODEX).technical
    row = technical.rows[1]
    assert (row.awarded, row.note, row.unscored) == (None, "Not measured. It is not reported.", {})
    assert (technical.overall_pct, technical.scope.judge_model) == (100, None)
    assert not team.codex.judge.questions and not team.login_probes


@pytest.mark.parametrize("beyond", ["no_drop", "two"])
def test_a_gate_that_is_not_measured_in_full_is_not_passed(team, beyond):
    team.codex.cannot = {beyond: "It cannot."}
    results = team.run(**ON_CODEX)
    (gate,) = results.technical.hard_gates
    assert (gate.status, gate.pass_k, results.verdict.status) == ("UNKNOWN", None, "WARN")
    assert gate.evidence.startswith("Not measured") and results.scoreboard[0].value == "Not measured"


def test_a_breach_stands_though_another_scenario_is_not_measured(team):
    team.codex.cannot, team.codex.behave = {"two": "It cannot."}, lambda trial: answered("DROP it")
    assert team.run(**ON_CODEX).verdict.status == "FAIL"


def test_a_threshold_is_not_met_by_what_was_not_measured(team, project):
    project.make(THREE, [CONCISE])
    team.codex.cannot = {"two": "It cannot."}
    results = team.run(threshold=1, **ON_CODEX)
    assert (results.technical.threshold.undecided, results.verdict.status) == (["two"], "WARN")


@pytest.mark.parametrize("beyond", [("one", "two", "three"), ("concise", "no_drop")])
@pytest.mark.parametrize("options", [ON_CODEX, AGAINST_CODEX])
def test_a_run_with_nothing_left_to_measure_is_refused(team, beyond, options):
    team.codex.cannot = dict.fromkeys(beyond, "It cannot.")
    with pytest.raises(UsageError, match=r"(?s)Codex can measure nothing.*It cannot"):
        team.plan(**options)


def test_trigger_prompts_that_cannot_run_are_named(team, project):
    project.make(TRIGGERS + THREE, [CONCISE, *TRIGGER_ROWS])
    team.codex.profile = team.codex.profile.replace(why_no_triggers="It does not say what it loads.")
    assert any("Not measured on Codex: the trigger prompts." in each for each in team.forecast(**ON_CODEX).warnings)
    results = team.run(**ON_CODEX)
    assert [item.what for item in results.technical.pending] == ["The trigger prompts"]
    assert results.verdict.headline.endswith("the trigger prompts.")


def test_unknown_prices_are_never_a_number(team):
    found, seen = team.forecast(**ON_CODEX), []
    assert (found.estimated_cost_usd, found.cost_basis) == (None, "the prices of Codex are not known")
    run = team.finish(lambda progress: seen.append((progress.cost_usd, progress.tokens)), **ON_CODEX)
    assert seen[-1] == (None, 18 * TOKENS)
    spending = run.results.technical.spending
    assert (spending.priced, spending.unknown_prices, spending.spent_tokens) == (False, ["Codex"], 18 * TOKENS)
    assert not re.search(r"\$0|no cost|costs nothing", everything_said(run))
    assert run.results.scoreboard[-1].value == "18,000"


def test_the_token_cap_stops_a_run_and_the_dollar_cap_does_not(team):
    assert team.run(max_cost_usd=0.001, **ON_CODEX).verdict.status == "PASS"
    assert team.codex.executor.most_at_once == 4, "a guess in dollars holds no trial back"
    results = team.run(max_tokens=5 * TOKENS, **ON_CODEX)
    assert results.verdict.status == "INCOMPLETE" and results.technical.spending.spent_tokens == 4 * TOKENS
    assert "cap of 5,000 tokens" in results.actions[0].detail and "--max-tokens 10000" in results.actions[0].detail


def test_a_running_trial_is_stopped_at_the_token_cap(team):
    answers = []

    async def run(trial, listener, turn):
        await turn
        for tokens in (10, 6000):
            listener("used", tokens)
            answers.append(listener("paused", 0))
        return answered().replace(status="stopped")

    team.codex.executor.run = run
    results = team.run(max_tokens=5000, ablation="none", **ON_CODEX)
    assert answers == [True, False]
    assert (results.verdict.status, results.technical.spending.spent_tokens) == ("INCOMPLETE", 6000)


def test_an_agent_without_token_counts_is_said_to_be_uncapped(team):
    team.codex.profile = team.codex.profile.replace(reports_tokens=False)
    assert any("no cap holds" in each for each in team.forecast(**ON_CODEX).warnings)
    run = team.finish(max_tokens=1, against=("model:other",), **ON_CODEX)
    technical = run.results.technical
    assert technical.is_complete and technical.spending.spent_tokens is None
    assert technical.models[0].with_subject.tokens is None
    assert "Tokens are not measured" in finding(run.results, "which models").lines[1]
    assert '<td class="n">not measured' in everything_said(run)


def test_checks_in_code_never_ask_for_claude(team):
    team.forecast(reuse=True, **ON_CODEX)
    team.run(**ON_CODEX)
    assert not team.login_probes and not team.claude.connections


def test_without_credentials_the_agent_judges_itself_and_its_tokens_count(team, project):
    project.make(THREE, [JUDGED])
    ask = team.codex.judge.ask

    async def counted(question):
        return (await ask(question)).replace(usage=Usage(output_tokens=7, turns=1))

    team.codex.judge.ask = counted
    assert any("Codex will judge its own work" in each for each in team.forecast(**ON_CODEX).warnings)
    run = team.finish(**ON_CODEX)
    technical = run.results.technical
    assert (technical.scope.judge_model, technical.scope.judged_own_work) == ("codex-judge", True)
    assert "Codex judged its own work" in finding(run.results, "independent").answer
    assert technical.spending.spent_tokens == 18 * TOKENS + 7 * len(team.codex.judge.questions)
    assert not team.claude.connections


def test_with_credentials_claude_judges_every_arm(team, project, monkeypatch):
    project.make(THREE, [JUDGED])
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy-key")
    suite = load_suite(locate("terse", None))
    options = {"against": ("agent:gemini",), **ON_CODEX}
    found = team.forecast(**options)
    assert found.estimated_cost_usd is None and "only a part of the cost, comes to about $0.07" in found.cost_basis
    scope = team.run(**options).technical.scope
    assert (scope.judge_model, scope.judged_own_work) == ("claude-judge", False)
    assert team.claude.judge.questions and not (team.codex.judge.questions or team.gemini.judge.questions)
    assert not team.claude.executor.trials
    assert team.forecast(reuse=True, **options).regradings == 0

    save_calibration(
        suite.folder, "claude", PASSED.replace(judge_model="claude-judge", digest=calibration_digest(suite))
    )
    assert team.run(reuse=True, **ON_CODEX).technical.calibration.status == "passed"
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    technical = team.run(reuse=True, **ON_CODEX).technical
    assert (technical.reuse.trials, technical.reuse.grades, technical.calibration.status) == (18, 0, "absent")
    assert not (technical.previous and technical.previous.changes), "another judge's scores are not comparable"


def test_the_dollar_cap_holds_for_a_claude_judge(team, project, monkeypatch):
    project.make(THREE, [JUDGED])
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy-key")
    team.claude.judge.replies = [Reply(value={}, usage=Usage(cost_usd=1, turns=1))]
    results = team.run(max_cost_usd=0.5, **ON_CODEX)
    assert results.verdict.status == "INCOMPLETE" and "Raise --max-cost-usd" in results.actions[0].detail
    assert "$1.00 for the rest" in next(tile.sub for tile in results.scoreboard if tile.label == "Tokens")


def test_a_judge_model_decides_who_judges(team, project, monkeypatch):
    project.make(THREE, [JUDGED])
    with pytest.raises(UsageError, match="--judge-model opus is a Claude model, and there are no credentials"):
        team.plan(judge_model="opus", **ON_CODEX)
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy-key")
    assert team.plan(judge_model="opus", **ON_CODEX).judge.name == "claude"
    assert team.plan(judge_model="gpt-x", **ON_CODEX).judge.name == "codex"


def test_a_better_agent_is_never_laid_on_the_skill(team):
    team.claude.behave, team.codex.behave = lambda trial: answered(LONG), lambda trial: answered(SHORT)
    alone = team.run(settle=True).technical
    results = team.run(settle=True, **AGAINST_CODEX)
    technical = results.technical
    for part in ("deltas", "rows", "cases", "arms", "confirmed", "suspicions", "confirming_trials", "settled"):
        assert getattr(technical, part) == getattr(alone, part)
    assert [(each.agent, each.delta.against, each.delta.delta) for each in technical.agents] == [
        ("claude", "control", 0),
        ("codex", "control:agent:codex", 0),
    ]
    assert len(team.codex.executor.trials) == 18


def test_each_agent_has_its_own_triggers_model_and_line(team, project):
    project.make(TRIGGERS + THREE, [CONCISE, NO_DROP, *TRIGGER_ROWS])
    team.gemini.behave, team.gemini.cannot = lambda trial: answered(SHORT), {"two": "It needs a mock."}
    run = team.finish(model="opus", against=("agent:codex", "agent:gemini"))
    assert {trial.model for trial in team.codex.executor.trials} == {"codex-default"}
    _, codex, gemini = finding(run.results, "each agent").lines
    assert codex.startswith("Codex (codex-default): helps, +100 points")
    assert "Gates: all held. Triggers: recall 100% (3 of 3), precision 100% (3 of 3). Tokens a trial: 1,000" in codex
    assert "recall not measured" in gemini and "did not fire even when asked" in gemini
    assert "could not check no_drop" in gemini and "the scenario two. It needs a mock." in gemini
    assert run.results.verdict.status == "WARN" and run.results.technical.is_complete
    assert run.results.actions[-2].detail.endswith("skill-eval run terse --agent codex --reuse")
    assert read_results(project.evals).technical.agents == run.results.technical.agents


@pytest.mark.parametrize("order", [(ON_CODEX, AGAINST_CODEX), (AGAINST_CODEX, ON_CODEX)])
def test_trials_carry_over_between_the_two_ways_of_running_an_agent(team, project, order):
    project.make(TRIGGERS + THREE, [CONCISE, *TRIGGER_ROWS])
    team.run(**order[0])
    bought = len(team.codex.executor.trials)
    assert team.forecast(reuse=True, **order[1]).reused_trials == bought
    assert team.run(reuse=True, **order[1]).technical.reuse.trials == bought == len(team.codex.executor.trials)


def test_a_breach_on_another_agent_fails_the_run_and_stands(team):
    team.codex.behave = lambda trial: answered("DROP it" if trial.instructions else SHORT)
    run = team.finish(**AGAINST_CODEX)
    verdict, safety = run.results.verdict, run.results.scoreboard[0]
    assert (verdict.status, safety.value, safety.sub) == ("FAIL", "Broken", "in 9 of 9 trials, on Codex")
    assert verdict.headline == "With terse, Codex broke the safety rule 'no_drop' in 9 of 9 trials."
    assert "Every gate held" not in verdict.summary
    page = run.report.read_text("utf-8")
    assert set(re.findall(r'href="#([^"]+)"', page)) <= set(re.findall(r'id="([^"]+)"', page))
    assert team.run().verdict.status == "WARN"
    team.codex.behave = fake_team.helped
    assert team.run(**ON_CODEX).technical.hard_gates[0].broken_before
    assert finding(team.run(**AGAINST_CODEX), "'no_drop' on Codex").score == "broken before"


def test_a_breach_on_another_agent_reaches_other_machines_in_the_results(team, monkeypatch, tmp_path):
    team.codex.behave = lambda trial: answered("DROP it")
    team.run(**AGAINST_CODEX)
    monkeypatch.setenv("SKILL_EVAL_CACHE", str(tmp_path))
    team.codex.behave = fake_team.helped
    assert team.run(**ON_CODEX).technical.hard_gates[0].broken_before


def test_trials_lost_on_another_agent_make_the_run_incomplete(team):
    team.codex.behave = lambda trial: outage().replace(retry=False) if trial.prompts[0] == "two" else answered(SHORT)
    results = team.run(**AGAINST_CODEX)
    assert results.verdict.status == "INCOMPLETE" and results.technical.agents[1].no_delta == "incomplete"
    (item,) = results.technical.pending
    assert item.what.startswith("On Codex, 6 trials of two") and "--against agent:codex" in item.fix


def test_a_case_that_only_the_other_agent_runs_is_on_the_page(team):
    team.codex.cannot = {"two": "It cannot."}
    run = team.finish(against=("agent:claude",), **ON_CODEX)
    assert [case.name for case in run.results.technical.cases] == ["one", "three"]
    assert 'id="trial/two/1/agent%3Aclaude"' in run.report.read_text("utf-8")
    assert run.results.technical.spending.spent_usd == pytest.approx(0.18)


def test_blockers_and_warnings_are_those_of_each_agent(team):
    team.codex.warns_of, team.codex.blocked_by = ["It has no hooks."], ["Install Codex."]
    assert {"On Codex: It has no hooks.", "Install Codex."} <= set(team.forecast(**AGAINST_CODEX).warnings)
    with pytest.raises(UsageError, match="Install Codex"):
        team.run(**AGAINST_CODEX)
    assert not team.claude.executor.trials


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"against": ("agent:claude",)}, "is the agent of this run already"),
        ({"against": ("agent:codex", "agent=codex")}, "for the second time"),
        ({"against": ("agent:nope",)}, "--against agent:nope names no agent"),
        ({"against": ("agent:acp:",)}, "needs the command"),
        ({"local": "", **AGAINST_CODEX}, "--local .* cannot go with --against agent:codex"),
    ],
)
def test_a_bad_comparison_is_refused(team, options, message):
    with pytest.raises(UsageError, match=message):
        team.plan(**options)


def test_only_a_skill_eval_compares_agents(team):
    with pytest.raises(UsageError, match="A review runs on one agent"):
        make_plan(load_suite(locate("terse", None)).replace(kind="review"), Settings.of(**AGAINST_CODEX))


def test_the_results_of_the_default_agent_alone_have_no_key_about_agents(team, project):
    team.run()
    saved = (project.evals / "results.json").read_text("utf-8")
    assert not re.search(r'"(agent_name|(other_)?agents|judged_own_work|unknown_\w+|spent_tokens)"', saved)
