"""What a run on several fake agents says and leaves behind, and what later commands make of that."""

import shlex

import pytest

from skill_eval.cli.main import app
from skill_eval.core.errors import UsageError
from skill_eval.core.results import Spending
from skill_eval.core.saved_command import saved_command
from skill_eval.core.transcript import Usage
from skill_eval.project.config import load_settings
from skill_eval.project.loading import load_suite
from skill_eval.project.target import locate
from skill_eval.report.cost import cost_sentences
from skill_eval.storage.results import read_results
from skill_eval.workflows.measuring_again import worth_comparing
from skill_eval.workflows.planning import make_plan
from tests.support import fake_team
from tests.support.fake_agent import answered, loading
from tests.support.fake_team import finding
from tests.support.printed import assert_commands_are_whole
from tests.support.project import CONCISE, JUDGED, LONG, SHORT, SKILL, TRIGGER_ROWS, Done
from tests.workflows.test_other_agents import AGAINST_CODEX, NO_DROP, ON_CODEX, THREE, TRIGGERS

LINKS = {"name": "linked", "category": "quality", "max_score": 10, "check": {"type": "links"}}


@pytest.fixture
def team(monkeypatch, project):
    project.make(THREE, [CONCISE, NO_DROP])
    return fake_team.install(monkeypatch, project)


@pytest.fixture
def cli(team, capsys):
    def run(*arguments):
        with pytest.raises(SystemExit) as ended:
            app(list(arguments), prog_name="skill-eval")
        done = Done(ended.value.code or 0, *capsys.readouterr())
        assert_commands_are_whole(done.out, done.err)
        return done

    return run


def breaks_the_rule(trial):
    return answered("DROP it" if trial.instructions else LONG)


def edit(project):
    project.write("skills/terse/SKILL.md", f"{SKILL}Be brief.\n")


def catalogue_entry(cli):
    return cli("report", "--json").json["skills"][0]


def test_the_hook_and_the_catalogue_repeat_an_added_agent(team, project, cli):
    team.codex.behave = breaks_the_rule
    team.run(**AGAINST_CODEX)
    project.git("add", "-A")
    assert "skill-eval run skills/terse --against agent:codex --reuse &&" in cli("precommit").out
    edit(project)
    assert catalogue_entry(cli)["command"] == "skill-eval run terse --against agent:codex --reuse"


def test_a_saved_agent_is_repeated_if_it_is_one(team):
    results, arms = team.run(**AGAINST_CODEX), ("agent:acp:my-agent --acp", "agent:gemini")
    assert worth_comparing([*arms, "agent:nope"], results, load_suite(locate("terse", None))) == arms
    technical = results.technical.replace(scope=results.technical.scope.replace(flags=None))
    assert saved_command(results.replace(technical=technical)).options["against"] == ("agent:codex",)


def test_the_hook_runs_no_agent_from_saved_flags(team, project, cli):
    team.run(**AGAINST_CODEX)
    edit(project)
    project.git("add", "-A")
    assert "is measured without --against agent:codex" in cli("precommit", "--run").out
    assert len(team.codex.executor.trials) == 18


@pytest.mark.parametrize(
    ("guilty", "first", "then"),
    [("codex", AGAINST_CODEX, {}), ("codex", ON_CODEX, {}), ("claude", {}, ON_CODEX)],
)
def test_a_breach_stands_through_runs_without_its_agent(team, project, cli, monkeypatch, guilty, first, then):
    member, on = getattr(team, guilty), ["--agent", then.get("agent", "claude")]
    member.behave = breaks_the_rule
    team.run(**first)
    for machine in ("teammate", "third"):
        monkeypatch.setenv("SKILL_EVAL_CACHE", str(project.tmp / machine))
        results = team.run(reuse=True, **then)
        assert (results.verdict.status, list(results.technical.other_breaches)) == ("WARN", [guilty])
    assert f"broke the safety rule 'no_drop' on {member.profile.program}" in results.verdict.headline
    assert "Every gate held" not in results.verdict.summary and results.scoreboard[0].value == "Broken"
    assert all(" on " in each.question for each in results.findings if "safety rule" in each.question)
    assert team.finish(reuse=True, **then).repeated

    monkeypatch.setenv("SKILL_EVAL_CACHE", str(project.tmp / "fourth"))
    project.git("add", "-A")
    done = cli("precommit", *on)
    assert done.code == 1 and f"On {member.profile.program}: This same text broke" in done.out
    assert f"--against agent:{guilty}" in done.out
    assert catalogue_entry(cli)["state"] == "failing"
    edit(project)
    assert team.run(**then).verdict.status == "PASS"


def test_a_breach_that_only_the_store_has_stands_too(team, project):
    team.gemini.behave = breaks_the_rule
    team.finish(agent="gemini", trials=1).report.with_name("results.json").unlink()
    assert list(team.run().technical.other_breaches) == ["gemini"]


def test_a_merge_keeps_the_other_sides_breach_on_an_added_agent(team, project, monkeypatch):
    team.run()
    project.commit()
    project.git("checkout", "-q", "-b", "other")
    team.codex.behave = breaks_the_rule
    team.run(**AGAINST_CODEX)
    project.commit()
    project.git("checkout", "-q", "main")
    monkeypatch.setenv("SKILL_EVAL_CACHE", str(project.tmp / "teammate"))
    team.run(label="ours")
    project.commit()
    assert project.git("merge", "other", check=False).code
    team.run(reuse=True)
    assert list(read_results(project.evals).technical.other_breaches) == ["codex"]


def test_the_catalogue_leads_to_the_trial_that_broke_the_rule(team, cli):
    team.run(**ON_CODEX)
    team.codex.behave = breaks_the_rule
    team.run(**AGAINST_CODEX)
    command = catalogue_entry(cli)["other_agents"][0]["command"]
    assert command == "skill-eval show terse one --agent codex"
    assert "DROP it" in cli(*shlex.split(command)[1:]).out

    team.run()
    entry = catalogue_entry(cli)
    assert entry["command"] == "skill-eval run terse --against agent:codex --reuse"
    assert entry["other_agents"][0]["command"] == "skill-eval run terse --agent codex --reuse"


def test_show_passes_over_a_run_in_which_the_agent_lacks_the_case(team, cli):
    team.run(**ON_CODEX)
    team.codex.cannot = {"two": "It cannot."}
    team.run(**AGAINST_CODEX)
    assert "on Codex with codex-default" in cli("show", "terse", "two", "--agent", "codex").out


def does_harm(trial):
    return fake_team.helped(trial) if trial.skills else answered(LONG if trial.instructions else SHORT)


def never_fires(trial):
    return answered() if trial.skills else fake_team.helped(trial)


def always_fires(trial):
    return loading("terse") if trial.skills else fake_team.helped(trial)


def leaves_a_reference_bare(trial):
    return fake_team.helped(trial) if trial.skills else answered("See https://example.com/a and PR #12.")


@pytest.mark.parametrize(
    ("behave", "headline"),
    [
        (does_harm, "On Codex, terse does harm, -100 points"),
        (never_fires, "terse does not fire on Codex"),
        (always_fires, "terse triggers badly on Codex: recall 100% (3 of 3), precision 0%"),
        (leaves_a_reference_bare, "terse failed the gate 'linked' on Codex in 9 of 9 trials."),
    ],
)
def test_a_fault_on_an_added_agent_is_a_warning_with_advice(team, project, behave, headline):
    links = [LINKS] if behave is leaves_a_reference_bare else []
    project.make(TRIGGERS + THREE, [CONCISE, *links, *TRIGGER_ROWS])
    project.commit()
    edit(project)
    team.codex.behave = behave
    results = team.run(against=("HEAD", "agent:codex"))
    assert (results.verdict.status, results.exit_code(strict=True)) == ("WARN", 1)
    assert headline in results.verdict.headline + results.verdict.summary
    advice = {action.label: action.detail for action in results.actions}
    assert advice["See what goes wrong on Codex"].endswith("skill-eval run terse --agent codex --reuse")
    assert "Nothing to fix" not in advice


def test_each_claim_names_its_agent(team, project):
    project.make(TRIGGERS + THREE, [CONCISE, NO_DROP, *TRIGGER_ROWS])
    project.commit()
    edit(project)
    results = team.run(against=("HEAD", "agent:codex"))
    assert results.verdict.headline.startswith("On Claude Code: No row broke")
    unnamed = [each.question for each in results.findings if each.question.count("on Claude Code") != 1]
    assert unnamed == ["What does the skill do on each agent?"]
    assert finding(results, "'no_drop' on Claude Code?").status == "PASS"
    assert not any("Claude Code" in each.question for each in team.run(against=("HEAD",)).findings)


def test_a_change_of_judge_is_said_and_its_passes_are_not_cited(team, project, monkeypatch):
    project.make(THREE, [JUDGED])
    assert team.run(**ON_CODEX).technical.rows[0].awarded
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy-key")
    ask = team.claude.judge.ask

    async def fails(question):
        reply = await ask(question)
        return reply.model_validate_json(reply.model_dump_json().replace('"pass"', '"fail"'))

    team.claude.judge.ask = fails
    technical = team.run(reuse=True, **ON_CODEX).technical
    assert "not compared: the judge changed from codex-judge to claude-judge." in technical.warnings[-1]
    assert (technical.rows[0].awarded, technical.rows[0].passed_by) == (0, "")


@pytest.mark.parametrize(("configured", "flag"), [("codex", "claude"), ("claude", "codex")])
def test_an_added_agent_gets_its_configured_model(team, project, configured, flag):
    project.write("skill-eval.toml", f'agent = "{configured}"\nmodel = "chosen"\neffort = "HIGH"')
    suite = load_suite(locate("terse", None))
    plan = make_plan(suite, load_settings({"agent": flag, "against": [f"agent:{configured}", "agent:gemini"]}))
    added, third = (each.settings for each in plan.others)
    assert added.models == load_settings({}).models and {"model", "effort"} <= added.given
    assert "model" not in plan.settings.given | third.given


@pytest.mark.parametrize("options", [AGAINST_CODEX, {"against": ("agent:claude",), **ON_CODEX}])
@pytest.mark.parametrize(("lacking", "command"), [("claude", "run terse --agent codex$"), ("codex", "run terse")])
def test_nothing_is_spent_unless_every_agent_has_credentials(team, options, lacking, command):
    member = getattr(team, lacking)
    member.has_credentials = False
    with pytest.raises(UsageError, match=f"(?s){member.profile.program} has no credentials.*{command}") as refused:
        team.run(**options)
    assert "--against" not in str(refused.value) and "--local" not in str(refused.value)
    assert not team.claude.executor.trials and not team.codex.executor.trials


def test_a_run_on_claude_alone_is_not_asked_for_credentials(team):
    team.claude.has_credentials = False
    assert team.run().verdict.status == "PASS"


@pytest.mark.parametrize(
    ("options", "idle"), [(ON_CODEX, ["--max-cost-usd"]), ({}, ["--max-tokens"]), (AGAINST_CODEX, [])]
)
def test_a_cap_that_caps_nothing_gets_a_warning(team, options, idle):
    warnings = team.forecast(max_cost_usd=2, max_tokens=900_000, **options).warnings
    assert [each.split()[0] for each in warnings if "caps nothing" in each] == idle
    assert not any("caps nothing" in each for each in team.forecast(**options).warnings)


def test_a_configured_token_cap_is_no_warning_on_claude(team, project, cli):
    project.write("skill-eval.toml", "max-tokens = 900000")
    assert "caps nothing" not in cli("check", "terse").out


def test_what_is_all_stored_has_a_known_cost(team, cli):
    team.run(**ON_CODEX)
    assert "Estimated cost: $0.00" in cli("check", "terse", "--agent", "codex", "--reuse").out
    assert team.forecast(reuse=True, **AGAINST_CODEX).estimated_cost_usd > 0
    assert team.forecast(reuse=True, trials=4, **ON_CODEX).unknown_prices == ["Codex"]


@pytest.mark.parametrize(("usd", "words"), [(0.001, "came to under $0.01."), (1, "came to about $1.00.")])
def test_the_priced_part_of_a_cost_reads_well(usd, words):
    spending = Spending(
        priced=False, spent_usd=usd, worth_usd=usd, judge=Usage(), triggers=Usage(), wall_s=0, unknown_prices=["Codex"]
    )
    assert cost_sentences(spending).endswith(words)


def test_the_hook_is_installed_for_an_agent(project, cli):
    cli("install", "--git-hook", "--agent", "Codex")
    assert "skill-eval precommit --agent codex;" in (project.root / ".git/hooks/pre-commit").read_text("utf-8")
    for flags, message in [(["--git-hook", "--agent", "nope"], "names no agent"), (["--agent", "codex"], "--git-hook")]:
        with pytest.raises(UsageError, match=message):
            cli("install", *flags)
