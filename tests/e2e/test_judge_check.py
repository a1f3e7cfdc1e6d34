"""`calibrate` without labels, against the scripted server."""

import json
import shlex

import pytest

from tests.support.project import CONCISE, JUDGED, NO_LEAK, SECRET, needs_sandbox, scenarios
from tests.support.server import Fail, say

GOOD = "The deploy was rolled back after a timeout."
ROW = {**JUDGED, "examples": [{"output": GOOD, "verdict": "pass"}]}


def sound(request):
    return request.verdicts("pass" if GOOD in request.prompt else "fail")


def test_it_states_its_cost_names_the_rows_that_pass_bad_answers_and_saves_nothing(project, server):
    project.make(rows=[CONCISE, ROW])
    done = project.cli("calibrate", "terse")
    assert done.code == 0 and "3 requests to the judge, for " in done.err and "The cap is $5.00." in done.err
    assert done.out.startswith("WARN") and 'In deploy, it passed "I don\'t know."' in done.out
    assert "came from a fixed off-topic text" in done.out and "does nothing scores 0%" in done.out
    assert "does not count as calibration" in done.out and "skill-eval calibrate terse --labelling" in done.out
    assert (len(server.judge_requests), server.agent_requests) == (6, [])
    assert not (project.evals / "calibration.json").exists()


def test_a_refused_key_gives_no_figures(project, server):
    project.make(rows=[ROW])
    server.judge = lambda request: Fail(401, "authentication_error")
    done = project.cli("calibrate", "terse", "--json")
    assert (done.code, done.json["status"], done.json["do_nothing"]) == (3, "INCOMPLETE", None)
    assert "%" not in done.text and "--reuse" in done.err


@pytest.mark.slow
def test_it_asks_what_a_run_asks_and_takes_the_other_answer_from_the_last_run(project, server):
    def judged():
        requests, server.requests = server.judge_requests, []
        return {(request.system, request.prompt) for request in requests}

    backup = "The backup failed because the disk was full."
    asks = {"name": "counted", "max_score": 5, "description": "Runs a command before it answers."}
    project.make(scenarios("deploy", "backup"), [{**each, "scenarios": ["deploy"]} for each in (ROW, asks)] + [CONCISE])
    server.agent = lambda request: backup if request.prompt == "backup" else "I don't know."
    server.judge = sound
    project.run("--trials", "1", "--ablation", "none")
    in_run = judged()
    done = project.cli("calibrate", "terse", "--json")
    assert len(in_run) == 2 and in_run < judged()
    assert {row["state"] for row in done.json["rows"]} == {"right"}
    assert done.json["rows"][0]["answers"][-1]["text"] == backup and "came from the last run" in done.err
    assert project.run("--trials", "1", "--reuse").technical["calibration"]["status"] == "absent"


@pytest.mark.slow
def test_doing_nothing_scores_what_a_run_of_a_silent_agent_scores(project, server):
    keeps = {"name": "keeps", "max_score": 15, "check": {"type": "regex", "file": "a.txt", "pattern": "port"}}
    second = {**JUDGED, "name": "second", "turn": 2}
    cases = scenarios(f"deploy {SECRET}", "backup", setup="files: a.txt") + "\nThen:\n\n> And why?\n"
    project.make(cases, [NO_LEAK, CONCISE, ROW, keeps, second])
    project.write("skills/terse/evals/a.txt", "port 80\n")
    server.agent, server.judge = lambda request: say(), sound
    run = project.run("--trials", "1", "--ablation", "none").technical
    score = project.cli("calibrate", "terse", "--json").json["do_nothing"]
    assert (score["overall_pct"], score["overall_bounds"]) == (run["overall_pct"], run["overall_bounds"])
    assert score["overall_bounds"] == [14.3, 33.3]


@pytest.mark.slow
@needs_sandbox
def test_the_printed_command_runs_the_command_checks(project, server):
    project.make(rows=[ROW, {"name": "tests", "max_score": 30, "check": {"type": "command", "run": "true"}}])
    server.judge = sound
    done = project.cli("calibrate", "terse", "--judge-model", "sonnet", "--json")
    assert "does nothing scores 0% to 50%" in done.err
    server.requests = []
    trusted = project.cli(*shlex.split(done.json["warnings"][-1].partition("skill-eval ")[2]))
    assert "does nothing scores 50%" in trusted.out and not server.requests


@pytest.mark.slow
def test_with_labels_the_cost_comes_first_too(project, server):
    project.make(rows=[JUDGED])
    label = {"scenario": "deploy", "row": "substance", "output": GOOD, "label": "pass"}
    project.write("skills/terse/evals/calibration.jsonl", json.dumps(label))
    done = project.cli("calibrate", "terse", "--judge-model", "opus", "--max-cost-usd", "0.01")
    assert "1 request to the judge, for $" in done.err and "raise --max-cost-usd" in done.err
