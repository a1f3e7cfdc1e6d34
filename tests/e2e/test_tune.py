"""tune, through the real command, SDK and binary. When the skill fires is scripted."""

import shlex

import pytest

from tests.support.project import SKILL, TRIGGER_ROWS
from tests.support.server import Fail, call, say

FIRING, QUIET = [f"gist of item {n}" for n in range(4)], [f"shorten url {n}" for n in range(4)]
SIBLING = "---\nname: links\ndescription: Shortens web addresses.\n---\nUse the shortener.\n"
BETTER = "Use for: GISTS of anything."


def make(project, firing=FIRING):
    bullets = ["\n".join(f"- {prompt}" for prompt in prompts) for prompts in (firing, QUIET)]
    project.make(f"## Triggers\n### Should fire\n{bullets[0]}\n### Near misses\n{bullets[1]}\n", TRIGGER_ROWS)
    project.write("skills/links/SKILL.md", SIBLING)


def script(server, fires, *descriptions):
    def agent(request):
        is_probe = request.prompt.startswith("Use the")
        return say(call("Skill", skill="terse")) if not request.results and (is_probe or fires(request)) else "No."

    server.agent = agent
    server.judge = lambda request: request.structured({"descriptions": list(descriptions)})


def tune(project, *flags):
    return project.cli("tune", "terse", "--json", "--trials", "1", "--rounds", "1", *flags)


def was_proposed_from(server, request):
    return request.prompt in server.judge_requests[0].text


@pytest.mark.slow
def test_a_confirmed_gain_is_a_patch_and_held_out_prompts_stay_unseen(project, server):
    make(project)
    script(
        server,
        lambda request: "GISTS" in request.text and request.prompt in FIRING,
        "Weak.",
        BETTER,
        "x" * 2000,
        "GISTS of <any>",
    )
    done = tune(project, "--candidates", "4")
    found = done.json
    assert (done.code, found["outcome"], found["description"], found["siblings"]) == (0, "confirmed", BETTER, ["links"])
    assert [(each["right"], each["trials"]) for each in found["candidates"]] == [(2, 4), (2, 4), (4, 4)]
    assert [(found[arm]["recall"]["hits"], found[arm]["recall"]["total"]) for arm in ("before", "after")] == [
        (0, 6),
        (6, 6),
    ]
    assert found["after"]["precision"]["low"] < found["after"]["precision"]["pct"] == 100
    assert done.err.index("Estimated cost") < done.err.index(" trials, $")
    held_out = [case["prompt"] for case in found["after"]["cases"]]
    (proposal,) = server.judge_requests
    assert [prompt in proposal.text for prompt in FIRING + QUIET] == [
        prompt not in held_out for prompt in FIRING + QUIET
    ]
    last = [each for each in server.agent_requests if each.prompt in held_out]
    assert len(last) == 24
    assert all(each.at > proposal.at and "Weak." not in each.text for each in last)
    assert all("Shortens web addresses." in each.text for each in server.agent_requests)

    bought = len(server.requests)
    assert (tune(project, "--candidates", "4", "--reuse").json["gain"], len(server.requests)) == (found["gain"], bought)
    assert (project.skill / "SKILL.md").read_text() == SKILL
    project.git(*shlex.split(found["apply_with"])[1:])
    assert (project.skill / "SKILL.md").read_text() == SKILL.replace(
        "Gives the short version of anything.", f'"{BETTER}"'
    )


@pytest.mark.slow
def test_a_description_that_only_learnt_its_prompts_gets_no_patch(project, server):
    make(project)
    project.write("skills/terse/evals/partial/tune.patch", "from an earlier run")
    script(
        server, lambda each: "GISTS" in each.text and each.prompt in FIRING and was_proposed_from(server, each), BETTER
    )
    done = tune(project)
    assert (done.code, done.json["outcome"], done.json["patch"]) == (0, "not_confirmed", None)
    assert not (project.evals / "partial/tune.patch").exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fires", "outcome", "proposals"),
    [(lambda request: request.prompt in FIRING, "no_misses", 0), (lambda request: False, "no_better", 1)],
)
def test_without_a_winner_the_held_out_prompts_are_not_run(project, server, fires, outcome, proposals):
    make(project)
    script(server, fires, BETTER)
    done = tune(project)
    assert (done.json["outcome"], done.json["patch"], len(server.judge_requests)) == (outcome, None, proposals)
    assert len({request.prompt for request in server.agent_requests} & {*FIRING, *QUIET}) == 4


@pytest.mark.slow
def test_a_description_that_takes_a_siblings_prompts_gets_no_patch(project, server):
    make(project)
    project.write("skills/links/evals/scenarios.md", "## Triggers\n### Should fire\n- gist of a link\n")
    script(server, lambda request: "GISTS" in request.text and request.prompt.startswith("gist"), BETTER)
    found = tune(project).json
    assert (found["outcome"], found["patch"]) == ("trade_off", None)
    assert found["taken_from_siblings"] == ["links's should-fire-1"]


@pytest.mark.slow
def test_a_lost_trial_gives_no_figure(project, server):
    make(project)
    script(server, lambda request: "GISTS" in request.text and request.prompt in FIRING, BETTER)
    working = server.agent

    def agent(request):
        is_held_out = server.judge_requests and not was_proposed_from(server, request)
        return Fail(401, "authentication_error") if is_held_out else working(request)

    server.agent = agent
    done = tune(project)
    assert (done.code, done.json["outcome"], done.json["gain"], done.json["patch"]) == (3, "incomplete", None, None)


def test_too_few_prompts_and_a_skill_that_cannot_fire_cost_nothing(project, server):
    make(project, FIRING[:3])
    done = tune(project)
    assert (done.code, done.json["outcome"], done.json["patch"]) == (0, "too_few_prompts", None)
    make(project)
    assert tune(project, "--dry-run").json["agent_trials"] == 1 + 4 + 8 + 24
    project.write("skills/terse/SKILL.md", SKILL.replace("---\n\n", "disable-model-invocation: true\n---\n\n"))
    refused = tune(project)
    assert (refused.code, "only a person can load it" in refused.err, server.requests) == (2, True, [])
