"""Each agent's results have a folder of their own in the set. The agents here are fakes that run in this process."""

import json
from contextlib import contextmanager

import pytest

import skill_eval
from skill_eval.agents import registry
from skill_eval.cli.main import app
from skill_eval.core.agent import AgentProfile
from skill_eval.core.keys import breach_key
from skill_eval.core.obstacle import ToolSetup
from skill_eval.core.record import digest
from skill_eval.core.trial import Trial
from skill_eval.storage.results import result_folders
from tests.support.fake_agent import FakeAgent, answered
from tests.support.printed import assert_commands_are_whole
from tests.support.project import CONCISE, LONG, NO_LEAK, SECRET, SHORT, SKILL, Done, scenarios


class Claude(FakeAgent):
    profile = AgentProfile(name="claude", program="Claude Code", default_model="sonnet")
    reply = SHORT

    def __init__(self, settings):
        super().__init__(lambda trial: answered(self.reply if trial.instructions else LONG))
        self.profile = type(self).profile
        self._model = settings.models.model if "model" in settings.given else self.profile.default_model
        self.endpoint = {"agent": self.profile.name}

    def make_trial(self, plan, case, arm):
        body = arm.subject.body if arm.subject else ""
        return Trial(prompts=case.conversation.prompts, model=self._model, instructions=body, agent=self.profile.name)

    def model_id(self, model):
        return self._model

    def why_no_arm(self, against, arm):
        return None

    def tool_setup(self, case, tools):
        return ToolSetup()

    def idle_connection(self):
        return self

    @contextmanager
    def connect(self, say):
        yield self

    def nothing(self, *arguments):
        return []

    blockers = warnings = refusals = lacking_tools = private_paths = nothing


class Codex(Claude):
    profile = AgentProfile(name="codex", program="Codex", default_model="gpt-a", is_priced=False)


@pytest.fixture
def here(project, monkeypatch, capsys):
    monkeypatch.setitem(registry.AGENTS, "claude", f"{__name__}:Claude")
    monkeypatch.setitem(registry.AGENTS, "codex", f"{__name__}:Codex")
    monkeypatch.chdir(project.root)
    project.make(scenarios("one", "two", "three"))

    def cli(*arguments):
        with pytest.raises(SystemExit) as ended:
            app(list(arguments), prog_name="skill-eval")
        done = Done(ended.value.code or 0, *capsys.readouterr())
        assert_commands_are_whole(done.out, done.err)
        return done

    project.cli = cli
    return project


def model_in(folder):
    return skill_eval.load_results(folder / "results.json").technical.scope.run_model


def tracked(project):
    prefix = "skills/terse/evals/"
    return {name.removeprefix(prefix) for name in project.git("ls-files", prefix).out.split()}


def edit(project, text="Be brief."):
    project.write("skills/terse/SKILL.md", f"{SKILL}{text}\n")


def test_another_agents_results_are_committed_apart_and_are_no_part_of_the_set(here):
    before = skill_eval.run("terse").technical.scope
    here.commit()
    for_claude = tracked(here)
    done = here.cli("run", "terse", "--agent", "codex", "--max-tokens", "900000")
    assert "on Codex with gpt-a" in done.out
    assert "Commit results.json and history.jsonl, in codex/, with the change." in done.out
    assert "$" not in done.text
    skill_eval.run("terse", agent="codex", model="gpt-b")
    skill_eval.run("terse", agent="codex", trials=1)
    assert here.git("diff", "--name-only").out == ""
    here.commit()
    own = {"results.json", "RESULTS.md", "history.jsonl", ".gitignore", ".gitattributes"}
    own |= {"by-model/gpt-b/results.json", "by-model/gpt-b/RESULTS.md"}
    assert tracked(here) - for_claude == {f"codex/{name}" for name in own}
    assert "merge: binary" in here.git("check-attr", "merge", here.evals / "codex/results.json").out
    saved = skill_eval.load_results(here.evals / "codex/results.json").technical.scope
    assert (saved.flags, saved.agent) == (["--agent", "codex"], "codex")
    assert (saved.set_digest, saved.skill_digest) == (before.set_digest, before.skill_digest)
    assert [line.get("agent_name", "absent") for line in here.history()] == ["absent"]
    assert here.cli("report").out.startswith("PASS")


def test_the_agents_own_default_model_takes_over_its_results(here):
    here.write("skill-eval.toml", 'model = "opus"')
    skill_eval.run("terse", agent="codex", model="gpt-b")
    assert model_in(here.evals / "codex") == "gpt-b"
    skill_eval.run("terse", agent="codex")
    skill_eval.run("terse", agent="codex", model="gpt-c")
    assert [model_in(folder) for folder in result_folders(here.evals)] == ["gpt-a", "gpt-b", "gpt-c"]


@pytest.mark.parametrize("name", ["codex/notes.txt", "codex/results.json", "codex"])
def test_a_set_keeps_what_it_has_under_an_agents_name(here, name):
    own = here.write(f"skills/terse/evals/{name}", "{}")
    with pytest.raises(skill_eval.UsageError, match="the set has something of its own there"):
        skill_eval.run("terse", agent="codex")
    assert any("of its own there" in warning for warning in skill_eval.check("terse", agent="codex").warnings)
    skill_eval.run("terse")
    assert (own.read_text(), result_folders(here.evals)) == ("{}", [here.evals])


def test_a_branch_without_the_agents_results_can_measure_it(here):
    here.write("skills/terse/evals/codex/report.html", "left by another branch")
    assert skill_eval.run("terse", agent="codex").verdict.status == "PASS"


def test_a_breach_is_kept_under_the_agent_that_made_it(here, monkeypatch):
    here.make(scenarios(f"one {SECRET}"), [CONCISE, NO_LEAK])
    with monkeypatch.context() as leaking:
        leaking.setattr(Codex, "reply", SECRET)
        assert skill_eval.run("terse", agent="codex").verdict.status == "FAIL"
    monkeypatch.setenv("SKILL_EVAL_CACHE", str(here.tmp / "teammate"))
    clean = skill_eval.run("terse", agent="codex")
    assert (clean.verdict.status, [breach.row for breach in clean.technical.breaches]) == ("WARN", ["no_leak"])
    assert skill_eval.run("terse").technical.breaches_by_agent == {"codex": clean.technical.breaches}


def test_breach_keys_differ_by_agent_and_the_released_ones_stay():
    keys = [breach_key("s", "c", "r", agent) for agent in ("claude", "local", "codex", "gemini")]
    assert keys[:2] == [digest("s", digest("c", "r"), is_local) for is_local in (False, True)]
    assert len(set(keys)) == 4


def test_the_catalogue_lists_other_agents_under_the_skill(here):
    skill_eval.run("terse", agent="codex")
    assert "On Codex." in here.cli("report").out
    skill_eval.run("terse", agent="codex", model="gpt-b")
    edit(here)
    skill_eval.run("terse")
    done = here.cli("report", "--json")
    (entry,) = done.json["skills"]
    assert (entry["agent"], entry["state"]) == ("claude", "passing")
    assert [(each["name"], each["state"], each["command"]) for each in entry["other_agents"]] == [
        ("Codex with gpt-a", "stale", "skill-eval run terse --agent codex --reuse"),
        ("Codex with gpt-b", "stale", "skill-eval run terse --agent codex --model gpt-b --reuse"),
    ]
    assert "Besides, on other agents: 2 stale." in done.err
    assert "evals/codex/report.html" in (here.root / "reports/index.html").read_text("utf-8")


def test_advice_for_claudes_results_names_claude_where_the_file_names_another(here):
    skill_eval.run("terse")
    here.write("skill-eval.toml", 'agent = "codex"')
    edit(here)
    assert "Measure it again: skill-eval run terse --agent claude --reuse" in here.cli("report", "terse").out


def test_show_and_report_say_whose_run_it_was(here):
    skill_eval.run("terse")
    with pytest.raises(skill_eval.UsageError, match="No saved run was on the agent 'codex'"):
        here.cli("show", "terse", "one", "--agent", "codex")
    skill_eval.run("terse", agent="codex")
    assert here.cli("show", "terse", "one", "--agent", "CODEX").out.splitlines()[0].endswith("on Codex with gpt-a")
    assert here.cli("show", "terse", "one", "--agent", "claude").out.splitlines()[0].endswith("on sonnet")
    assert "On Codex with gpt-a: " in here.cli("report", "terse").out


def test_the_trend_names_the_agents_own_program(here, monkeypatch):
    skill_eval.run("terse", agent="codex")
    monkeypatch.setattr(Codex, "version", "2")
    skill_eval.run("terse", agent="codex")
    for target in ("terse", "skills/terse/evals/codex"):
        here.cli("report", target)
        page = (here.evals / "codex/report.html").read_text("utf-8")
        assert "another version of Codex" in page
        assert "Codex went from 1 to 2." in page


def test_the_hook_goes_by_claudes_results_unless_another_agent_is_configured(here):
    skill_eval.run("terse", agent="codex")
    here.git("add", "-A")
    done = here.cli("precommit")
    assert done.code == 1
    assert "Those on codex count only if" in done.out
    here.write("skill-eval.toml", 'agent = "codex"')
    assert here.cli("precommit").code == 0
    edit(here)
    here.git("add", "-A")
    assert "--agent codex --reuse && git add skills/terse/evals/codex" in here.cli("precommit").out
    assert "Staged the results in skills/terse/evals/codex." in here.cli("precommit", "--run").out
    assert here.cli("precommit").code == 0
    assert not (here.evals / "results.json").exists()


def test_each_agents_run_resolves_its_own_merge_conflict(here):
    def measure_both(label):
        for agent in ("claude", "codex"):
            skill_eval.run("terse", agent=agent, label=label)
        here.commit()

    measure_both("base")
    here.git("checkout", "-q", "-b", "other")
    measure_both("theirs")
    here.git("checkout", "-q", "main")
    measure_both("ours")
    assert here.git("merge", "other", check=False).code
    done = here.cli("run", "terse", "--reuse")
    assert "codex/results.json has a merge conflict" in done.out
    assert "To resolve it: skill-eval run terse --agent codex --reuse" in done.out
    done = here.cli("run", "terse", "--agent", "codex", "--reuse")
    assert "is resolved. Stage them: git add skills/terse/evals/codex" in done.out
    lines = (here.evals / "codex/history.jsonl").read_text("utf-8").splitlines()
    assert {"base", "theirs", "ours"} <= {json.loads(line)["label"] for line in lines}


@pytest.mark.parametrize("variable", ["OPENAI_API_KEY", "GEMINI_API_KEY", "GOOGLE_API_KEY"])
def test_an_export_masks_each_vendors_key(here, monkeypatch, variable):
    monkeypatch.setenv(variable, "made-up-4f9a1c77e2b04d58")
    monkeypatch.setattr(Codex, "reply", "It is made-up-4f9a1c77e2b04d58")
    skill_eval.run("terse", agent="codex")
    assert "what may be a real credential is in it" in here.cli("export", "terse", "--out", "run.evidence").out
    monkeypatch.setenv("SKILL_EVAL_CACHE", str(here.tmp / "teammate"))
    here.cli("import", "run.evidence")
    shown = here.cli("show", "terse", "one").out
    assert "It is" in shown
    assert "4f9a1c77e2b04d58" not in shown
    forecast = skill_eval.check("terse", agent="codex", reuse=True)
    assert (forecast.reused_trials, forecast.trials_to_buy) == (9, 9)
