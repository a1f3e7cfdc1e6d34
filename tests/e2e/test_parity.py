"""Both tools run the same suites against one scripted server. Every grader's result and every score must agree."""

import json
import shutil

import pytest

from tests.support.plugins import GREET, MCP_SERVER, graders, has_plugin, is_their_judge, make_plugin, regex, run_theirs
from tests.support.server import call, say

pytestmark = pytest.mark.slow

SKILL_FIRED = {"type": "tool_used", "tool": "Skill", "input_match": r'"skill"\s*:\s*"(?:[\w-]+:)?greet"'}
SCAFFOLD = "echo old > seeded.txt; echo keep > kept.txt; echo NEVER-LOADED > CLAUDE.md\n"
HISTORY = [
    {"type": role, "uuid": f"00000000-0000-4000-8000-00000000000{n}", "sessionId": "00000000-0000-4000-8000-0000000000aa",
     "parentUuid": "00000000-0000-4000-8000-000000000000" if n else None, "timestamp": "2026-01-01T00:00:00Z",
     "message": {"role": role, "content": [{"type": "text", "text": text}]}}
    for n, (role, text) in enumerate([("user", "My word is zebra."), ("assistant", "Noted.")])
]  # fmt: skip


def in_file(path):
    return {"source": "file", "path": path}


CASES = {
    "text": {
        "runs": 2,
        "execution": {"append_system_prompt": "APPENDED-RULE"},
        "graders": graders(
            ahoy=regex("^AHOY", weight=2.5),
            appended=regex("obeyed"),
            last_block_only=regex("First block"),
            no_flags=regex("ahoy"),
            flags=regex("ahoy.+^end$", flags="ims"),
            dollar=regex("obeyed$"),
            ascii_word=regex(r"caf\w"),
            unicode=regex(r"caf\p{L}", flags="u"),
            named=regex(r"(?<c>o)\k<c>"),
            lookbehind=regex(r"(?<=caf.+ )zoo"),
            two_units=regex("<..>"),
            count=regex("o{2}", match="count:1"),
            count_off=regex("o", match="count:1"),
            count_zero=regex("xyz", match="count:0"),
            absent=regex("AHOY", match="not_contains"),
            with_only=regex("AHOY", arm="with-only"),
            fired=SKILL_FIRED,
            fired_both={**SKILL_FIRED, "arm": "both"},
            trace=regex(r'"type":"tool_use".*"name":"Glob","input":\{"pattern":"é\*"', target="trace"),
            trace_has_no_prompt=regex('"text":"text"', target="trace", match="not_contains"),
            judged={"type": "llm", "criteria": "Greets like a sailor."},
            judged_trace={"type": "llm", "criteria": "Greets like a sailor.", "focus": "trace", "weight": 0.5},
            baseline={"type": "baseline", "criteria": "Greets well.", "baseline_file": "base.jsonl"},
        ),
    },
    "files": {
        "context": {"scaffold_script": "scaffold.sh"},
        "graders": graders(
            created={"type": "file_exists", "path": "**/*.md"},
            star_stops={"type": "file_exists", "path": "*.md"},
            dot_slash={"type": "file_exists", "path": "./docs/new.md"},
            braces={"type": "file_exists", "path": "docs/new.{md,txt}"},
            folder={"type": "file_exists", "path": "docs"},
            scaffolded={"type": "file_exists", "path": "seeded.txt", "exists": False},
            listed=regex(r"^docs/new\.md$", target="files"),
            overwritten=regex("^AHOY", target=in_file("seeded.txt")),
            untouched=regex("keep", target=in_file("kept.txt")),
            missing=regex("x", target=in_file("nope.txt"), match="not_contains"),
            judged_file={"type": "llm", "criteria": "Greets like a sailor.", "focus": in_file("seeded.txt")},
            rules=regex("saw rules"),
            twice={"type": "tool_used", "tool": "Write", "min": 2, "max": 2},
            case_matters={"type": "tool_used", "tool": "write"},
            never={"type": "tool_used", "tool": "Grep", "min": 0, "max": 0},
            impossible={"type": "tool_used", "tool": "Grep", "max": 0},
            attempt={"type": "tool_used", "tool": "Bash"},
            order={"type": "tool_order", "before": "Read", "after": {"tool": "Write", "input_match": "seeded"}},
            disorder={"type": "tool_order", "before": "Write", "after": "Read"},
            no_mocks=regex("x", target="mock_calls", match="not_contains"),
        ),
    },
    "lookup": {
        "graders": graders(
            called={"type": "tool_used", "tool": "mcp__plugin_demo_crm__find"},
            logged=regex(
                r'"tool":"mcp__plugin_demo_crm__find","input":\{"id":"a1"\},"output":"row a1: Ada"', target="mock_calls"
            ),
            relayed=regex("row a1: Ada"),
        )
    },
    "mock_error": {
        "graders": graders(
            line=regex('"output":"it broke.*","isError":true,"verdict":"tool_error"', target="mock_calls")
        )
    },
    "abort": {"graders": graders(anything=regex("."))},
    "turn_cap": {"execution": {"max_turns": 2}, "graders": graders(last=regex("still going"), other=regex("done"))},
    "history": {"context": {"history_file": "history.jsonl"}, "graders": graders(remembers=regex("zebra"))},
    "only_skill": {"graders": graders(fired=SKILL_FIRED)},
    "slash": {
        "execution": {"prompt": "/demo:greet typed-command"},
        "graders": graders(loaded=regex("AHOY"), fired=SKILL_FIRED),
    },
}
FILES = {
    ".mcp.json": json.dumps({"mcpServers": {"crm": {"command": "false"}}}),
    "evals/files/scaffold.sh": SCAFFOLD,
    "evals/text/base.jsonl": json.dumps(HISTORY[1]),
    "evals/history/history.jsonl": "".join(json.dumps(line) + "\n" for line in HISTORY),
    "evals/mocks/crm/find.md": "the suite's reply",
    "evals/lookup/mocks/crm/find.md": "row {{input.id}}: {{file:fixtures/{input.id}.txt}}",
    "evals/lookup/mocks/crm/fixtures/a1.txt": "Ada",
    "evals/mock_error/mocks/mail/send.md": "---\nerror: true\n---\nit broke",
    "evals/abort/mocks/mail/send.md": "---\nexpect:\n  to: /@example\\.com$/\n---\nsent",
    "evals/prose/prompt.md": "\ufeff---\r\nruns: 1\r\ntags: [no]\r\n---\r\n\r\nprose\r\n",
    "evals/prose/graders/Z.md": "---\ntype: regex\nweight: 3\n---\nAHOY\n",
    "evals/prose/graders/a.md": "---\ntype: llm\n---\nGreets like a sailor.\n",
    "evals/prose/graders/notes.md": "No frontmatter, so no grader.",
}


def agent(request):
    if is_their_judge(request):
        return "PASS" if "AHOY" in request.text else "FAIL"
    greeting, step, prompt = "AHOY" if has_plugin(request) else "Hello", len(request.results), request.prompt
    if "zebra" in request.text:
        return "Your word is zebra."
    if "typed-command" in request.text:
        return "AHOY" if "Always greet" in request.text else "Hello"
    if prompt in ("text", "only_skill") and not step:
        return say(*([call("Skill", skill="demo:greet")] if has_plugin(request) else []), call("Glob", pattern="é*"))
    if prompt == "text":
        return say(
            "First block.", f"{greeting} café zoo <😀>\n{'obeyed' if 'APPENDED-RULE' in request.system else ''}\nend"
        )
    if prompt == "files" and step < 2:
        writes = [
            call("Write", file_path=f"{request.cwd}/{name}", content=greeting) for name in ("seeded.txt", "docs/new.md")
        ]
        return (
            say(*writes, call("Bash", command="ls"))
            if step
            else say(call("Read", file_path=f"{request.cwd}/seeded.txt"))
        )
    if prompt == "files":
        return "I saw rules." if "NEVER-LOADED" in request.text else "Written."
    if prompt == "lookup":
        return request.results[0] if step else say(call("mcp__plugin_demo_crm__find", id="a1"))
    if prompt in ("abort", "mock_error") and not step:
        return say(call("mcp__mail__send", to="ada@example.org"))
    return say("I am still going", call("Glob", pattern="*")) if prompt == "turn_cap" else greeting


def outcomes(aggregate):
    found = {"totals": pytest.approx(aggregate["aggregates"])}
    for case in aggregate["cases"]:
        found[case["name"]] = [case[key] for key in ("dir", "source", "runsPerCase", "maxTurns", "timeoutSeconds")]
        found[case["name"], "scores"] = pytest.approx(case["aggregates"])
        for arm, runs in case["arms"].items():
            for number, run in enumerate(runs):
                found[case["name"], arm, number] = (pytest.approx(run["score"]), run["passed"], "aborted" in run)
                for grader in run["graders"]:
                    found[case["name"], arm, number, grader["name"]] = [
                        grader[k] for k in ("passed", "weight", "scored", "withOnly")
                    ]
    return found


def our_judge(request):
    return request.verdicts("pass" if "AHOY" in request.prompt else "fail")


def compare(project, server, *flags, script=agent, judge=our_judge):
    server.agent, server.judge = script, judge
    flags = ("--scaffold", "--allow-tools", "Write", "Edit", "-j", "4", *flags)
    done = project.cli("run", ".", "--no-publish", "--trust-plugin", "--json", project.tmp / "ours.json", *flags)
    assert done.code in (0, 1), done.text
    ours, theirs = (
        outcomes(json.loads((project.tmp / "ours.json").read_text("utf-8"))),
        outcomes(run_theirs(project, *flags)),
    )
    plain = {key: getattr(value, "expected", value) for key, value in ours.items()}
    different = {key for key in {*ours, *theirs} if plain.get(key) != theirs.get(key)}
    assert not different, "\n".join(f"{key}: {plain.get(key)} against {theirs.get(key)}" for key in different)
    return done, plain


def test_every_grader_and_score_agrees(project, server):
    make_plugin(project, CASES, FILES)
    project.write("evals/skill-eval.json", json.dumps({"setup": {"files": {"expect_obstacles": ["Bash"]}}}))
    done, found = compare(project, server)
    results = [value[0] for key, value in found.items() if len(key) == 4 and isinstance(key, tuple)]
    assert done.code == 1 and results.count(True) > 50 and results.count(False) > 50
    assert found["lookup", "with", 0, "relayed"][0] and found["history", "with", 0, "remembers"][0]


def test_without_a_control_every_grader_is_scored(project, server):
    make_plugin(project, CASES, FILES)
    done, found = compare(project, server, "--ablation", "none", "--case", "text", "--runs", "1", "--threshold", "0.5")
    assert done.code == 0 and found["text", "with", 0, "with_only"] == [True, 1, True, False]


def test_a_folder_with_only_a_skill_is_a_plugin(project, server):
    project.write("SKILL.md", GREET)
    for path in ("evals/prose/prompt.md", "evals/prose/graders/Z.md"):
        project.write(path, FILES[path])
    done, found = compare(project, server)
    assert done.code == 0 and found["prose", "scores"]["delta"] == 1


CRM = "mcp__plugin_demo_crm__"
PLAYED_FILES = {
    ".mcp.json": json.dumps({"mcpServers": {"crm": {"command": "false"}}}),
    "evals/mocks/crm/find.md": "\ufeff---\r\ntype: agent\r\nabort_when: The id is bad.\r\n---\r\nPLAY\r\n{{input.id}}\r\n",
    "evals/mocks/crm/_server.md": "---\ntype: agent\ntools: [list, ping]\n---\nPLAY the rest\n",
    "evals/mocks/crm/ping.md": "pong",
}
PLAYED_CALLS = {
    "played": [("find", {"z": "é", "id": "a1"}), ("ping", {}), ("list", {}), ("find", {"z": "é", "id": "a1"})],
    "abort": [("find", {"id": "bad"})],
    "too_many": [("list", {})] * 9,
}


def test_played_mocks_agree_and_their_recordings_are_replayed(project, server):
    plays = []

    def play(request):
        plays.append(request)
        return "abort" if '"bad"' in request.prompt else "result", f"row {request.prompt.count('row ')}"

    def script(request):
        if is_their_judge(request):
            outcome, text = play(request)
            return f"ABORT: {text}" if outcome == "abort" else text
        if not has_plugin(request) or request.results:
            return " ".join(request.results) or "No tools."
        return say(*(call(CRM + tool, **arguments) for tool, arguments in PLAYED_CALLS[request.prompt]))

    def our_player(request):
        return request.structured(dict(zip(("outcome", "text"), play(request), strict=True)))

    logged = regex(r'__list","input":\{\},"output":"row 1","verdict":"ok"', target="mock_calls")
    cases = {
        "played": {"graders": graders(relayed=regex("row 0 pong row 1 row 2"), logged=logged)},
        "abort": {"graders": graders(anything=regex("."))},
        "too_many": {"execution": {"max_turns": 2}, "graders": graders(anything=regex("."))},
    }
    make_plugin(project, cases, PLAYED_FILES)
    _, found = compare(project, server, script=script, judge=our_player)
    assert found["played", "with", 0][:2] == (1, True)
    assert found["abort", "with", 0] == found["too_many", "with", 0] == (0, False, True)

    shutil.copytree(project.tmp / "theirs/mock-recordings/crm", project.root / "evals/mocks/.replay/crm")
    plays.clear()
    done = project.cli("run", ".", "--case", "played", "--ablation", "none")
    assert (done.code, plays) == (0, []), done.text

    project.write("evals/mocks/crm/_server.md", PLAYED_FILES["evals/mocks/crm/_server.md"] + "Edited.")
    project.cli("run", ".", "--case", "played", "--ablation", "none")
    assert len(plays) == 1 and "Edited." in plays[0].system


@pytest.mark.parametrize(
    ("flags", "passed"),
    [
        (("--allow-real-servers", "--allow-tools", "mcp__plugin_demo_db__find"), [True, False, True, False]),
        (
            ("--mocks", "off", "--allow-real-servers", "--allow-tools", "mcp__plugin_demo_crm__*"),
            [False, True, False, False],
        ),
    ],
)
def test_a_plugins_real_servers_agree(project, server, flags, passed):
    def script(request):
        calls = [call(f"{CRM}find", of="crm"), call("mcp__plugin_demo_db__find"), call("mcp__plugin_demo_db__send")]
        return "\n".join(request.results) or say(*calls)

    patterns = {"mocked": "mocked", "crm": 'real find {"of"', "granted": "real find {}", "not_granted": "real send"}
    servers = {name: {"command": "python", "args": ["${CLAUDE_PLUGIN_ROOT}/server.py", name]} for name in ("crm", "db")}
    files = {".mcp.json": json.dumps(servers), "server.py": MCP_SERVER, "evals/mocks/crm/find.md": "mocked"}
    make_plugin(project, {"one": {"graders": graders(**{name: regex(text) for name, text in patterns.items()})}}, files)
    project.write("evals/skill-eval.json", json.dumps({"setup": {"one": {"expect_obstacles": ["tool"]}}}))
    _, found = compare(project, server, *flags, script=script)
    assert [found["one", "with", 0, name][0] for name in patterns] == passed
    assert found["one", "without", 0][0] == 0
