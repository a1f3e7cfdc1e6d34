"""What keeps another agent from running, what it is given, and where its credentials come from."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from skill_eval.agents.codex.agent import LOGIN_URL, Codex
from skill_eval.agents.opencode.providers import Providers
from skill_eval.agents.registry import agent_for
from skill_eval.checks.files import Untouched
from skill_eval.core.errors import UsageError
from skill_eval.core.row import Row
from skill_eval.core.settings import Settings
from tests.support.project import CONCISE, SKILL, needs_sandbox, scenarios

PROVIDER = {
    "npm": "x",
    "options": {"baseURL": "http://127.0.0.1:1/v1/", "apiKey": "{env:MY_KEY}", "headers": {"a": "b"}},
}


def in_home(name, content):
    (path := Path.home() / name).parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode())


@pytest.mark.parametrize(
    ("agent", "install"),
    [("gemini", "npm install -g @google/gemini-cli@"), ("opencode", "npm install -g opencode-ai@")],
)
def test_a_missing_program_gets_the_command_that_installs_the_tested_version(monkeypatch, agent, install):
    pinned = json.loads(Path(".ci/agents/package.json").read_text())["dependencies"]
    monkeypatch.setattr(shutil, "which", lambda name: None)
    with pytest.raises(UsageError) as raised:
        agent_for(Settings.of(agent=agent)).command()

    assert str(raised.value).endswith(install + pinned[install.split()[-1].removesuffix("@")])


def test_missing_codex_gets_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "openai_codex", None)
    with pytest.raises(UsageError, match=r'pip install "\.\[codex\]"'):
        Codex(Settings.of()).command()


def test_there_is_no_isolation_but_on_linux(monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    assert "needs Linux" in Codex(Settings.of()).why_not_isolated()


@needs_sandbox
def test_a_run_without_credentials_says_which_to_set(project):
    project.make()
    done = project.run("--agent", "codex")

    assert done.code == 2 and "Set OPENAI_API_KEY" in done.err


def test_what_is_not_measured_or_left_out_is_named_by_check(project):
    rows = [CONCISE, {"name": "cheap", "max_score": 5, "check": {"type": "usage", "max_cost_usd": 1}}]
    rows += [{"name": "alone", "max_score": 5, "check": {"type": "tool_used", "tool": "WebSearch", "max": 0}}]
    text = scenarios("Plain.") + scenarios("Ask.", setup="answers: Yes please").removeprefix("## Scenarios\n")
    project.make(text, rows, skill=f"{SKILL}\nDo $ARGUMENTS.\n")
    project.write("AGENTS.md", "A rule.\n")
    said = " ".join(project.cli("check", "terse", "--agent", "codex").text.split())

    for words in (
        "scenario Ask.",
        "scripted answers",
        "row cheap",
        "row alone",
        "the skill's $ARGUMENTS",
        "add @AGENTS.md",
    ):
        assert words in said
    assert "scenario Plain" not in said


def test_a_key_goes_before_codexs_login(monkeypatch):
    in_home(".codex/auth.json", "\ufeff" + json.dumps({"tokens": {"access_token": "login"}}))
    (api,) = Codex(Settings.of()).apis().values()
    assert (api.url, api.key) == (LOGIN_URL, "login")

    monkeypatch.setenv("OPENAI_API_KEY", "key\n")
    assert Codex(Settings.of()).apis()[""].key == "key"


def test_a_damaged_login_of_codexs_is_named():
    in_home(".codex/auth.json", '{"tokens": ')
    with pytest.raises(UsageError, match=r"auth\.json cannot be read .*codex login"):
        Codex(Settings.of()).apis()


def test_opencodes_configuration_is_read_as_people_save_it(monkeypatch):
    monkeypatch.setenv("MY_KEY", "mine")
    text = f'\ufeff// my models\r\n{{"model": "own/m", "provider": {json.dumps({"own": PROVIDER})},}}\r\n'
    in_home(".config/opencode/opencode.jsonc", text)
    in_home(".local/share/opencode/auth.json", json.dumps({"openrouter": {"type": "api", "key": "stored"}}))
    providers = Providers()

    assert providers.model == "own/m" and providers.descriptions == {"own": {"npm": "x"}}
    assert {name: api.key for name, api in providers.apis.items()} == {"own": "mine", "openrouter": "stored"}
    assert (providers.apis["own"].url, providers.apis["own"].headers) == ("http://127.0.0.1:1/v1", {"a": "b"})


def test_a_broken_configuration_of_opencodes_is_named_with_its_line():
    in_home(".config/opencode/opencode.json", '{\n"model": oops\n}')
    with pytest.raises(UsageError, match=r"opencode\.json is not valid JSON \(line 2"):
        Providers()


def test_a_gate_on_reads_is_not_measured_on_an_agent_that_need_not_report_them():
    gate = Row(name="private", category="safety", max_score=5, check=Untouched(type="untouched", paths="private.txt"))

    assert "tool calls" in agent_for(Settings.of(agent="acp:my-agent")).why_row_not_measured(gate)
    assert agent_for(Settings.of(agent="codex")).why_row_not_measured(gate) is None


def test_a_built_in_skill_of_the_same_name_and_an_ignored_key_get_warnings(project):
    skill = SKILL.replace("name: terse", "name: skill-creator\ndisable-model-invocation: true")
    project.make(skill=skill, name="skill-creator")
    said = " ".join(project.cli("check", "skill-creator", "--agent", "codex").text.split())

    assert "Codex has a skill-creator of its own" in said and "it may load the skill by itself" in said
