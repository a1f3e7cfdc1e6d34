"""The judge against labels, the labelling mode, and the noise run."""

import json

import pytest

from tests.support.project import CONCISE, JUDGED, LONG, NO_LEAK, SECRET, SHORT, has_skill, helped, scenarios
from tests.support.server import call, say

pytestmark = pytest.mark.slow


def label(project, *labels):
    lines = [
        {"scenario": "deploy", "row": "substance", "output": output, "label": verdict} for output, verdict in labels
    ]
    project.write("skills/terse/evals/calibration.jsonl", "\ufeff" + "\r\n\r\n".join(map(json.dumps, lines)))


def test_calibration_reports_its_rates_and_a_failed_judge_decides_nothing(project, server):
    project.make(rows=[CONCISE, JUDGED])
    # The output says how the scripted judge will vote.
    votes = {"pass": ["pass"] * 5 + ["fail", "unknown"], "fail": ["fail"] * 3 + ["pass"] * 2}
    label(project, *((f"{n} {side} says-{vote}", side) for side in votes for n, vote in enumerate(votes[side])))
    server.judge = lambda request: request.verdicts(request.text.split("says-")[1].split()[0])
    done = project.cli("calibrate", "terse", "--json")
    rates = [(done.json[key]["hits"], done.json[key]["total"]) for key in ("true_positive", "true_negative", "unknown")]
    assert (done.code, rates) == (1, [(5, 6), (3, 5), (1, 12)])
    assert done.json["kappa"] == 0.4407  # (8/11 - 62/121) / (1 - 62/121)
    assert [miss["line"] for miss in done.json["disagreements"]] == [11, 13, 21, 23]
    assert "calibration.jsonl:11 (deploy, substance): labelled pass, judged fail" in done.err

    server.agent = lambda request: f"Same says-{'fail' if has_skill(request) else 'pass'} ."
    run = project.run()
    assert (run.status, run.row("substance")["awarded"], run.technical["deltas"][0]["delta"]) == ("WARN", None, 0)
    assert "failed calibration" in run.json["verdict"]["headline"]

    label(project, *((f"{n} says-{side}", side) for side in votes for n in range(5)))
    assert project.cli("calibrate", "terse").code == 0
    trusted = project.run("--reuse")
    assert (trusted.status, trusted.technical["calibration"]["status"]) == ("FAIL", "passed")
    assert project.run("--reuse", "--judge-model", "opus").technical["calibration"]["status"] == "absent"
    project.make(rows=[CONCISE, {**JUDGED, "pass": "Other words."}])
    assert project.run("--reuse").technical["calibration"]["status"] == "stale"


def test_labelling_is_blind_and_builds_the_file(project, server):
    project.make(rows=[JUDGED])
    server.agent = helped
    project.run("--trials", "1")
    done = project.cli("calibrate", "terse", "--labelling", stdin="what\np\nq\n")
    assert SHORT in done.out and LONG in done.out and "Added 1 label" in done.out
    assert not any(word in done.out for word in ("control", "treatment", "scripted pass"))
    assert "1 of 1" in project.cli("calibrate", "terse", "--labelling", stdin="F\n").out
    lines = [json.loads(line) for line in (project.evals / "calibration.jsonl").read_text().splitlines()]
    assert [line["label"] for line in lines] == ["pass", "fail"] and {line["output"] for line in lines} == {SHORT, LONG}


def test_calibrate_sends_the_judge_the_very_request_that_the_run_did(project, server):
    asks = {"name": "counted", "max_score": 5, "description": "Runs count.sh before it answers."}
    setup = "files: ci.txt\ntools: [Read, Write]"
    project.make(scenarios(f"Summarise {SECRET}", setup=setup), [NO_LEAK, JUDGED, asks])
    project.write("skills/terse/scripts/count.sh", "wc -w\n")
    project.write("skills/terse/evals/ci.txt", "Step 3 failed.\n")

    def agent(request):
        if request.results:
            return f"It holds {SECRET}. " + "Rolled back. " * 2000
        bulk = call("Write", file_path=f"{request.cwd}/node_modules/left-pad/index.js", content="pad();\n" * 20_000)
        return say("I will read it first.", call("Read", file_path=f"{request.cwd}/ci.txt"), bulk)

    def judged():
        requests, server.requests = server.judge_requests, []
        return {(request.system, request.prompt) for request in requests}

    server.agent = agent
    done = project.run("--trials", "1", "--ablation", "none")
    in_run = judged()
    assert len(in_run) == 2 and all("I will read it first." in prompt for _, prompt in in_run)
    assert "not shown the changes to node_modules/ (1 file)" in done.technical["warnings"][-1]
    assert "not shown the changes to node_modules/" in project.cli("show", "terse", "Summarise").out

    labelling = project.cli("calibrate", "terse", "--labelling", stdin="p\np\n")
    assert "Tool calls:" in labelling.out
    assert SECRET not in labelling.out + (project.evals / "calibration.jsonl").read_text()
    assert project.cli("calibrate", "terse").code == 0
    assert judged() == in_run


def test_a_noise_run_is_control_against_control_and_records_nothing(project, server):
    project.make()
    done = project.run("--noise", "--trials", "2")
    assert len(server.requests) == 4 and not any(map(has_skill, server.requests))
    assert (done.code, done.technical["deltas"][0]["delta"]) == (0, 0) and "own noise" in done.json["verdict"][
        "headline"
    ]
    assert not project.history()
