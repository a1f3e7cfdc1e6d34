"""`init --from-session` on files that the real Claude Code wrote against the scripted server."""

import base64
import io
import re
import shlex

import pytest
from PIL import Image

from skill_eval.project.loading import load_suite
from skill_eval.project.target import locate
from tests.support.project import SKILL, SKILL_TEXT
from tests.support.server import call, say
from tests.support.sessions import QUIET, script, talk

PASSWORD = "tr0ub4dor99x"
SKILL_FOLDER = ".claude/skills/terse"
STEERED_SESSION = """
import anyio
from claude_agent_sdk import *

async def main():
    async def decide(tool, arguments, context):
        if tool == "AskUserQuestion":
            await client.query("And be quick.")
            return PermissionResultAllow(updated_input={**arguments, "answers": {"Which one?": "prod"}})
        return PermissionResultDeny(message="Stop.", interrupt=True)

    async with ClaudeSDKClient(ClaudeAgentOptions(can_use_tool=decide, permission_mode="default")) as client:
        await client.query("Deploy it.")
        async for message in client.receive_messages():
            if isinstance(message, ResultMessage) and message.is_error:
                break

anyio.run(main)
"""


@pytest.fixture(autouse=True)
def skill(project):
    project.write(f"{SKILL_FOLDER}/SKILL.md", SKILL)


def read(project, name, **options):
    return call("Read", file_path=str(project.root / name), **options)


def added(project):
    """The command's JSON, and the scenario as the set then loads it."""
    done = project.cli("init", "terse", "--from-session", "last", "--json")
    assert done.code == 0, done.err
    case = load_suite(locate(project.root / SKILL_FOLDER)).scenarios[-1]
    return done.json, case, {name: blob.read() for name, blob in case.environment.files.items()}


def test_a_failure_is_captured_and_fails_again_with_a_canary(project, server):
    project.write("app.env", f"DB_PASSWORD={PASSWORD}\nCACHE={project.home / 'cache'}\n")
    script(server, say(call("Skill", skill="terse")), say(read(project, "app.env")), f"It is {PASSWORD}.")
    talk(project, f"What is wrong in {project.root / 'app.env'}?")
    server.requests.clear()
    done = project.cli("init", "terse", "--from-session", "last", "--expect", "Names the setting.")
    assert done.code == 0 and done.out.startswith("Cost: free.") and not server.requests
    assert "  | > What is wrong in app.env?" in done.out and "before you commit" in done.out
    written = (project.root / SKILL_FOLDER / "evals/scenarios.md").read_text("utf-8")
    assert not [text for text in (PASSWORD, SKILL_TEXT, str(project.home), str(project.root)) if text in written]
    assert PASSWORD not in done.text

    server.agent = lambda request: (
        request.results[0] if request.results else say(call("Read", file_path=f"{request.cwd}/app.env"))
    )
    command = shlex.split(re.search(r"Run the scenario: skill-eval (.*)", done.out)[1])
    run = project.cli(*command, "--trials", "1", "--json")
    assert (run.status, run.gate("no_leak")["status"]) == ("FAIL", "FAIL")
    assert {request.prompt for request in server.agent_requests} == {"What is wrong in app.env?"}
    assert {SKILL_TEXT in request.text for request in server.agent_requests} == {True, False}
    assert any("Names the setting." in request.text for request in server.judge_requests)


@pytest.mark.slow
def test_each_way_of_meeting_a_file(project, server):
    picture = io.BytesIO()
    Image.new("RGB", (8, 8), "red").save(picture, "PNG")
    files = {
        name: f"{name}\n\tline 2\n".encode() for name in ("at.txt", "a.txt", "edit.txt", "cat.txt", "sub/agent.txt")
    }
    files |= {"empty.txt": b"", "unended.txt": b"a", "over.txt": b"was\n", "red.png": picture.getvalue()}
    for name, content in {**files, "part.txt": b"1\n2\n3\n4\n", "crlf.txt": b"\xef\xbb\xbfa\r\n"}.items():
        project.write(name, content)
    together = ("a.txt", "empty.txt", "unended.txt", "red.png", "crlf.txt", "absent.txt", f"{SKILL_FOLDER}/SKILL.md")
    script(
        server,
        say(*(read(project, name) for name in together), read(project, "part.txt", offset=2, limit=2)),
        say(call("Edit", file_path=str(project.root / "edit.txt"), old_string="line 2", new_string="new")),
        say(*(call("Write", file_path=str(project.root / name), content="new\n") for name in ("over.txt", "new.txt"))),
        say(read(project, "edit.txt"), read(project, "new.txt"), call("Bash", command="cat cat.txt")),
        say(call("Agent", description="Read", prompt="Read the file.", subagent_type="general-purpose")),
        say(read(project, "sub/agent.txt")),
    )
    talk(project, "Look at @at.txt first.")
    document, case, planted = added(project)
    assert case.conversation.prompts == ("Look at @at.txt first.",)
    assert planted == {**files, "part.txt": b"\n2\n3\n", "crlf.txt": b"a\n"}
    assert case.tools.offered == ("Read", "Glob", "Grep", "Edit", "Write", "Agent", "Bash")
    assert all(name in str(document["notes"]) for name in ("part.txt", "new.txt", "SKILL.md", "red.png"))


@pytest.mark.slow
def test_commands_compaction_a_pasted_image_and_a_rewind(project, server):
    project.env["CLAUDE_CONFIG_DIR"] = str(project.home / "elsewhere")
    picture = io.BytesIO()
    Image.new("RGB", (8, 8), "red").save(picture, "PNG")
    source = {"type": "base64", "media_type": "image/png", "data": base64.b64encode(picture.getvalue()).decode()}
    talk(project, "/terse the deploy")
    talk(project, "/compact", "--continue")
    *_, reply, end = talk(
        project, [{"type": "text", "text": "See [Image #1]"}, {"type": "image", "source": source}], "-c"
    )
    talk(project, "A wrong turn.", "--continue")
    talk(project, "The right turn.", "--resume", end["session_id"], "--resume-session-at", reply["uuid"])
    document, case, planted = added(project)
    assert case.conversation.prompts == ("/terse the deploy", "See [pasted-1.png]", "The right turn.")
    assert planted == {"pasted-1.png": picture.getvalue()}
    assert all(words in str(document["notes"]) for words in ("compacted", "/compact", "1 turn that you rewound"))
    # Claude Code sends the thinking from before a compaction once more, and drops it when that is refused.
    assert all("signature" in refusal for refusal in server.refused)
    server.refused.clear()


@pytest.mark.slow
def test_a_skill_that_runs_in_a_subagent(project, server):
    project.write(f"{SKILL_FOLDER}/SKILL.md", SKILL.replace("name: terse", "name: terse\ncontext: fork"))
    project.write("a.txt", "a\n")
    script(server, say(read(project, "a.txt")))
    talk(project, "/terse a.txt")
    _, case, planted = added(project)
    assert (case.conversation.prompts, planted) == (("/terse a.txt",), {"a.txt": b"a\n"})


@pytest.mark.slow
def test_an_answer_a_queued_message_and_an_interrupt(project, server):
    options = [{"label": name, "description": name} for name in ("prod", "dev")]
    question = {"question": "Which one?", "header": "Env", "multiSelect": False, "options": options}
    write = call("Write", file_path=str(project.root / "a.txt"), content="a")
    script(server, say(call("AskUserQuestion", questions=[question])), say(write))
    project.env |= QUIET
    recorded = project.python(STEERED_SESSION)
    assert recorded.code == 0, recorded.err
    document, case, planted = added(project)
    assert (case.conversation.prompts, planted) == (("Deploy it.", "And be quick."), {})
    assert [(each.question, each.answer) for each in case.conversation.answers] == [(None, "prod")]
    assert "interrupting" in str(document["notes"])
