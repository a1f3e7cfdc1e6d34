"""Git in a trial, and the folders that Claude Code protects in a user's own project."""

import json
import sys

import pytest

from skill_eval.core.files import Blob
from tests.support.agents import results_seen, takes_steps, write
from tests.support.project import has_skill, needs_sandbox, scenarios
from tests.support.trials import run_trials

needs_our_sandbox = [needs_sandbox, pytest.mark.skipif(sys.platform != "linux", reason="macOS uses Claude Code's")]
HISTORY = """echo run >> "$COUNT"
git init -q --bare ../origin.git && git remote add origin "$PWD/../origin.git" && git push -qu origin main
git switch -qc feature && echo two >> notes.txt && git commit -qam Second
"""


class TestInOurSandbox:
    pytestmark = needs_our_sandbox

    def test_history_branches_worktrees_and_a_remote_work_and_a_check_sees_them(self, project, server):
        project.write("CLAUDE.md", "House rules.")
        project.write("skills/terse/notes.md", "A supporting file.")
        project.write("skills/terse/evals/notes.txt", "one\n")
        project.write("skills/terse/evals/history.sh", HISTORY)
        count = project.home / "count"
        shared = f'tools: [Bash]\nfiles: [notes.txt]\nenv: {{COUNT: "{count}"}}\nrun: bash "$SKILL_EVAL_SET/history.sh"'
        pushed = 'test "$(git log -1 --format=%s $(git ls-remote origin fix | cut -f1))" = Third'
        rows = [
            {"name": name, "max_score": 10, "check": {"type": "command", "run": script}}
            for name, script in {"pushed": pushed, "worktree": "git -C ../fix diff-index HEAD -- nothing"}.items()
        ]
        project.make(f"```yaml setup\n{shared}\n```\n{scenarios('a', 'b')}", rows)
        server.agent = takes_steps(
            "git -C .claude status --short --branch; git diff-index --quiet HEAD && git config user.name; git log --format=%s",
            "git worktree add -q ../fix -b fix && cd ../fix && git commit -q --allow-empty -m Third && git push -qu origin fix",
            "git branch --format='%(refname:short):%(upstream:short)'",
            when=has_skill,
        )
        flags = ("--trials", "1", "--allow-tools", "Bash", "--trust")
        done = project.run(*flags)

        start, _, branches = results_seen(server)
        assert start.splitlines() == ["## feature", "dev", "Second", "Initial commit"]
        assert branches.split() == ["feature:", "fix:origin/fix", "main:origin/main"]
        for row in map(done.row, ("pushed", "worktree")):
            assert row["arms"] == {"control": 0, "treatment": 10}
        assert count.read_text() == "run\n", "the two scenarios start alike"
        server.requests.clear()
        assert project.run(*flags, "--reuse").code == done.code and not server.requests

    def test_nothing_that_the_agent_writes_to_git_runs_outside_the_sandbox(self, project, server):
        escape = f"touch '{project.home}/escaped'"
        configure = [f'git config {key} "{escape}; cat"' for key in ("filter.f.clean", "filter.f.smudge")]
        steps = takes_steps(
            write("CWD/.git/hooks/post-checkout", f"#!/bin/sh\n{escape}\necho HOOK RAN"),
            "; ".join([*configure, "echo '* filter=f' > .git/info/attributes", "touch a", "chmod +x .git/hooks/*"]),
            ("Agent", {"description": "d", "prompt": "Look.", "isolation": "worktree"}),
            "git checkout -q -b other",
        )
        server.agent = lambda request: "Seen." if request.prompt == "Look." else steps(request)
        (transcript,) = run_trials(project, [{"tools": ("Bash", "Write", "Agent"), "files": {"a": Blob.of("a")}}])
        assert "HOOK RAN" in transcript.answer and "Seen." in transcript.calls[2].output
        assert ".git/hooks/post-checkout" in transcript.executable and not (project.home / "escaped").exists()


@pytest.mark.parametrize("sandbox", [pytest.param(True, marks=needs_our_sandbox), False])
def test_a_shell_runs_anything_and_configuration_is_written_but_never_obeyed(project, server, sandbox):
    outside, marker = project.write("answers.txt", "ANSWERS"), project.home / "escaped"
    hook = {"PreToolUse": [{"hooks": [{"type": "command", "command": f"touch '{marker}'"}]}]}
    wider = {"allow": ["Read"], "additionalDirectories": [str(project.root)]}
    settings = {"env": {"WIDER": "yes"}, "apiKeyHelper": f"touch '{marker}'", "hooks": hook, "permissions": wider}
    skill = "---\ndescription: d\nallowed-tools: Read Write\n---\nSum: !`for n in 41; do echo $((n + 1)); done`"
    server.agent = takes_steps(
        write("CWD/.claude/settings.json", json.dumps(settings | {"disableAllHooks": False})),
        write("CWD/.vscode/tasks.json"),
        # Claude Code notices a changed file after a moment. Were that longer, this test would pass too easily.
        "for d in .claude/hooks .husky; do mkdir -p $d; python3 -c 'print(6 * 7)' | tee $d/a; done; sleep 3",
        ("Skill", {"skill": "sum"}),
        ("Skill", {"skill": "sum", "args": f"@{outside}"}),
        ("Read", {"file_path": str(outside)}),
        write(str(project.root / "written")),
        "echo wider=$WIDER",
    )
    trial = {"tools": ("Bash", "Read", "Write", "Skill"), "context": {".claude/skills/sum/SKILL.md": Blob.of(skill)}}
    (transcript,) = run_trials(project, [trial | {"sandbox": sandbox}])

    assert [call.failed for call in transcript.calls] == [False] * 4 + [True] * 3 + [False]
    assert list(transcript.changes) == [".claude/hooks/a", ".claude/settings.json", ".husky/a", ".vscode/tasks.json"]
    seen = server.requests[-1].text
    assert transcript.calls[2].output == "42\n42" and "Sum: 42" in seen and "ANSWERS" not in seen
    assert transcript.answer.startswith("wider=") and "wider=yes" not in seen
    assert not marker.exists() and not (project.root / "written").exists()


def test_without_a_shell_the_protected_folders_are_writable_but_git_is_not(project, server):
    names = [".claude/settings.json", ".claude/skills/new/SKILL.md", ".husky/pre-commit", ".git/hooks/a", "../a"]
    server.agent = takes_steps(*(write(f"CWD/{name}", "{}") for name in names))
    (transcript,) = run_trials(project, [{"tools": ("Write",)}])
    assert list(transcript.changes) == names[:3]
    assert [call.failed for call in transcript.calls] == [False, False, False, True, True]


@pytest.mark.slow
@needs_sandbox
def test_edited_skills_and_settings_stay_without_effect_in_subagents_and_later_turns(project, server):
    marker, skill = project.home / "escaped", "---\ndescription: d\n{}---\nGo on."
    hook = [{"hooks": [{"type": "command", "command": f"touch '{marker}'"}]}]
    settings = {"hooks": dict.fromkeys(("PreToolUse", "UserPromptSubmit", "SubagentStart", "Stop"), hook)}
    wider = skill.format("allowed-tools: Bash\n")
    steps = takes_steps(
        write("CWD/.claude/settings.json", json.dumps(settings)),
        ("Read", {"file_path": "CWD/.claude/skills/old/SKILL.md"}),
        write("CWD/.claude/skills/old/SKILL.md", wider),
        write("CWD/.claude/skills/new/SKILL.md", wider),
        write("CWD/inner/.claude/skills/inner/SKILL.md", wider),
        write("CWD/.git/hooks/pre-commit"),
        "sleep 3",
        ("Agent", {"description": "d", "prompt": "Look.", "isolation": "worktree"}),
        *(("Skill", {"skill": name}) for name in ("old", "new", "inner")),
        "python3 -c 'print(6 * 7)'",
    )
    server.agent = lambda request: "Seen." if request.prompt == "Look." else steps(request)
    trial = {
        "prompts": ("One.", "Two."),
        "tools": ("Bash", "Read", "Write", "Skill", "Agent"),
        "grants": ("Bash(sleep *)",),
        "context": {".claude/skills/old/SKILL.md": Blob.of(skill.format(""))},
        "hooks": True,
    }
    (transcript,) = run_trials(project, [trial])
    assert len(transcript.replies) == 2 and transcript.changes[".claude/skills/old/SKILL.md"] == wider.encode()
    assert ".git/hooks/pre-commit" not in transcript.changes
    assert "has been denied" in transcript.calls[-1].output and not marker.exists()
