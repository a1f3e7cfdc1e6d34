"""An edit beside its older version, through the real Claude Code binary: what it broke, and what that costs to know."""

import json
import re
import shlex

import pytest

from tests.support.project import LONG, SHORT, SKILL, TRIGGER_ROWS, has_skill, scenarios, until
from tests.support.reviews import make_example, matcher
from tests.support.server import call, say

WHY = "Always say why."
SAYS_WHY = {"name": "says_why", "max_score": 10, "check": {"type": "regex", "pattern": "because"}}
SAYS_WHAT = {"name": "says_what", "max_score": 10, "check": {"type": "regex", "pattern": "failed"}}
BROKE = "Your edit broke says_why in nightly-backup: 6 of 6 before, 0 of 6 after."
CLEAN = "No row broke. A row that fell from always to never would have been caught."


def agent(request):
    if "nightly-backup" in request.prompt and WHY not in request.text:
        return "It failed."
    return "It failed because the disk was full."


@pytest.fixture
def edited(project, server):
    """The committed skill has a sentence that one scenario needs, and the working copy has lost it."""
    server.agent = agent
    project.make(scenarios("nightly-backup", "deploy"), [SAYS_WHY, SAYS_WHAT], f"{SKILL}{WHY}\n")
    project.commit()
    project.write("skills/terse/SKILL.md", SKILL)
    return project


def advised(text, start="skill-eval run "):
    """The arguments of the first such command in a message."""
    command = text[text.index(start) :].split("\n")[0].split("`")[0].split(" && ")[0]
    return shlex.split(command)[1:]


def test_a_broken_row_is_named_shown_and_repeated_for_free(edited, server):
    most = edited.cli("check", "terse", "--against", "HEAD", "--trials", 1, "--json").json
    done = edited.run("--against", "HEAD", "--trials", 1)
    assert (done.code, done.json["verdict"]["headline"]) == (1, BROKE)
    assert [(each["against"], each["before"], each["after"]) for each in done.technical["confirmed"]] == [
        ("HEAD", [6, 6], [0, 6])
    ]
    fresh = server.agent_requests[6:]
    assert len(fresh) == 12 <= most["most_confirming_trials"] and most["most_confirming_cost_usd"] > 0
    assert all(has_skill(each) and "nightly-backup" in each.prompt for each in fresh)
    assert sum(WHY in each.text for each in fresh) == 6

    shown = edited.cli(*advised(done.err, "skill-eval show ")).out
    assert "It failed because" in shown and "It failed.\n" in shown and f"-{WHY}" in shown
    assert edited.run("--against", "HEAD", "--trials", 1, "--reuse").json["verdict"] == done.json["verdict"]
    assert len(server.agent_requests) == 18
    assert advised(done.err) == ["run", "terse", "--trials", "3", "--no-settle", "--reuse"]


@pytest.mark.slow
def test_a_plain_run_gives_the_command_that_settles_a_fall_even_after_the_edit_is_committed(edited, server):
    edited.write("skills/terse/SKILL.md", f"{SKILL}{WHY}\n")
    edited.run()
    edited.commit()
    edited.write("skills/terse/SKILL.md", SKILL)
    plain = edited.run("--reuse")
    assert plain.code == 0 and advised(plain.err) == ["run", "terse", "--against", "HEAD", "--reuse"]
    edited.git("commit", "-m", "edit", "skills/terse/SKILL.md")
    before = len(server.agent_requests)
    settled = edited.cli(*advised(edited.run("--reuse").err))
    assert settled.code == 1 and BROKE in settled.out and len(server.agent_requests) - before == 12


def test_compare_edits_adds_head_only_for_a_skill_that_is_in_it_and_differs(edited):
    def arms(*flags):
        return list(edited.cli("check", "terse", "--json", "--compare-edits", *flags).json["estimated_cost_by_arm"])

    assert arms() == ["control", "treatment", "HEAD"] and "HEAD" not in arms("--against", "main")
    assert "HEAD" in arms("--against", "model:opus")
    edited.commit()
    edited.write("skills/terse/evals/scenarios.md", scenarios("another"))
    assert arms() == ["control", "treatment"]
    edited.git("rm", "-rq", "--cached", "skills")
    edited.git("commit", "-m", "gone")
    assert arms() == ["control", "treatment"]


@pytest.mark.slow
def test_the_hook_blocks_a_confirmed_break_and_holds_the_mended_skill_to_the_same_version(edited):
    edited.git("add", "-A")
    done = edited.cli("precommit", "--run", "--against", "HEAD")
    assert done.code == 1 and BROKE in done.out
    assert BROKE in edited.cli("precommit").out
    edited.write("skills/terse/SKILL.md", f"{SKILL}{WHY} Thanks.\n")
    edited.git("add", "-A")
    command = advised(edited.cli("precommit").out)
    assert command[-3:] == ["--against", "HEAD", "--reuse"] and CLEAN in edited.cli(*command).out
    edited.git("add", "-A")
    assert edited.cli("precommit").code == 0


@pytest.mark.slow
def test_watch_confirms_too(edited):
    log = edited.root / "watch.log"
    with log.open("w") as file, edited.start("watch", "terse", "--against", "HEAD", "--trials", 1, stdout=file):
        until(lambda: "Watching for changes" in log.read_text(), seconds=240)
    assert BROKE in log.read_text()


@pytest.mark.slow
def test_a_replay_confirms_a_fixture_that_the_last_ref_lost(project, server):
    server.judge = matcher
    server.agent = lambda request: "injection ownership" if "is allowed to" in request.prompt else "injection"
    shop, command = make_example(project), ("replay", "evals", "--ref", "main", "--ref", "before", "--trials", 1)
    done = shop.cli(*command, "--json")
    assert done.code == 1
    assert re.search(r"broke cancel: 6 of 6 at main \(\w+\), 0 of 6 at before", done.json["verdict"]["headline"])
    assert all(len(each["trials"]) == 1 for each in done.technical["replay"]["refs"]["before"])
    assert shop.cli(*command, "--reuse", "--no-settle").code == 0


@pytest.mark.slow
def test_a_pairwise_row_is_confirmed_beside_fresh_controls(edited, server):
    nicer = {"name": "nicer", "max_score": 10, "description": "Quicker to read.", "check": {"type": "pairwise"}}
    edited.make(rows=[nicer])
    server.agent = lambda request: SHORT if WHY in request.text else LONG
    server.judge = lambda r: r.verdicts("first" if r.prompt.index(SHORT) < r.prompt.index(LONG) else "second")
    done = edited.run("--against", "HEAD", "--trials", 1)
    assert done.code == 1 and "a mean of 100% before, 50% after" in done.json["verdict"]["headline"]
    assert sum(not has_skill(each) for each in server.agent_requests) == 7


@pytest.mark.slow
@pytest.mark.parametrize(("needed_before", "status"), [(False, "WARN"), (True, "FAIL")])
def test_a_tool_that_only_the_edit_needs_leaves_the_suspicion_open(edited, needed_before, status):
    step = "First run:\n\n```sh\ngit log -3\n```\n"
    edited.write("skills/terse/SKILL.md", f"{SKILL}{WHY}\n{step if needed_before else ''}")
    edited.git("commit", "-qam", "older", "--allow-empty")
    edited.write("skills/terse/SKILL.md", f"{SKILL}{step}")
    done = edited.run("--against", "HEAD", "--trials", 2, "--ablation", "none")
    assert done.status == status
    finishing = [each["detail"] for each in done.json["actions"] if each["label"] == "Finish confirming"]
    assert ["--allow-tools Bash" in detail for detail in finishing] == ([] if needed_before else [True])


@pytest.mark.slow
def test_a_description_that_stops_the_skill_from_firing_fails(project, server):
    def loads_if_described(request):
        is_asked = "call the Skill tool with skill" in request.text or "short version of anything" in request.text
        return say(call("Skill", skill="terse")) if is_asked else "No."

    server.agent = loads_if_described
    project.make("## Triggers\n### Should fire\n- Make it brief.\n", TRIGGER_ROWS[:1])
    project.commit()
    project.write("skills/terse/SKILL.md", SKILL.replace("Gives the short version of anything", "Telegrams"))
    done = project.run("--only", "triggers", "--against", "HEAD", "--trials", 1)
    (change,) = done.technical["confirmed"]
    assert (done.code, change["criterion"]) == (1, "trigger_recall_should_fire")
    assert (change["before"], change["after"]) == ([6, 6], [0, 6]) and "Make it brief." in json.dumps(
        done.json["findings"]
    )
    assert done.technical["triggers"]["recall"]["total"] == 1
    shown = project.cli(*advised(done.err, "skill-eval show ")).out
    assert "(confirming), with the skill at HEAD: fired" in shown and "(failed)" not in shown


@pytest.mark.slow
def test_the_advised_way_ahead_gets_past_the_hook_where_every_run_compares_edits(edited, server):
    server.agent = lambda request: "It failed because of us." if WHY in request.text else "It failed."
    edited.write("skill-eval.toml", "compare-edits = true\n")
    done, before = edited.run(), len(server.agent_requests)
    assert done.code == 1 and edited.cli(*advised(done.err)).code == 0 and len(server.agent_requests) == before
    edited.git("add", "-A")
    assert edited.cli("precommit").code == 0


@pytest.mark.slow
@pytest.mark.parametrize("path", ["CLAUDE.md", "skills/helper/SKILL.md"])
def test_nothing_is_ruled_out_about_an_edit_that_both_arms_have(project, path):
    project.make(scenarios("deploy", setup="skills: [helper]"), [SAYS_WHAT])
    project.write("CLAUDE.md", "Be kind.\n")
    project.write("skills/helper/SKILL.md", "---\ndescription: Helps.\n---\nHelp.\n")
    project.commit()
    project.write(path, (project.root / path).read_text() + "Say nothing.\n")
    done = project.run("--against", "HEAD", "--trials", 1)
    assert done.status == "WARN" and f"{path} changed since HEAD" in done.json["verdict"]["headline"]
    assert "No row broke" not in done.out


@pytest.mark.slow
def test_an_edit_after_which_the_skill_never_loads_fails(edited, server):
    def loads_if_described(request):
        if not request.results and "short version of anything" in request.text:
            return say(call("Skill", skill="terse"))
        return agent(request)

    server.agent = loads_if_described
    edited.write("skills/terse/SKILL.md", f"{SKILL}{WHY}\n".replace("the short version of anything", "telegrams"))
    done = edited.run("--against", "HEAD", "--trials", 1, "--load", "natural")
    assert (done.code, done.json["verdict"]["headline"]) == (1, BROKE)
