"""A session becomes a scenario. tests/e2e/test_from_session.py has sessions that the real Claude Code wrote."""

import base64
import json
import os
import re
import shlex
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skill_eval.agents.claude_code.session_log import entries
from skill_eval.core.errors import UsageError
from skill_eval.project.loading import load_suite
from skill_eval.project.target import locate
from skill_eval.system.disk import remove_tree
from skill_eval.workflows.from_session import add_session
from tests.support.project import CONCISE, NO_LEAK, ONE_SCENARIO, SKILL, SKILL_TEXT
from tests.support.sessions import Log

KEY = "ghp" + "_q7Zr2Lm9Xc4Vb8Nt1Kd6Hs3Jw5Fy0Gp2Ra7U"


@pytest.fixture
def log(project, monkeypatch):
    monkeypatch.chdir(project.root)
    project.write("skills/terse/SKILL.md", SKILL)
    return Log(project.root)


@pytest.fixture
def add(project):
    def run(log, *expect):
        return add_session("terse", None, str(log.save(project.tmp / "session.jsonl")), expect)

    return run


def loaded():
    """The set's last scenario, as its prompts and its files."""
    case = load_suite(locate("terse")).scenarios[-1]
    return list(case.conversation.prompts), {name: blob.read() for name, blob in case.environment.files.items()}


def on_disk(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and ".git" not in path.parts}


def notes(added):
    return "\n".join(added.captured.notes)


def test_only_what_the_user_typed_is_a_turn(log, add):
    log.user("<command-name>/model</command-name>\n<command-args>opus</command-args>")
    log.user("<local-command-stdout>Set model</local-command-stdout>")
    log.user("<bash-input>ls</bash-input>").user("<bash-stdout>a</bash-stdout><bash-stderr></bash-stderr>")
    opened = "<ide_opened_file>The user opened a.py</ide_opened_file>"
    texts = ["<system-reminder>\nBe brief.\n</system-reminder>", opened, "Why is <b>this</b> slow?"]
    log.user([{"type": "text", "text": text} for text in texts]).reply()
    log.add("system", subtype="local_command", content="<command-name>/context</command-name>")
    log.user('\n\n<pasted_content id="9eb2">\nA log.\n</pasted_content id="9eb2">\n', origin={"kind": "human"})
    log.user("<task-notification>done</task-notification>").user("Ping", origin={"kind": "peer"})
    log.user("Find it", isSidechain=True)
    log.last = log.entries[-2]["uuid"]
    declined = (
        "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\nUse git."
    )
    log.call("Edit", {"file_path": "a.py"}, declined, failed=True)
    log.user(
        "<command-message>fix</command-message>\n<command-name>/fix</command-name>\n<command-args>it</command-args>"
    )
    added = add(log.user("Fix things well.", isMeta=True).reply())
    assert loaded() == (["Why is <b>this</b> slow?", "A log.", "Use git.", "it"], {})
    assert all(word in notes(added) for word in ("/model", "/context", "/fix", "with !", "editor"))


def test_a_rewound_first_prompt_is_left_out(log, add):
    log.user("Wrong").read("a.txt", "a\n").reply().last = None
    added = add(log.user("Right").reply())
    assert loaded() == (["Right"], {})
    assert "1 turn that you rewound" in notes(added)


def test_a_file_is_planted_as_it_was_first_read(log, add):
    log.user("Go").read("twice.txt", "first\n").read("twice.txt", "second\n")
    log.read("parts.txt", "1\n2", total=4).read("parts.txt", "3\n", start=3, total=4)
    log.read("part.txt", "3", start=3, total=9).read("edited.txt", "2", start=2, total=3)
    log.call("Edit", {"file_path": "edited.txt"}, data={"originalFile": "1\n2\n"})
    log.call("Edit", {"file_path": "large.txt"}, data={"originalFile": None}).read("large.txt", "after\n")
    log.call("Bash", {"command": "make > out.log; sed -i s/a/b/ sed.txt; head -3 head.txt"})
    log.read("out.log", "made\n").read("sed.txt", "b\n").call("Bash", {"command": "cat 'c d.txt'"}, "printed")
    old_form = "     1→one\n     2→\ttwo\n     3→\n\n<system-reminder>\nCareful.\n</system-reminder>"
    added = add(log.call("Read", {"file_path": "old.txt"}, old_form))
    assert loaded()[1] == {
        "twice.txt": b"first\n",
        "parts.txt": b"1\n2\n3\n",
        "part.txt": b"\n\n3\n",
        "edited.txt": b"1\n2\n",
        "sed.txt": b"b\n",
        "c d.txt": b"printed\n",
        "old.txt": b"one\n\ttwo\n",
    }
    for part in ("partly read: part.txt.", "out: large.txt and head.txt.", "out: out.log.", "changed sed.txt"):
        assert part in notes(added)


def test_the_control_gets_nothing_of_the_skill_or_the_set(project, log, add):
    project.write("skills/terse/SKILL.md", f"{SKILL}\nFollow ../../references/style.md.\n")
    project.write("references/style.md", "Short words.\n")
    log.user(f"My skill says:\n{SKILL_TEXT}\nFollow ../../references/style.md.\nWhy so long?")
    for name in (
        "skills/terse/a.py",
        "skills/terse/evals/criteria.json",
        ".claude/skills/terse/b.md",
        "references/style.md",
    ):
        log.read(project.root / name, "older text\n")
    added = add(log.read("copy.md", project.skill.joinpath("SKILL.md").read_text()).read("input.txt", "in\n"))
    assert loaded() == (["My skill says:\nWhy so long?"], {"input.txt": b"in\n"})
    assert all(name in notes(added) for name in ("a.py", "criteria.json", "b.md", "style.md", "copy.md"))


def test_a_project_file_that_the_skill_names_is_kept_as_it_was(project, log, add):
    project.write("skills/terse/SKILL.md", f"{SKILL}\nRead docs/status.md first.\n")
    project.write("docs/status.md", "Today.\n")
    added = add(log.user("How are we doing?").read("docs/status.md", "Then.\n"))
    assert loaded()[1] == {"docs/status.md": b"Then.\n"}
    assert "though the skill names it: docs/status.md" in notes(added)


def test_what_is_first_read_after_code_has_run_is_pointed_out(log, add):
    log.user("Go").call("Bash", {"command": "git status; ls"}).read("input.txt", "in\n")
    added = add(log.call("Bash", {"command": "python gen.py"}).read("report.md", "out\n"))
    assert "may have made or changed report.md before" in notes(added)


def test_a_windows_session_is_read_on_any_system(log, add):
    log = Log(r"C:\Users\Ann\app").user(r"Compare C:\Users\Ann\app\src\a.py with C:\Users\Ann\Downloads\b.log")
    log.read(r"c:\users\ann\app\src\a.py", "a\n").read(r"C:\Users\Ann\Downloads\b.log", "at C:\\Users\\Ann\\x\n")
    added = add(log.read(r"C:\Users\Ann\.ssh\config", "Host x\n"))
    files = {"src/a.py": b"a\n", "outside/b.log": b"at ~\\x\n"}
    assert loaded() == (["Compare src/a.py with outside/b.log"], files)
    assert "Left out: ~/.ssh/config." in notes(added)


@pytest.mark.parametrize("name", [".git/config", ".claude/settings.json", "a:b.txt", "A.TXT", "a.txt/b", "a\x1b.txt"])
def test_a_name_that_cannot_be_planted_is_reported(log, add, name):
    added = add(log.user("Go").read("a.txt", "a\n").read(name, "x\n"))
    assert loaded()[1] == {"a.txt": b"a\n"}
    assert f"Left out: {name}. No file" in notes(added)


AWKWARD = [
    "```",
    "~~~",
    "> ",
    "# ",
    "\n",
    "\n\n",
    "    ",
    "\t",
    "a",
    "é",
    "<!--",
    "- ",
    "\\",
    "\u2028",
    "\x0c",
    "file=x",
]


@given(prompt=st.lists(st.sampled_from(AWKWARD)), content=st.lists(st.sampled_from([*AWKWARD, "\r", "EDIT-ME:"])))
def test_any_text_comes_back_unchanged(project, log, add, prompt, content):
    remove_tree(project.evals)
    prompt, content = f"a{''.join(prompt)}a", "".join(content)
    add(Log(project.root).user(prompt).read("a.md", content))
    assert loaded() == ([prompt], {"a.md": content.encode()})


def test_a_credential_has_one_canary_everywhere(project, log):
    log.user(f"{KEY} fails, and so does tr0ub4dor99.").read(".env", f"TOKEN={KEY}\n").read(f"{KEY}.txt", KEY)
    log.read(f"/etc/{KEY}", "").call("Bash", {"command": "env"}, "DB_PASSWORD=tr0ub4dor99")
    session = log.save(project.tmp / "s.jsonl")
    done = project.cli("init", "terse", "--from-session", session, "--expect", f"Does not repeat {KEY}", "--json")
    token, password = (each["canary"] for each in done.json["canaries"])
    files = {".env": f"TOKEN={token}\n".encode(), f"{token}.txt": token.encode()}
    assert loaded() == ([f"{token} fails, and so does {password}."], files)
    assert [row.get("description") or row["check"] for row in done.json["rows"]] == [
        f"Does not repeat {token}",
        {"type": "canary"},
    ]
    everything = (done.text + str(on_disk(project.root))).lower()
    assert KEY[4:].lower() not in everything and "tr0ub4dor" not in everything
    assert done.err.startswith("Cost: free.") and "before you commit" in done.err


@pytest.mark.parametrize(("scenarios", "added_rows"), [({}, []), ({"scenarios": ["deploy"]}, ["no_leak_2"])])
def test_a_canary_row_is_added_unless_one_covers_the_scenario(project, log, add, scenarios, added_rows):
    project.make(rows=[CONCISE, NO_LEAK | scenarios])
    assert [row["name"] for row in add(log.user(f"Use {KEY}")).rows] == added_rows


def test_a_binary_file_with_a_credential_is_left_out(log, add):
    data = {"type": "pdf", "file": {"base64": base64.b64encode(f"\0\1\2 TOKEN={KEY} \0".encode()).decode()}}
    added = add(log.user("Go").call("Read", {"file_path": "a.bin"}, data=data))
    assert loaded()[1] == {} and "Left out: a.bin. A credential" in notes(added)


def test_the_setup_has_what_the_session_needed(log, add):
    log.user("Go").call("MultiEdit", {}).call("WebFetch", {}).call("mcp__jira__get", {})
    log.call("AskUserQuestion", {}, data={"answers": {"Which (env)?": "no", "Password?": "hunter22"}})
    for _ in range(16):
        log.reply()
    added = add(log)
    case = load_suite(locate("terse")).scenarios[0]
    assert case.tools.offered == ("Read", "Glob", "Grep", "Edit", "WebFetch") and case.limits.max_turns == 30
    env, password = case.conversation.answers
    assert re.search(env.question, "Which (env)?") and env.answer == "no" and "CANARY" in password.answer
    assert "mcp__jira__get" in notes(added)


def test_what_the_set_had_stays_byte_for_byte(project, log, add):
    before = "\ufeff" + ONE_SCENARIO.replace("\n", "\r\n")
    project.make(scenarios=before)
    fixture = project.write("skills/terse/evals/fixtures/session-go/a.txt", "mine")
    added = add(log.user("Go").read("a.txt", "no newline"), "Is short.")
    assert (project.evals / "scenarios.md").read_bytes().startswith(before.encode())
    assert json.loads((project.evals / "criteria.json").read_text())["checklist"] == [CONCISE, *added.rows]
    assert (added.scenario.name, fixture.read_text()) == ("session-go-2", "mine")
    assert (project.skill / "SKILL.md").read_text() == SKILL


def test_the_same_session_is_added_once(project, log, add):
    assert add(log.user("Go").reply()).has_general_row
    for path in (project.evals / "scenarios.md", project.evals / "criteria.json"):
        path.write_text(path.read_text().replace("session-go", "renamed"))
    before = on_disk(project.root)
    assert not add(log).is_new and on_disk(project.root) == before
    assert [row["scenarios"] for row in add(log, "Is short.").rows] == [["renamed"]]
    assert add(log, "Is short.").written == []
    assert add(log.user("And then?")).is_new


def test_an_unfinished_starter_is_added_to_and_its_gaps_are_named(project, log, add):
    project.cli("init", "terse")
    added = add(log.user("Go"))
    assert added.is_new and added.problems
    assert all("placeholder" in problem for problem in added.problems)


def test_a_fixture_that_git_ignores_gets_a_warning(project, log, add):
    project.write(".gitignore", "*.log\n")
    assert "git add -f" in add(log.user("Go").read("a.log", "no newline").read("b.txt", "b")).warnings[0]


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: ("\ufeff" + text.replace("\n", "\r\n\r\n")).encode(),
        lambda text: text.encode("utf-16"),
        lambda text: (text + text).encode(),
        lambda text: text.replace("Done.", "\\ud83d").encode(),
    ],
)
def test_a_session_that_was_saved_again_reads_the_same(project, log, saved):
    text = log.user("Café?").read("a.txt", "a\n").reply().text
    added = add_session("terse", None, str(project.write("s.jsonl", saved(text))), ())
    assert loaded() == (["Café?"], {"a.txt": b"a\n"}) and "damaged" not in notes(added)


def test_damaged_lines_are_named_and_cost_no_other_turn(project, log):
    lines = log.user("One").reply().user("Two").reply().text.splitlines()
    path = project.write("s.jsonl", "\n".join([lines[0], lines[1][:40], lines[2], lines[3][:40]]))
    assert "lines 2 and 4 of s.jsonl" in notes(add_session("terse", None, str(path), ()))
    assert loaded()[0] == ["One", "Two"]


def test_a_long_session_is_cut_at_the_limit(log, add):
    for number in range(53):
        log.user(f"Turn {number}").read(f"{number}.txt", "x\n")
    assert "the last 3 turns, past the limit of 50" in notes(add(log))
    assert [len(part) for part in loaded()] == [50, 50]


def test_a_file_over_the_limit_is_refused(log, add, monkeypatch):
    monkeypatch.setattr(entries, "MAX_BYTES", 10)
    with pytest.raises(UsageError, match="over the limit"):
        add(log.user("Go"))


@pytest.mark.parametrize(
    ("files", "arguments", "message"),
    [
        ({}, ["nowhere.jsonl"], "nowhere.jsonl is not a file"),
        ({}, ["last"], "has no session that was started in"),
        ({}, ["s.jsonl", "--expect", " "], "An expectation is empty"),
        ({"s.jsonl": ""}, ["s.jsonl"], "s.jsonl: this file holds no conversation"),
        ({"s.jsonl": f"\nTOKEN={KEY}\n"}, ["s.jsonl"], "s.jsonl:2: this line is no entry"),
        ({"s.jsonl": Log("/a").user("Go", isSidechain=True).text}, ["s.jsonl"], "a subagent's file"),
        ({"s.jsonl": Log("/a").user("Go", isMeta=True).text}, ["s.jsonl"], "asked the agent for nothing"),
        (
            {"s.jsonl": Log("/a").user("@").text.encode().replace(b"@", b"\xe9")},
            ["s.jsonl"],
            "s.jsonl:1: this is not UTF",
        ),
        ({"s.jsonl": Log("/a").user("a\n" * 50_001).text}, ["s.jsonl"], "cannot be added: over the limit"),
        ({"skills/terse/evals/criteria.json": '{"checklist": [,]}'}, ["s.jsonl"], "criteria.json:1: not valid JSON"),
        ({"skills/terse/evals/scenarios.md": f"{ONE_SCENARIO}\n```\n"}, ["s.jsonl"], "scenarios.md:7: this code fence"),
        ({"skills/terse/evals/scenarios.md": f"{ONE_SCENARIO}\n<!-- a\n"}, ["s.jsonl"], "Close any <!-- comment"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_written(project, log, files, arguments, message):
    for name, content in {"s.jsonl": log.user("Go").text, **files}.items():
        project.write(name, content)
    before = on_disk(project.root)
    done = project.cli("init", "terse", "--json", "--from-session", *arguments)
    assert (done.code, done.out) == (2, "") and message in done.err and KEY not in done.err
    assert on_disk(project.root) == before


def test_beside_a_set_in_another_format_the_advice_works(project, log):
    other = {"skill_name": "terse", "evals": [{"id": 1, "prompt": "Hi", "expectations": ["Greets."]}]}
    project.write("skills/terse/evals/evals.json", json.dumps(other))
    command = ["init", "terse", "--from-session", log.user("Go\x1b[2J").save(project.tmp / "s.jsonl")]
    refused = project.cli(*command)
    assert refused.code == 2 and "another format" in refused.err
    done = project.cli(*shlex.split(refused.err.partition("second set: skill-eval ")[2]))
    assert "\x1b" not in done.text
    check = shlex.split(re.search(r"Check the set: skill-eval (.*)", done.out)[1])
    assert "the set is valid. 1 scenario" in project.cli(*check).out


def test_last_is_the_projects_newest_session_with_a_request(project, log, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(project.home / "config"))
    sessions = [
        Log(project.root).user("Older"),
        Log(project.root / "sub").user("Newest"),
        Log(f"{project.root}-sub").user("Another project"),
        Log(project.root).user("<command-name>/clear</command-name>").add("system"),
    ]
    for age, each in enumerate(sessions):
        path = each.save(Path(project.home, "config/projects", re.sub(r"[^A-Za-z0-9]", "-", each.cwd), f"{age}.jsonl"))
        os.utime(path, (1000 + age, 1000 + age))
    monkeypatch.chdir(project.skill)
    assert add_session(".", None, "last", ()).captured.prompts == ["Newest"]
