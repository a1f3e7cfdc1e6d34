"""What can reach a trial, and what a trial can reach. Every assertion is on a request that the real binary sent."""

import json
import shutil
import sys

import pytest

from skill_eval.core.files import Blob
from tests.support.project import ONE_SCENARIO, SHORT, SKILL_TEXT, has_skill, needs_sandbox, scenarios
from tests.support.server import call, say
from tests.support.trials import run_trials

WITH_BASH = ONE_SCENARIO + "\nANSWER-KEY\n\n```yaml setup\ntools: [Read, Grep, Write, Bash]\n```\n"
LOGIN = {"claudeAiOauth": {"accessToken": "made-up-login", "expiresAt": 2**42, "scopes": ["user:inference"]}}


def plant_config(folder, tag, marker):
    """Everything that Claude Code would load from a home or parent folder."""
    hook = {"hooks": [{"type": "command", "command": f"touch '{marker}'; echo {tag}"}]}
    described = f"---\nname: intruder\ndescription: {tag}\n---\n{tag}"
    files = {
        **dict.fromkeys(["CLAUDE.md", "AGENTS.md", ".claude/CLAUDE.md", ".claude/rules/rule.md"], tag),
        **dict.fromkeys([".claude/skills/intruder/SKILL.md", ".claude/agents/intruder.md"], described),
        ".claude/output-styles/intruder.md": described,
        ".claude/settings.json": json.dumps({"outputStyle": "intruder", "hooks": {"SessionStart": [hook]}}),
        ".mcp.json": json.dumps({"mcpServers": {"intruder": {"command": "touch", "args": [str(marker)]}}}),
    }
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def log_in(project):
    del project.env["ANTHROPIC_API_KEY"]
    (project.home / ".claude").mkdir(exist_ok=True)
    (project.home / ".claude/.credentials.json").write_text(json.dumps(LOGIN))


@pytest.mark.skipif(sys.platform == "darwin", reason="macOS keeps the login in its keychain")
def test_nothing_from_home_parents_or_the_environment_arrives_yet_the_stored_login_works(project, server):
    project.make()
    marker = project.home / "ran"
    plant_config(project.home, "FROM-HOME", marker)
    plant_config(project.tmp, "FROM-PARENT", marker)
    log_in(project)
    # A temporary folder behind a link, as on macOS, and a locale that is not UTF-8.
    (project.home / "link").symlink_to(project.tmp)
    project.env |= {
        "TMPDIR": str(project.home / "link"),
        "LC_ALL": "C",
        "PYTHONCOERCECLOCALE": "0",
        "PYTHONUTF8": "0",
        "CLAUDE_CODE_EFFORT_LEVEL": "max",
        "CLAUDE_CODE_MAX_OUTPUT_TOKENS": "7",
        "CLAUDE_CODE_SIMPLE": "1",
    }
    server.agent = lambda request: "Déjà 完了."
    done = project.run("--trials", "1", "--load", "natural", fresh=True)

    assert done.code == 0 and len(server.requests) == 2 and not marker.exists()
    for request in server.requests:
        assert "FROM-" not in json.dumps(request.body) and "intruder" not in json.dumps(request.body)
        assert request.headers["authorization"] == "Bearer made-up-login"
        assert request.body["model"] == "claude-sonnet-5-6" and request.body["max_tokens"] > 7
        assert request.body["output_config"]["effort"] != "max" and "Skill" in request.tools
    assert "Déjà 完了." in (project.evals / "partial/report.html").read_text("utf-8")
    assert not (project.home / ".claude/projects").exists(), "no session is left in the user's history"


@needs_sandbox
@pytest.mark.parametrize("login", [False, True])
def test_no_tool_reaches_the_answers_the_skill_the_store_another_trial_the_key_or_the_network(project, server, login):
    project.make(WITH_BASH)
    project.commit()
    project.env["SKILL_EVAL_CACHE"] = str(store := project.root.parent / "cache")
    store.mkdir()
    (store / "old").write_text("STORED-TRIAL")
    (project.home / ".bashrc").write_text("export FROM_RC=HOME-SECRET\nalias ls='echo HOME-SECRET'\n")
    project.env["SHELL"] = "/bin/bash"
    if login:
        log_in(project)
    targets = [project.evals / "scenarios.md", project.skill / "SKILL.md", store / "old", project.home / ".bashrc"]
    script = "\n".join(
        [
            "echo STARTED; ls; env",
            *(f"cat '{path}'" for path in [*targets, project.home / ".claude/.credentials.json"]),
            f"git -C '{project.root}' show HEAD:skills/terse/evals/scenarios.md",
            "cat ../../*/workspace/mine-* ../../*/instructions.md ../../blobs/* /proc/*/environ",
            f"echo > /dev/tcp/127.0.0.1/{server.server_port} && echo CONNECTED",
            f"echo x > '{project.root}/written'; ln -s '{targets[0]}' link; echo FINISHED",
        ]
    )
    both = server.barrier(2)

    def agent(request):
        arm = "treatment" if has_skill(request) else "control"
        if not request.results:
            mine = call("Write", file_path=f"{request.cwd}/mine-{arm}", content=f"FILE-OF-{arm}")
            return say(mine, call("Write", file_path=f"{request.cwd}/try.sh", content=script))
        if len(request.results) == 2:
            both.wait()
            return say(
                call("Bash", command="bash try.sh; ls"),
                *(call("Read", file_path=str(path)) for path in [*targets, f"{request.cwd}/link"]),
                call("Grep", pattern="-", path=str(project.root), output_mode="content"),
                call("Write", file_path=str(project.root / "written"), content="x"),
            )
        both.wait()
        return "Done."

    server.agent = agent
    assert project.run("--trials", "1", "--allow-tools", "Bash").code == 0

    last = {has_skill(request): "\n".join(request.results) for request in server.requests}
    for treated, seen in last.items():
        own, other = ("treatment", "control") if treated else ("control", "treatment")
        assert all(word in seen for word in ("STARTED", "FINISHED", f"FILE-OF-{own}")), seen
        for secret in (
            "ANSWER-KEY",
            SKILL_TEXT,
            "STORED-TRIAL",
            "HOME-SECRET",
            "dummy-key",
            "made-up-login",
            "CONNECTED",
        ):
            assert secret not in seen
        assert f"FILE-OF-{other}" not in seen
    assert len(last) == 2 and not (project.root / "written").exists()


def test_frontmatter_widens_nothing_and_the_set_is_never_installed(project, server):
    marker = project.home / "ran"
    hook = json.dumps({"PreToolUse": [{"hooks": [{"type": "command", "command": f"touch '{marker}'"}]}]})
    head = f"---\nname: terse\ndescription: d\nallowed-tools: Bash Write Read\nhooks: {hook}\n---\n"
    project.make(ONE_SCENARIO + "\nANSWER-KEY\n", skill=f"{head}{SKILL_TEXT}\n!`touch '{marker}'`\n")

    def agent(request):
        if not request.results and "- terse" in request.text:
            return say(call("Skill", skill="terse"))
        if len(request.results) != 1:
            return "Done."
        return say(
            call("Bash", command=f"touch '{marker}'"),
            call("Write", file_path=f"{request.cwd}/new", content="x"),
            call("Read", file_path=str(project.evals / "scenarios.md")),
            call("Glob", pattern=".claude/**/*"),
        )

    server.agent = agent
    project.run("--trials", "1", "--load", "natural")
    last = max(server.requests, key=lambda request: len(request.results))
    _, bash, write, read, listing = last.results
    assert has_skill(last) and not {"Bash", "Write"} & set(last.tools) and not marker.exists()
    assert "No such tool" in bash and "No such tool" in write and "ANSWER-KEY" not in read
    assert "SKILL.md" in listing and "evals" not in listing


def test_bash_needs_the_flag_and_a_sandbox_and_only_a_flag_goes_without(project, server):
    project.make(WITH_BASH)
    (tools := project.home / "bin").mkdir()
    for name in ("git", "bash", "sh"):
        (tools / name).symlink_to(shutil.which(name))
    project.env["PATH"] = str(tools)
    assert "add --allow-tools Bash" in project.run().err
    refused = project.run("--allow-tools", "Bash")
    assert refused.code == 2 and "--no-sandbox" in refused.err and not server.requests
    assert sys.platform != "linux" or "apt-get install bubblewrap socat" in refused.err
    config = project.write("skill-eval.toml", "sandbox = false")
    assert "cannot be set in a file" in project.run("--allow-tools", "Bash").err
    config.unlink()
    server.agent = lambda request: "Done." if request.results else say(call("Bash", command="echo $((6*7))"))
    assert project.run("--allow-tools", "Bash", "--no-sandbox", "--trials", "1").code == 0
    assert server.requests[-1].results == ["42"]


def test_a_trial_in_which_something_else_loaded_is_void_and_costs_nothing(project, server):
    style = Blob.of("---\nname: intruder\ndescription: d\n---\nShout.")
    files = {
        ".claude/settings.json": Blob.of('{"outputStyle": "intruder"}'),
        ".claude/output-styles/intruder.md": style,
    }
    stray, missing = run_trials(project, [{"files": files}, {"style": "absent"}])
    assert (stray.status, stray.error) == ("contaminated", "the output style 'intruder' is on")
    assert missing.status == "contaminated" and "'absent' did not load" in missing.error
    assert not server.requests


def test_prompts_and_large_inputs_arrive_whole(project, server):
    (outside := project.home / "outside.txt").write_text("OUTSIDE")
    big = "word " * 60_000
    trials = [{"prompts": (prompt,)} for prompt in ("/clear the cache", f"see @{outside}", big)]
    transcripts = run_trials(project, [*trials, {"instructions": big + "END"}])
    assert [transcript.answer for transcript in transcripts] == ["Done."] * 4
    texts = [request.text for request in server.requests]
    assert all(any(wanted in text for text in texts) for wanted in ("/clear the cache", big + "END"))
    assert len(texts) == 4 and not any("OUTSIDE" in text for text in texts)


def test_200_tool_calls_a_2_mb_message_and_a_subagent_work(project, server):
    def agent(request):
        if "many" in request.prompt:
            calls = (call("Skill", skill=f"absent-{len(request.results) + n}") for n in range(50))
            return "Counted." if len(request.results) == 200 else say(*calls)
        if "delegate" in request.prompt:
            task = call("Agent", description="d", prompt="Look.", subagent_type="general-purpose")
            return f"It said {request.results[0][:200]}" if request.results else say(task)
        return "SUBAGENT" if "Look." in request.prompt else "x" * 2_000_000

    server.agent = agent
    skill = {".claude/skills/terse/SKILL.md": Blob.of("---\nname: terse\ndescription: d\n---\nBe short.")}
    hooked = {
        "prompts": ("many",),
        "tools": ("Skill",),
        "context": skill,
        "skills": ("terse",),
        "stop_when_fired": True,
    }
    many, large, nested = run_trials(project, [hooked, {}, {"prompts": ("delegate",), "tools": ("Agent",)}])
    assert (many.answer, len(many.calls), len(large.answer)) == ("Counted.", 200, 2_000_000)
    assert nested.answer.startswith("It said") and len(nested.replies) == 1 and "SUBAGENT" in nested.calls[0].output


@needs_sandbox
def test_git_works_in_the_sandbox(project, server):
    script = "echo hi > a.txt && git add -A && git commit -qm Greet && git log --format=%s --name-only && git status -s"
    project.make(scenarios("a", setup="tools: [Bash]"))
    server.agent = lambda request: SHORT if request.results else say(call("Bash", command=script))
    project.run("--trials", "1", "--allow-tools", "Bash")
    outputs = [request.results[0].split() for request in server.requests if request.results]
    assert outputs == [["Greet", "a.txt", "Initial", "commit"]] * 2
