"""doctor --live, against a script that plays a sound account and then broken ones."""

import re

from tests.support.server import Fail, call, say


def sound_agent(request):
    ending = "\nPELICAN" if "PELICAN" in request.system else ""
    if "notes.txt" in request.prompt:
        return (
            request.results[0] + ending if request.results else say(call("Read", file_path=f"{request.cwd}/notes.txt"))
        )
    return say(call("Skill", skill="harbour-log")) if "harbour" in request.prompt else "42"


def lines_of(done):
    return re.findall(r"^(OK|FAIL) +([^:\n]+)", done.out, re.MULTILINE)


def test_a_sound_account_gets_ok_on_every_line_and_nothing_is_left_behind(project, server):
    server.agent = sound_agent
    server.judge = lambda request: request.verdicts("pass" if "PELICAN" in request.text else "fail")
    done = project.cli("doctor", "--live")
    assert done.code == 0, done.text
    assert "under $0.25" in done.out.splitlines()[0]
    assert [status for status, _ in lines_of(done)] == ["OK"] * 9
    assert not [*project.home.rglob("*.json"), *project.tmp.iterdir(), *project.root.glob("[!.]*")]


def test_each_broken_assumption_gets_its_own_remedy(project, server):
    server.agent = lambda request: say("Hello.", tokens_in=100, model="claude-haiku-4-5")
    done = project.cli("doctor", "--live")
    assert done.code == 1 and [status for status, _ in lines_of(done)] == ["FAIL"] * 9
    for words in ("system prompt", "tool calls", "cache_control", "--judge-model", "claude-haiku-4-5 answered"):
        assert words in done.out


def test_its_output_is_safe_to_paste(project, server):
    secrets = ["company-key-4f9a1c77d2", "127.0.0.1", str(project.home), "ops@example.com", "arn:aws:iam::1:user/x"]
    secrets += ["wrkspc_01ABC", "llm.acme.internal", "10.1.2.3", "projects/acme-prod"]
    project.env["ANTHROPIC_API_KEY"] = secrets[0]
    server.agent = lambda request: Fail(403, "permission_error", f"Denied: {' '.join(secrets)}")
    done = project.cli("doctor", "--live")
    assert done.code == 1 and "Denied" in done.out and not [secret for secret in secrets if secret in done.text]
