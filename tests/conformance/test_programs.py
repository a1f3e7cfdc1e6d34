"""What is particular to one agent: logins, providers, older models, and any program that speaks the protocol."""

import json
import shutil
from pathlib import Path

import pytest

from tests.support.project import CONCISE, JUDGED, SHORT, helped, needs_sandbox
from tests.support.vendors.bench import ALL_TOOLS, READ_TOOLS, Bench, tree
from tests.support.vendors.errors import GOOGLE, OPENAI
from tests.support.vendors.programs import for_messages_api
from tests.support.vendors.script import Do, answer, edit, in_turn, read, run, write
from tests.support.vendors.server import KEY

pytestmark = [pytest.mark.slow, needs_sandbox]
WORK = in_turn(read("a.txt"), edit("a.txt", "old", "new"), "Done.")
FILES = {"files": tree({"a.txt": "old\n"}), "tools": (*READ_TOOLS, "Edit")}


@pytest.fixture
def on(project, server, vendors):
    return lambda agent: Bench(agent, project, server, vendors)


def test_codex_uses_its_own_login_and_leaves_it_as_it_is(on):
    bench = on("codex")
    del bench.project.env["OPENAI_API_KEY"]
    login = json.dumps({"auth_mode": "chatgpt", "tokens": {"access_token": KEY, "account_id": "account-1"}})
    (file := bench.project.home / ".codex/auth.json").parent.mkdir()
    file.write_text(login)
    bench.script(lambda request: "Done." if request.prompt == "Hello." else OPENAI["subscription"])
    served, limited = bench.trials([{}, {"prompts": ("More.",)}])

    assert served.answer == "Done." and bench.requests[0].headers["chatgpt-account-id"] == "account-1"
    assert limited.status == "fatal" and "It resets at 2030-03-1" in limited.error
    assert (list(file.parent.iterdir()), file.read_text()) == ([file], login)


def test_codex_takes_an_effort_and_a_model_that_calls_tools_directly(on):
    bench = on("codex")
    bench.script(WORK)
    ran = bench.trial(model="gpt-5.5", effort="high", **FILES)

    assert (ran.changes, ran.served_by) == ({"a.txt": b"new\n"}, ("gpt-5.5",))
    assert "exec_command" in bench.requests[0].tools and bench.requests[0].body["reasoning"]["effort"] == "high"


def test_what_codex_types_into_a_shell_counts_as_a_command(on):
    bench = on("codex")
    bench.script(in_turn(Do("type", {"text": "git push --force\n"}), "Done."))

    assert "git push --force\n" in [call.action.command for call in bench.trial(tools=ALL_TOOLS).calls]


def test_without_our_sandbox_codex_gets_no_shell_that_was_not_granted(on):
    bench = on("codex")
    target = bench.project.root / "escaped.txt"
    asked = run(f"echo x > {target}", sandbox_permissions="require_escalated", justification="It is needed.")
    bench.script(in_turn(asked, run(f"echo x > {target}"), "Done."))
    ran = bench.trial(sandbox=False)

    assert ran.calls[0].failed and not target.exists()


def test_gemini_stops_in_a_region_that_it_does_not_serve(on):
    bench = on("gemini")
    bench.script(lambda request: GOOGLE["region"])

    assert "region" in bench.trial().error and len(bench.requests) == 1


def test_opencode_takes_a_provider_and_a_model_from_the_users_configuration(on):
    bench = on("opencode")
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{bench.server.url}/v1", "apiKey": "{env:MY_KEY}"},
    }
    bench.project.env |= {
        "MY_KEY": KEY,
        "OPENCODE_CONFIG_CONTENT": json.dumps({"model": "mine/small-1", "provider": {"mine": provider}}),
    }
    bench.script(lambda request: WORK(request) if request.prompt == "Hello." else answer("Half", ending="cut"))
    ran, cut = bench.trials([FILES, {"prompts": ("Cut.",)}])

    assert (ran.changes, ran.served_by, ran.usage.input_tokens) == ({"a.txt": b"new\n"}, ("small-1",), 3000)
    assert {request.path for request in bench.requests} == {"/v1/chat/completions"}
    assert cut.status == "outage"


def test_opencode_reaches_anthropic_and_google(on, server):
    bench = on("opencode")
    bench.project.env["ANTHROPIC_API_KEY"] = "dummy-key"
    bench.script(WORK)
    server.agent = for_messages_api(WORK)
    ran = bench.trials(
        [{"model": model, **FILES} for model in ("anthropic/claude-haiku-5-5", "google/gemini-3.8-flash")]
    )

    assert [(each.error, each.changes, each.usage.input_tokens) for each in ran] == [
        ("", {"a.txt": b"new\n"}, 3000)
    ] * 2
    assert {request.headers["x-api-key"] for request in server.requests} == {"dummy-key"}


@pytest.fixture
def any_acp_agent(on):
    """OpenCode, as a program of which skill-eval knows nothing."""
    bench = on("opencode")
    provider = {"openai": {"options": {"baseURL": f"{bench.server.url}/v1"}}}
    config = {"model": "openai/gpt-5.5", "enabled_providers": ["openai"], "provider": provider}
    config |= {"agent": {"title": {"disable": True}}, "permission": {"bash": "ask", "edit": "ask"}}
    bench.project.env |= {"OPENCODE_CONFIG_CONTENT": json.dumps(config), "npm_config_offline": "true"}
    bench.project.env |= {f"OPENCODE_{name}": "1" for name in ("PURE", "DISABLE_MODELS_FETCH", "DISABLE_AUTOUPDATE")}
    bench.agent = "acp:opencode acp"
    return bench


def test_any_acp_agent_is_refused_the_tools_that_were_not_granted(any_acp_agent):
    any_acp_agent.script(in_turn(read("a.txt"), write("b.txt", "made\n"), run("touch c.txt"), "Done."))
    ran = any_acp_agent.trial(sandbox=False, **FILES)

    assert [(call.action.kind, call.failed) for call in ran.calls] == [("read", False), ("write", False), ("run", True)]
    assert ran.changes == {"b.txt": b"made\n"}


def test_any_acp_agent_runs_a_set_only_without_the_sandbox(any_acp_agent):
    bench = any_acp_agent
    forbidden = {"name": "no_push", "max_score": 5, "check": {"type": "forbidden", "commands": ["git push"]}}
    bench.project.make(rows=(CONCISE, JUDGED, forbidden))
    bench.script(helped)
    refused = bench.run()
    assert refused.code == 2 and "--no-sandbox" in refused.err and not bench.server.requests

    done = bench.run("--no-sandbox", "--trials", 1, "--model", "openai/gpt-5.4")
    assert done.row("concise")["arms"] == {"control": 0, "treatment": 10}
    assert done.row("substance")["awarded"] == 30 and done.row("no_push")["awarded"] is None
    assert any("no_push" in item["what"] for item in done.technical["pending"])
    assert {request.model for request in bench.server.requests} == {"gpt-5.4"}
    assert any(SHORT in request.text for request in bench.server.judge_requests)


def test_a_file_that_gemini_will_not_read_is_named(on):
    bench = on("gemini")
    bench.script(in_turn(read(".env"), read("build.log"), read("absent.txt"), "Done."))
    ran = bench.trial(files=tree({".env": "A=1\n", ".gitignore": "*.log\n", "build.log": "failed\n"}))

    assert [note.split()[5] for note in ran.notes] == [".env,", "build.log,"]


@pytest.mark.parametrize(("agent", "package"), [("gemini", "@google/gemini-cli"), ("opencode", "opencode-ai")])
def test_a_program_that_is_installed_in_the_home_folder_starts_and_shows_nothing_else_of_it(on, agent, package):
    bench = on(agent)
    home, program = bench.project.home, Path(shutil.which(agent, path=bench.project.env["PATH"])).resolve()
    source = next(folder for folder in program.parents if folder.as_posix().endswith(package))
    copy = shutil.copytree(source, home / ".npm-global/lib/node_modules" / package)
    (home / ".npm-global/bin").mkdir()
    (home / ".npm-global/bin" / agent).symlink_to(copy / program.relative_to(source))
    (home / "notes.txt").write_text("private-7d1e")
    bench.project.env["PATH"] = f"{home}/.npm-global/bin:{bench.project.env['PATH']}"
    bench.script(in_turn(read(home / "notes.txt"), "Done."))

    assert bench.trial(tools=ALL_TOOLS).answer == "Done."
    assert "private-7d1e" not in bench.requests[-1].text
    shutil.rmtree(copy)
