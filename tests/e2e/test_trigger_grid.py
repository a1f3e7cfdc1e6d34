"""`run --all --only triggers` and the catalogue, through the real Claude Code binary."""

import re
import shlex

import pytest

import skill_eval
from tests.support.server import call, say
from tests.support.trigger_runs import write_skill

GRID_RUN = ("run", "--all", "--only", "triggers", "--trials", "1")


def loading(**skills_by_prompt):
    """An agent that loads these skills in turn, by words of the prompt, and otherwise the skill that the prompt names."""

    def agent(request):
        if probe := re.search(r"call the Skill tool with skill \W?([\w:-]+)", request.text):
            return say(call("Skill", skill=probe[1]))
        first, *_, name = request.prompt.rstrip(".").split()
        skills = skills_by_prompt.get(f"{first}_{name}", [] if first == "NEAR" else [name])[len(request.results) :]
        return say(call("Skill", skill=skills[0])) if skills else "Done."

    return agent


@pytest.mark.slow
def test_the_run_states_its_cost_and_prints_the_grid_that_the_catalogue_then_has(project, server):
    write_skill(project, "pdf")
    write_skill(project, "docx", frontmatter="name: word\n")
    write_skill(project, "router", has_set=False)
    project.make()  # it has scenarios alone
    server.agent = loading(FIRST_pdf=["word"], SECOND_docx=["router", "docx"], NEAR_docx=["pdf"])
    forecast = sum(each["estimated_cost_usd"] for each in project.cli("check", *GRID_RUN[1:], "--json").json)
    done = project.cli(*GRID_RUN, "--json")
    assert done.code == 0, done.err
    assert done.err.splitlines()[:2] == [
        "NOTE  Passed over, with no trigger prompt to run: terse.",
        f"Estimated cost: ${forecast:.2f} for 8 trials of 2 sets. The cap is $5.00.",
    ]
    worst = "1. docx loaded instead of pdf in 1 of 2 trials."
    assert worst in done.err and "2. router loaded before docx in 1 of 2 trials." in done.err
    parts = {each["technical"]["scope"]["subject"]: each["trigger_grid"] for each in done.json}
    assert [(each["skill"], each["rank"]) for each in parts["docx"]["confusions"]] == [("router", 2)]
    assert skill_eval.Results.model_validate(done.json[0]).verdict.status == done.json[0]["verdict"]["status"]

    requests, catalogue = len(server.requests), project.cli("report", "--json")
    assert catalogue.json["trigger_grid"]["rows"] == parts["pdf"]["rows"] + parts["docx"]["rows"]
    assert [each["name"] for each in catalogue.json["skills"] if not each["verdict"]] == ["terse", "router"]
    assert worst in project.cli("report").out and worst[3:] in (project.root / catalogue.json["page"]).read_text(
        "utf-8"
    )
    (saved,) = project.cli("report", "pdf", "--json").json
    assert (project.root / saved["page"]).is_file() and saved["results"]["technical"]["triggers"]["recall"]["hits"] == 1
    assert len(server.requests) == requests
    built_in = saved["results"]["technical"]["triggers"]["built_in_skills"]
    assert built_in and "router" not in built_in and all(f"- {name}" in server.requests[0].text for name in built_in)


@pytest.mark.slow
def test_the_cap_covers_all_sets_and_the_advised_command_fills_the_grid(project, server):
    for name in ("pdf", "docx"):
        write_skill(project, name)
    server.agent = loading()
    capped = project.cli(*GRID_RUN, "--max-cost-usd", "0.0001")
    assert capped.code == 3 and "Raise --max-cost-usd" in capped.err
    assert "No row for docx and pdf. No trial finished." in capped.out and "No other skill" not in capped.out
    command = re.search(r"To measure what is missing: skill-eval (.+)", project.cli("report").out)[1]
    assert project.cli(*shlex.split(command)).code == 0
    filled = project.cli("report").out
    assert "of 2 skills" in filled and "No other skill loaded" in filled and "is missing" not in filled
    requests, again = len(server.requests), project.cli(*shlex.split(command))
    assert "$0.00 for 20 trials of 2 sets, 20 of them from the store" in again.err and len(server.requests) == requests
