"""How an agent is chosen, what the configuration passes on to it, and the commands that are printed for it."""

import pytest

import skill_eval
from skill_eval.core.command import Command
from skill_eval.core.run_command import options_of
from skill_eval.core.saved_command import read_flags
from skill_eval.project.config import configured_grants, load_settings
from skill_eval.project.main_model import results_asked_for
from tests.support.printed import parsed
from tests.support.project import JUDGED

FOR_CLAUDE = 'model = "opus"\neffort = "high"\njudge-model = "sonnet"\nagainst = ["main", "model:haiku"]\ntrials = 4'
FOR_CODEX = 'agent = "Codex"\nmodel = "gpt-x"\njudge-model = "gpt-y"'


@pytest.fixture
def here(project, monkeypatch):
    project.make()
    monkeypatch.chdir(project.root)
    return project


def printed(settings):
    return " ".join(Command("run", options=options_of(settings)).flags)


@pytest.mark.parametrize(
    ("typed", "meant"), [("CODEX", "codex"), ("OpenCode", "opencode"), ("ACP:My Agent", "acp:My Agent")]
)
def test_a_name_may_be_in_any_letter_case(here, typed, meant):
    assert load_settings({"agent": typed}).models.agent == meant
    assert load_settings({"against": f"Agent:{typed}"}).comparison.against == (f"agent:{meant}",)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"agent": "codx"}, "names no agent.*Did you mean codex?"),
        ({"agent": ""}, "names no agent"),
        ({"agent": "local"}, "use --local"),
        ({"agent": "acp: "}, "needs the command"),
        ({"agent": "acp:'open"}, "cannot be read"),
        ({"agent": "gemini", "local": True}, "cannot go with --agent gemini"),
        ({"agent": 3}, "--agent: "),
        ({"max_tokens": 0}, "--max-tokens: "),
    ],
)
def test_a_bad_choice_is_refused_before_the_target_is_looked_for(here, options, message):
    with pytest.raises(skill_eval.UsageError, match=message):
        skill_eval.check("no-such-skill", **options)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('agent = "acp:./run-me"', "starts a program"),
        ('against = ["AGENT= Acp:./run-me"]', "starts a program"),
        ('agent = "gemeni"', "Did you mean gemini?"),
        ('local = true\nagent = "codex"', "cannot go with agent = codex"),
    ],
)
def test_a_file_can_start_no_program_and_name_no_unknown_agent(here, text, message):
    here.write("skill-eval.toml", text)
    with pytest.raises(skill_eval.UsageError, match=f"skill-eval.toml:1: .*{message}"):
        load_settings({})


def test_claudes_models_in_the_file_do_not_reach_another_agent(here):
    here.write("skill-eval.toml", FOR_CLAUDE)
    settings = load_settings({"agent": "codex", "max_tokens": 9000})
    assert printed(settings) == "--agent codex --trials 4 --against main --max-tokens 9000"
    assert settings.models.judge_model == "sonnet", "Claude still judges with it"
    assert not settings.given & {"model", "effort", "judge_model"}
    assert list(configured_grants({"agent": "codex"})) == [
        "skill-eval.toml sets `model`, `effort` and `model:haiku` for claude. That is left out on codex."
    ]
    assert load_settings({"agent": "claude"}).models == load_settings({}).models


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ({}, "--agent codex --model gpt-x --judge-model gpt-y"),
        ({"agent": "claude"}, "--agent claude"),
        ({"agent": "gemini", "model": "flash"}, "--agent gemini --model flash"),
        ({"local": True}, "--agent claude --local"),
    ],
)
def test_the_files_models_belong_to_its_own_agent(here, flags, expected):
    here.write("skill-eval.toml", FOR_CODEX)
    assert printed(load_settings(flags)) == expected


def test_a_file_says_which_agent_it_runs_and_that_it_raises_the_cap(here):
    here.write("skill-eval.toml", 'agent = "gemini"\nmax-tokens = 9000000')
    assert list(configured_grants({})) == [
        "skill-eval.toml runs the trials on gemini.",
        "skill-eval.toml raises the token cap to 9,000,000.",
    ]


def test_the_hook_asks_for_the_results_of_the_configured_agent(here):
    assert results_asked_for(None, None) == ("claude", "sonnet")
    assert results_asked_for("acp:my-agent --acp", "m") == ("acp-my-agent", "m")
    here.write("skill-eval.toml", FOR_CODEX)
    assert results_asked_for(None, None) == ("codex", "gpt-x")
    assert results_asked_for("Claude", None) == ("claude", "sonnet")


@pytest.mark.parametrize("name", ["run", "check", "watch", "ablate", "calibrate", "precommit", "doctor"])
def test_a_printed_command_repeats_the_agent_and_its_cap(name):
    arguments = () if name in ("precommit", "doctor") else ("terse",)
    found = parsed(str(Command(name, arguments, {"agent": "acp:my-agent --acp 'a b'", "max_tokens": 9000})))
    assert (found["agent"], found["max_tokens"]) == ("acp:my-agent --acp 'a b'", 9000)


def test_a_command_that_runs_only_on_claude_gets_no_model_of_another_agent():
    run = Command("run", ("terse",), {"agent": "codex", "model": "gpt-x", "effort": "low", "trials": 5})
    assert str(run.to("tune")) == "skill-eval tune terse --trials 5"
    assert str(run.to("show", "deploy")) == "skill-eval show terse deploy --agent codex --model gpt-x"


def test_saved_flags_may_name_an_agent_but_raise_no_cap():
    assert read_flags("run", ["--agent", "codex"]) == {"agent": "codex"}
    assert read_flags("run", ["--agent", "codex", "--max-tokens", "99000000"]) is None


def test_a_command_without_the_flag_says_that_it_uses_claude(here, server):
    here.write("skill-eval.toml", FOR_CODEX)
    here.make(
        "## Triggers\n### Should fire\n- Shorter.\n- Briefly.\n### Should not fire\n- Hello.\n- Add 2.\n", [JUDGED]
    )
    done = here.cli("tune", "terse", "--dry-run")
    assert "`tune` runs only on Claude, so it does not use the configuration's agent, codex." in done.err
    assert not server.requests


def test_calibrate_starts_no_judge_that_cannot_be_isolated(here):
    here.make(rows=[JUDGED])
    del here.env["ANTHROPIC_API_KEY"]
    done = here.cli("calibrate", "terse", "--agent", "acp:git")
    assert done.code == 2
    assert "git cannot be isolated" in done.err


def test_doctor_checks_the_chosen_agent_and_names_its_judge(here):
    del here.env["ANTHROPIC_API_KEY"]
    done = here.cli("doctor", "--agent", "acp:no-such-program")
    assert done.code == 1
    assert "no-such-program is not on PATH" in done.out
    assert "Judge: no-such-program judges its own work" in done.out
    assert "Claude Code binary" not in done.out
    here.env["ANTHROPIC_API_KEY"] = "dummy-key"
    done = here.cli("doctor", "--agent", "acp:git", "--no-sandbox")
    assert done.code == 0, done.text
    assert "Judge: Claude, with haiku." in done.out
    assert "WARN  Sandbox" in done.out
