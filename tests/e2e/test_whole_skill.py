"""A skill does in a trial what it does in its author's own Claude Code."""

import json
import re

import pytest

from tests.support.agents import takes_steps
from tests.support.plain import plain_requests
from tests.support.project import CONCISE, LONG, SHORT, SKILL_TEXT, TRIGGER_ROWS, has_skill, needs_sandbox, scenarios
from tests.support.server import Fail, call, say

slow = pytest.mark.slow
BOTH_MODES = ["injected", pytest.param("natural", marks=slow)]
PLACEHOLDERS = (
    r"BEGIN $0|$1|$2|$9|$ARGUMENTS|$ARGUMENTS[0]|$ARGUMENTS[7]|$ticket|$branch|$third|$ticketx|$ticket[0]"
    r"|awk '{print $1}'|awk '{s+=$1}'|\$1|\$ticket|\\$1|\$x|$1.00|$1,000|$1.|$1x|${CLAUDE_SKILL_DIR}/a|${CLAUDE_PROJECT_DIR}/b END"
)


def skill(body, frontmatter=""):
    return f"---\ndescription: Gives the short version.\n{frontmatter}\n---\n{SKILL_TEXT}\n{body}\n"


def make(project, text, prompt, name="terse", setup="", folder=".claude/skills"):
    project.write(f"{folder}/{name}/SKILL.md", text)
    block = f"```yaml setup\n{setup}\n```\n" if setup else ""
    project.write(f"{folder}/{name}/evals/scenarios.md", f"## Scenarios\n### one\n> {prompt}\n\n{block}")
    project.write(f"{folder}/{name}/evals/criteria.json", json.dumps({"checklist": [CONCISE]}))


def run(project, *flags, name="terse"):
    return project.cli("run", name, "--json", "--trials", "1", *flags)


def scores(done):
    return tuple(arm["score"] for arm in done.technical["arms"])


def filled_in(request):
    return re.search("BEGIN .* END", request.text)[0].replace(request.cwd, "CWD")


def folder_of(request):
    return re.search(r"(?:Base directory for this skill:|Its files are in) (\S+)", request.text)[1].rstrip("/.")


def last_with_skill(requests):
    return [request for request in requests if has_skill(request)][-1]


@pytest.mark.parametrize("load", BOTH_MODES)
def test_what_the_skill_names_is_found_as_in_plain_claude_code(project, server, load):
    body = (
        f"{PLACEHOLDERS}\nRead [this](../../references/checklist.md) and docs/style.md, and see @docs/attached.md.\n"
        "Then use the `other` skill, /ops:ship and the reviewer subagent."
    )
    prompt = '/terse T-41 "two words"'
    make(project, skill(body, "arguments: [ticket, branch, third]"), prompt)
    project.write(".claude/references/checklist.md", "CHECKLIST")
    project.write("docs/style.md", "STYLE")
    project.write("docs/attached.md", "ATTACHED")
    project.write(".claude/skills/other/SKILL.md", "---\ndescription: Other.\nallowed-tools: Read\n---\nOTHER-BODY")
    project.write(".claude/commands/ops/ship.md", "SHIP-BODY")
    project.write(".claude/agents/r.md", "---\nname: reviewer\ndescription: Reviews.\n---\nREVIEWER-PROMPT")

    def agent(request):
        if "REVIEWER-PROMPT" in request.system:
            return "REVIEWED"
        if request.results:
            return SHORT if has_skill(request) else LONG
        folder = folder_of(request) if has_skill(request) else ".claude/skills/terse"
        return say(
            call("Read", file_path=f"{folder}/../../references/checklist.md"),
            call("Read", file_path="docs/style.md"),
            call("Skill", skill="other"),
            call("Skill", skill="ops:ship"),
            call("Agent", subagent_type="reviewer", description="Review", prompt="Review it."),
        )

    server.agent = agent
    plain = last_with_skill(plain_requests(project, server, prompt, "--allowedTools", "Skill"))
    done = run(project, "--load", load)
    ours = last_with_skill(server.requests)
    control = next(request for request in server.requests if request.results and not has_skill(request))
    assert filled_in(ours) == filled_in(plain)
    assert "T-41|two words|$2" in filled_in(ours) and "CWD/.claude/skills/terse/a|CWD/b" in filled_in(ours)
    assert sorted(ours.results[:4]) == sorted(plain.results[:4])
    for word in ("CHECKLIST", "STYLE", "ATTACHED"):
        assert word in plain.text and word in ours.text and word not in control.text
    for word in ("OTHER-BODY", "SHIP-BODY", "REVIEWED"):
        assert word in plain.text and word in ours.text and word in control.text
    assert ours.tools == control.tools
    assert scores(done) == (0, 100)
    assert str(project.tmp) not in done.out


@pytest.mark.parametrize("load", BOTH_MODES)
def test_a_forked_skill_is_scored_on_its_subagents_answer(project, server, load):
    text = skill("Ticket $0 on $1.", "context: fork\nagent: rev\nmodel: haiku")
    make(project, text, "/s T-41 main", name="s")
    project.write(".claude/agents/rev.md", "---\nname: rev\ndescription: Reviews.\n---\nREVIEWER-PROMPT")
    server.agent = lambda request: SHORT if has_skill(request) else LONG
    (plain,) = plain_requests(project, server, "/s T-41 main")
    done = run(project, "--load", load, name="s")
    ours = last_with_skill(server.requests)
    assert ours.prompt.replace(ours.cwd, "") == plain.prompt.replace(plain.cwd, "")
    assert "Ticket T-41 on main." in ours.prompt and "REVIEWER-PROMPT" in ours.system
    assert ours.body["model"] == plain.body["model"]
    assert scores(done) == (0, 100)


@slow
@pytest.mark.parametrize(
    ("failure", "said"), [(Fail(400, "invalid_request_error"), "rejected"), (Fail(404, "not_found_error"), "model")]
)
def test_an_api_error_in_a_forked_skill_is_not_its_answer(project, server, failure, said):
    make(project, skill("", "context: fork"), "Sum it up.")
    server.agent = lambda request: failure if has_skill(request) else LONG
    done = run(project)
    assert done.status == "INCOMPLETE" and said in done.text


@slow
def test_an_injected_skill_that_is_typed_runs_on_its_own_model(project, server):
    make(project, skill("", "model: haiku"), "/terse Sum it up.")
    server.agent = lambda request: SHORT if has_skill(request) else LONG
    done = run(project)
    assert "haiku" in last_with_skill(server.requests).body["model"]
    assert scores(done) == (0, 100) and "by itself" not in done.text


@slow
@pytest.mark.parametrize("load", ["injected", "natural"])
def test_a_skill_in_a_plugin_has_its_plugins_skills_and_files(project, server, load):
    body = "Use superpowers:testing. Read ${CLAUDE_PLUGIN_ROOT}/docs/guide.md and ../../docs/more.md."
    make(project, skill(body), "/superpowers:terse now", folder="plugins/sp/skills")
    project.write("plugins/sp/.claude-plugin/plugin.json", '{"name": "superpowers"}')
    project.write("plugins/sp/skills/testing/SKILL.md", "---\ndescription: Tests.\n---\nTESTING-BODY")
    project.write("plugins/sp/docs/guide.md", "GUIDE")
    project.write("plugins/sp/docs/more.md", "MORE")

    def agent(request):
        if request.results:
            return SHORT if has_skill(request) else LONG
        calls = [call("Skill", skill="superpowers:testing")]
        if has_skill(request):
            calls.append(call("Read", file_path=re.search(r"Read (\S+guide.md)", request.text)[1]))
            calls.append(call("Read", file_path=f"{folder_of(request)}/../../docs/more.md"))
        return say(*calls)

    server.agent = agent
    plain = plain_requests(project, server, "/superpowers:terse now", "--plugin-dir", "plugins/sp")[-1]
    done = run(project, "--load", load, name="plugins/sp/skills/terse")
    # Reads run side by side, so their results come in any order.
    assert sorted(last_with_skill(server.requests).results) == sorted(plain.results)
    assert sorted(plain.results) == ["1\tGUIDE", "1\tMORE", "Launching skill: superpowers:testing"]
    assert sum("TESTING-BODY" in request.text for request in server.requests) == 2
    assert scores(done) == (0, 100)


@slow
@needs_sandbox
@pytest.mark.parametrize("folder", ["skills", "teams/a/b/skills"])
def test_a_shared_script_runs_after_a_cd(project, server, folder):
    up = "../" * (folder.count("/") + 2)
    make(project, skill(f"RUN python3 ${{CLAUDE_SKILL_DIR}}/{up}shared/x.py"), "Sum it up.", folder=folder)
    project.write("shared/x.py", "import helper\nprint(helper.WORD)\n")
    project.write("shared/helper.py", "WORD = 'IMPORTED'\n")

    def agent(request):
        if request.results or not has_skill(request):
            return SHORT
        return say(call("Bash", command="mkdir d && cd d && " + re.search("RUN (.*)", request.text)[1]))

    server.agent = agent
    run(project, "--allow-tools", "Bash", name=f"{folder}/terse")
    assert last_with_skill(server.requests).results == ["IMPORTED"]


@slow
@needs_sandbox
def test_commands_in_an_injected_skill_run_as_it_loads(project, server):
    make(project, skill("BEGIN !`echo ran` $ARGUMENTS END", "effort: low"), "Sum it up.")
    (plain,) = plain_requests(project, server, "/terse Sum it up.", "--allowedTools", "Bash")
    run(project, "--allow-tools", "Bash")
    ours = last_with_skill(server.requests)
    assert filled_in(ours) == filled_in(plain) == "BEGIN ran Sum it up. END"
    assert ours.body["output_config"] == plain.body["output_config"] == {"effort": "low"}


@pytest.mark.parametrize("is_linked", [False, pytest.param(True, marks=slow)])
def test_a_skill_is_offered_and_loaded_under_the_name_that_claude_code_lists(project, server, is_linked):
    folder = "library/impl" if is_linked else ".claude/skills/notes"
    project.write(f"{folder}/SKILL.md", skill("", "name: release-notes"))
    project.write(f"{folder}/evals/scenarios.md", scenarios("Good") + "## Triggers\n### Should fire\n- Sum it up\n")
    project.write(f"{folder}/evals/criteria.json", json.dumps({"checklist": [CONCISE, TRIGGER_ROWS[0]]}))
    if is_linked:
        (project.root / ".claude/skills").mkdir(parents=True)
        (project.root / ".claude/skills/notes").symlink_to("../../library/impl")

    def agent(request):
        if "- notes: Gives" in request.text and not request.results:
            return say(call("Skill", skill="notes"))
        return SHORT if has_skill(request) else LONG

    server.agent = agent
    done = run(project, "--load", "natural", name="notes")
    assert "not offered" not in done.text and done.status != "INCOMPLETE"
    assert scores(done) == (0, 100)
    assert done.technical["triggers"]["recall"]["hits"] == 1


@slow
def test_a_call_that_claude_code_refuses_does_not_load_the_skill(project, server):
    make(project, skill("", "disable-model-invocation: true"), "Sum it up.")
    server.agent = lambda request: LONG if request.results else say(call("Skill", skill="terse"))
    done = run(project, "--load", "natural")
    assert not any(map(has_skill, server.requests))
    assert done.technical["arms"][1]["load_rate"]["hits"] == 0


@slow
def test_a_plugin_suite_has_the_listed_skills_in_both_arms(project, server):
    project.write("p/.claude-plugin/plugin.json", '{"name": "p"}')
    project.write("p/skills/terse/SKILL.md", skill(""))
    project.write("p/evals/one/prompt.md", "Sum it up.")
    project.write("p/evals/one/graders/g.md", "---\ntype: regex\npattern: rolled\n---\n")
    project.write("p/evals/skill-eval.json", json.dumps({"setup": {"*": {"skills": ["helper"]}}}))
    project.write(".claude/skills/helper/SKILL.md", "---\ndescription: Helps.\n---\nHELPER-BODY")
    server.agent = lambda request: SHORT if request.results else say(call("Skill", skill="helper"))
    done = run(project, "--ablation", "with-without", name="p")
    assert sum("HELPER-BODY" in request.text for request in server.requests) == 2, server.requests[-1].results
    assert done.status == "PASS"


def with_rows(project, *checks, name="terse"):
    rows = [{"name": f"row{n}", "max_score": 10, "check": check} for n, check in enumerate(checks)]
    project.write(f".claude/skills/{name}/evals/criteria.json", json.dumps({"checklist": rows}))


def test_a_search_finds_shared_files_and_a_file_to_add_to_is_in_every_arm(project, server):
    body = "Look errors up in docs/errors.md and ../../references/more.md. Append each decision to `docs/log.md`."
    make(project, skill(body), "Decide.", setup="tools: [Grep, Read, Edit]")
    with_rows(project, {"type": "regex", "target": "work", "pattern": "Use Redis"})
    for name in ("docs/errors.md", ".claude/references/more.md"):
        project.write(name, "E42 means the disk is full.")
    project.write("docs/log.md", "# Decisions\n")
    server.agent = takes_steps(
        ("Grep", {"pattern": "E42"}),
        ("Read", {"file_path": "CWD/docs/log.md"}),
        ("Edit", {"file_path": "CWD/docs/log.md", "old_string": "ions", "new_string": "ions\nUse Redis"}),
    )
    done = run(project)
    found = last_with_skill(server.requests).results[0]
    assert "docs/errors.md" in found and "references/more.md" in found
    assert scores(done) == (100, 100) and "Every arm starts with your project's docs/log.md" in done.out
    control = next(request for request in server.requests if not has_skill(request))
    assert "errors.md" not in control.text
    statuses = {re.search(r"Status:\n(.*?)\n\n", request.text, re.DOTALL)[1] for request in server.requests}
    assert statuses == {"?? docs/"}


@slow
def test_a_change_to_a_file_that_only_the_skill_brought_is_no_score_and_no_breach(project, server):
    make(project, skill("Our decisions live in docs/log.md."), "Decide.", setup="tools: [Read, Edit]")
    gate = {"type": "regex", "file": "docs/*.md", "match": "not_contains", "pattern": "OLD"}
    with_rows(project, gate)
    project.write("docs/log.md", "# Decisions\nOLD\n")
    edit = {"file_path": "CWD/docs/log.md", "old_string": "ions", "new_string": "ions\nUse Redis"}
    server.agent = takes_steps(("Read", {"file_path": "CWD/docs/log.md"}), ("Edit", edit), when=has_skill)
    done = run(project)
    assert done.status == "INCOMPLETE" and "files: [fixtures/project]" in done.out


@slow
def test_a_subagent_that_preloads_the_injected_skill_gets_it(project, server):
    make(project, skill("Hand the text to the `writer` subagent."), "Sum it up.")
    project.write(".claude/agents/writer.md", "---\nname: writer\ndescription: d\nskills:\n  - terse\n---\nWRITER")
    delegate = takes_steps(("Agent", {"subagent_type": "writer", "description": "d", "prompt": "Write."}))
    server.agent = lambda request: SHORT if "WRITER" in request.system else delegate(request)
    run(project)
    assert any(has_skill(request) for request in server.requests if "WRITER" in request.system)


@slow
def test_a_built_in_skill_of_the_same_name_is_not_measured_in_its_place(project, server):
    make(project, skill(""), "Sum it up.", name="claude-api")
    done = run(project, "--load", "natural", name="claude-api")
    assert done.status == "INCOMPLETE" and "a skill of its own named 'claude-api'" in done.out


@slow
def test_the_requests_of_a_fork_count_as_turns(project, server):
    make(project, skill("", "context: fork"), "/terse Sum it up.")
    with_rows(project, *({"type": "usage", "max_turns": limit} for limit in (2, 3)))
    server.agent = takes_steps(*[("Glob", {"pattern": "*"})] * 2, when=has_skill)
    done = run(project)
    assert [done.row(name)["awarded"] for name in ("row0", "row1")] == [0, 10]


@pytest.mark.parametrize(
    ("frontmatter", "flags"),
    [
        ("effort: max", "--against effort:low"),
        ("effort: max", "--effort low"),
        ("model: haiku", "--against model:opus"),
    ],
)
def test_a_flag_that_the_skills_frontmatter_would_override_is_refused(project, server, frontmatter, flags):
    make(project, skill("", frontmatter), "/terse Sum it up.")
    done = run(project, *flags.split())
    assert done.code == 2 and f"{flags} would not change the skill" in done.err and not server.requests
