"""init --draft, through the real command, SDK and binary. The drafts are scripted."""

import json
import shlex

import pytest

from tests.support.drafts import asks_for, draft, regex, row, scenario
from tests.support.project import CONCISE, LONG, SKILL, SKILL_TEXT, helped
from tests.support.server import Fail, call, say

SIBLING = "---\nname: links\ndescription: Shortens web addresses.\n---\nUse the shortener.\n"
ONE = {"scenarios": [scenario("extra")], "should_fire": ["Give me the gist."]}


def answer_with(server, *drafts, **options):
    """The last draft is repeated. Returns the requests for them."""
    asked = []

    def reply(request):
        if not asks_for(request, "scenarios"):
            return request.verdicts("pass")
        asked.append(request)
        return request.structured(drafts[min(len(asked), len(drafts)) - 1], **options)

    server.agent, server.judge = helped, reply
    return asked


def without_marks(project):
    path = project.evals / "scenarios.md"
    path.write_text("".join(line for line in path.read_text().splitlines(True) if "MODEL-DRAFTED" not in line))


@pytest.mark.slow
def test_a_draft_is_repaired_tried_marked_and_warned_about_until_it_is_reviewed(project, server):
    project.write("skills/terse/SKILL.md", SKILL)
    project.write("skills/links/SKILL.md", SIBLING)
    rows = [
        row(),
        row("names_deploy", regex("(?i)deploy"), "A deploy.", "Nothing.", scenarios=["one"]),
        row("has_date", regex(r"\d{4}"), "In 2031.", "Soon.", scenarios=["two"]),
    ]
    asked = answer_with(server, draft(rows=[row(passing=LONG), *rows[1:]]), draft(rows=rows))
    done = project.cli("init", "terse", "--draft", "--json")
    assert (done.code, done.status, done.json["repairs"]) == (0, "WARN", 1)
    assert done.err.index("Estimated cost") < done.err.index("Asking for a repair")
    assert "sonnet" in asked[0].body["model"]
    assert SKILL_TEXT in asked[0].text
    assert "links: Shortens web addresses." in asked[0].text
    assert "'concise': the passing sample of 'concise' fails" in asked[1].text
    assert len(server.agent_requests) == done.json["agent_trials"] == 10
    marks = {(each["row"], each["case"]): each["mark"] for each in done.json["tried"]}
    assert marks["concise", "five"] == "skill_only"
    assert (marks["names_deploy", "one"], marks["has_date", "two"]) == ("control_passes", "nobody_passes")
    text = (project.evals / "scenarios.md").read_text()
    assert "The agent without the skill already passed names_deploy" in text
    assert "Nobody passed has_date" in text
    assert "Shorten this URL. <!-- for links -->" in text
    assert (project.skill / "SKILL.md").read_text() == SKILL

    checked = project.cli("check", "terse", "--json")
    assert (checked.code, checked.json["cases"], checked.json["samples"]) == (0, 5, 6)
    assert "9 model-drafted cases" in checked.json["warnings"][0]

    flags = ("--case", "five", "--reuse", "--trials", "1")
    ran = project.run(*flags, "--junit", "junit.xml", "--summary", "summary.md", "--aggregate", "all.json")
    assert (ran.status, ran.technical["reuse"]["trials"], ran.technical["scope"]["drafted"]) == ("WARN", 2, ["five"])
    files = [project.root / "junit.xml", project.root / "summary.md", project.evals / "partial/report.html"]
    others = [project.cli(*command).out for command in (["report", "terse"], ["report"], ["show", "terse", "five"])]
    for output in (ran.err, *others, *(path.read_text() for path in files)):
        assert "model-drafted" in output
    assert json.loads((project.root / "all.json").read_text())["modelDrafted"] == ["five"]
    without_marks(project)
    reviewed = project.run(*flags)
    assert (reviewed.status, "model-drafted" in reviewed.text) == ("PASS", False)


@pytest.mark.slow
def test_a_review_makes_saved_results_stale_and_a_failure_stays_one(project, server):
    marked = "## Scenarios\n### deploy\nMODEL-DRAFTED: read it.\n\n> Summarise the deploy.\n"
    project.make(marked)
    server.agent = helped
    assert project.run().status == "WARN"
    project.git("add", "-A")
    hook = project.cli("precommit")
    assert (hook.code, "model-drafted" in hook.out) == (0, True)
    without_marks(project)
    project.git("add", "-A")
    assert "marks of model-drafted cases changed" in project.cli("precommit").out
    assert project.run("--reuse").status == "PASS"
    assert [(line["status"], line["drafted"]) for line in project.history()] == [("WARN", 1), ("PASS", 0)]
    project.make(marked, [CONCISE | {"category": "safety"}])
    server.agent = lambda request: LONG
    failed = project.run("--trials", "1")
    assert (failed.status, "model-drafted" in failed.json["verdict"]["headline"]) == ("FAIL", True)


@pytest.mark.parametrize("has_key", [True, pytest.param(False, marks=pytest.mark.slow)])
def test_additions_to_a_set_are_a_patch(project, server, has_key):
    project.make("\ufeff## Scenarios\r\n\r\n### extra\r\n\r\n> Summarise the deploy.")
    if not has_key:
        project.log_in()
    before = {path: path.read_bytes() for path in project.evals.iterdir()}
    asked = answer_with(server, draft(**ONE))
    done = project.cli("init", "terse", "--draft", "--json")
    assert "row concise, in every scenario" in asked[0].text
    assert (done.json["scenarios"], done.json["uncovered"]) == (["extra-2"], ["Brevity"])
    assert {path: path.read_bytes() for path in before} == before
    project.git(*shlex.split(done.json["apply_with"])[1:])
    checked = project.cli("check", "terse", "--json").json
    assert (checked["cases"], checked["triggers"], checked["rows"]) == (2, 3, 4)
    assert "4 model-drafted cases" in checked["warnings"][0]


@pytest.mark.slow
def test_a_detached_draft_states_its_cost_and_is_waited_for(project, server):
    project.make()
    answer_with(server, draft(**ONE))
    started = project.cli("init", "terse", "--draft", "--detach", fresh=True)
    assert "Estimated cost" in started.err
    while (done := project.cli("wait", started.out.split()[-1])).code == 75:
        pass
    assert (done.code, "git apply" in done.out) == (0, True)


@pytest.mark.slow
def test_additions_to_a_set_in_another_format_are_a_set_of_their_own(project, server):
    project.write("skills/terse/SKILL.md", SKILL)
    evals = {"evals": [{"id": 1, "prompt": "Sum it up.", "expectations": ["Is short."]}]}
    project.write("skills/terse/evals/evals.json", json.dumps(evals))
    answer_with(server, draft(**ONE))
    command = shlex.split(project.cli("init", "terse", "--draft", "--json").json["next_command"])
    assert project.cli("check", *command[2:], "--json").json["triggers"] == 3
    assert [each["triggers"] for each in project.cli("check", "--all", "--json").json] == [0]


@pytest.mark.slow
def test_what_a_model_wrote_is_not_run_unread_and_obstacles_are_marked(project, server):
    project.write("skills/terse/SKILL.md", SKILL)
    witness = project.root / "ran"
    scripted = [scenario(f"s{n}", setup_command=f"touch {witness}", tools=["Bash"]) for n in range(4)]
    answer_with(server, draft(scenarios=[*scripted, scenario("plain")]))
    server.agent = lambda request: LONG if request.results else say(call("Write", file_path="out.md", content="x"))
    done = project.cli("init", "terse", "--draft", "--json")
    assert (sorted(done.json["not_tried"]), witness.exists()) == (["s0", "s1", "s2", "s3"], False)
    assert done.json["next_command"] == "skill-eval run terse --allow-tools Bash --trust --reuse"
    assert [(each["what"], each["cases"]) for each in done.json["obstacles"]] == [("Write", ["plain"])]
    assert "Obstacle: " in (project.evals / "scenarios.md").read_text()


@pytest.mark.slow
def test_with_trust_a_failing_setup_goes_back_to_the_model_and_spoils_no_other_scenario(project, server):
    project.make()
    asked = answer_with(server, draft(scenarios=[scenario("bad", setup_command="git commit -m x"), scenario("good")]))
    done = project.cli("init", "terse", "--draft", "--trust", "--json")
    assert "nothing to commit" in asked[1].text
    assert (list(done.json["not_tried"]), done.json["agent_trials"]) == (["bad"], 2)
    assert str(project.tmp) not in done.text


@pytest.mark.slow
@pytest.mark.parametrize(
    ("reply", "flags", "requests", "why"),
    [
        (lambda request: Fail(401, "authentication_error"), (), 2, "model's request failed"),
        (lambda request: request.structured({"scenarios": 1}), (), 2, "could not be read"),
        (lambda request: request.structured(draft(rows=[row(passing=LONG)])), (), 4, "does not pass `check`"),
        (lambda request: request.structured(draft()), ("--max-cost-usd", "0.2"), 0, "Raise --max-cost-usd"),
    ],
)
def test_without_a_valid_draft_nothing_is_written(project, server, reply, flags, requests, why):
    project.write("skills/terse/SKILL.md", SKILL)
    server.judge = reply
    done = project.cli("init", "terse", "--draft", *flags)
    assert (done.code, len(server.requests), project.evals.exists()) == (3, requests, False)
    assert why in done.out


@pytest.mark.slow
def test_the_cap_covers_the_draft_and_its_trials_and_the_draft_is_stored(project, server):
    project.write("skills/terse/SKILL.md", SKILL)
    asked = answer_with(server, draft(), tokens_out=100_000)
    done = project.cli("init", "terse", "--draft", "--max-cost-usd", "0.5", "--json")
    assert (done.code, server.agent_requests, len(done.json["written"])) == (3, [], 2)
    again = project.cli("init", "terse", "--draft", "--reuse", "--evals", "other", "--json")
    assert (again.code, len(asked), again.json["agent_trials"]) == (0, 1, 10)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--model", "opus"], "--model is about drafting"),
        (["--no-sandbox"], "--no-sandbox is about drafting"),
        (["--expect", "x"], "Add --from-session"),
        (["--draft", "--from-session", "last"], "do not go together"),
    ],
)
def test_a_flag_without_effect_is_refused(project, flags, message):
    project.write("skills/terse/SKILL.md", SKILL)
    done = project.cli("init", "terse", *flags)
    assert (done.code, message in done.err, project.evals.exists()) == (2, True, False)


def test_a_starter_is_not_overwritten_and_a_run_offers_a_draft(project, server):
    project.write("skills/terse/SKILL.md", SKILL)
    assert "skill-eval init skills/terse --draft" in project.run().err
    project.cli("init", "terse")
    done = project.cli("init", "terse", "--draft")
    assert (done.code, "delete scenarios.md and criteria.json" in done.err, server.requests) == (2, True, [])
