"""A reviewer's verdict and rates hold however the missing data is counted."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from skill_eval.checks.judged import Judged
from skill_eval.core.grade import Grade, Outcome
from skill_eval.core.review_results import Thresholds
from skill_eval.core.row import Row
from skill_eval.core.settings import Settings
from skill_eval.core.subject import Subject
from skill_eval.core.suite import Suite
from skill_eval.core.transcript import Transcript
from skill_eval.kinds.review.loading import ReviewData
from skill_eval.kinds.review.scorecard import render_scorecard
from skill_eval.storage.history import line_for
from skill_eval.system.github import Unavailable, fetch_diff
from skill_eval.workflows.conclude import summarise
from skill_eval.workflows.planning import make_plan
from tests.support.cases import make_case, round_of
from tests.support.measured import measurement

PARTS = ("isolated", "verdict", "engaged", "tally")


def reviewed(*entries):
    """An entry is the severity of its one defect, or None, and what became of it."""
    cases, rows = [], []
    for number, (severity, fate) in enumerate(entries):
        name, skipped = f"e{number}", "HTTP 501." if fate == "no diff" else ""
        cases.append(make_case(name=name, prompts=(name,), needs_control=False, skipped=skipped))
        check = Judged(type="judged", task="match", rubric="r")
        for part in () if skipped else filter(None, (*PARTS, severity)):
            rows.append(Row(name=f"{name}/{part}", category=part, max_score=1, check=check, cases=(name,)))
    subject = Subject(kind="agent", name="rex", path=Path(), body="", files={}, digest="d")
    data = ReviewData(thresholds=Thresholds(), defect_ids={row.name: "D1" for row in rows if row.category not in PARTS})
    suite = Suite(
        name="rex", kind="review", kind_data=data, folder=Path(), project=None, subject=subject, cases=cases, rows=rows
    )
    plan, outcomes = make_plan(suite, Settings.of()), []
    for group in round_of(plan).groups:
        severity, fate = entries[int(group.case.name[1:])]
        verdict = "CHANGES REQUESTED" if severity else "APPROVED"
        grades = {
            "isolated": Grade.of(fate != "contaminated", "It posted."),
            "verdict": Grade.of(True, "").replace(label="" if fate == "silent" else verdict),
            "engaged": Grade.of(True, ""),
            "tally": Grade.of(True, "").replace(counts={"findings": 1, "false_alarms": 0}),
            severity: Grade(status=fate, reason="Why.")
            if fate in ("unknown", "error")
            else Grade.of(fate == "caught", ""),
        }
        by_row = {f"{group.case.name}/{part}": grade for part, grade in grades.items() if part}
        transcript = Transcript(status="ok")
        outcomes.append(
            Outcome(case=group.case.name, arm="treatment", repeat=group.repeat, transcript=transcript, grades=by_row)
        )
    return summarise(measurement(plan, outcomes), None)


CLEAN, CAUGHT = (None, "caught"), ("LOW", "caught")


def test_with_nothing_missing_it_passes_and_is_the_baseline():
    results = reviewed(CLEAN, ("HIGH", "caught"))
    assert (results.verdict.status, results.technical.partial) == ("PASS", None)


@pytest.mark.parametrize("gap", [("HIGH", "no diff"), (None, "no diff"), ("LOW", "error")])
def test_a_missing_diff_or_judges_reply_leaves_no_figure_and_no_baseline(gap):
    results = reviewed(CLEAN, CAUGHT, gap)
    assert (results.verdict.status, results.technical.review.metrics) == ("INCOMPLETE", {})
    assert results.technical.partial and results.technical.overall_pct is None
    assert "--reuse" in results.actions[0].detail and "100%" not in render_scorecard(results)


@pytest.mark.parametrize(
    ("others", "span", "met", "status"),
    [
        ([CAUGHT] * 3, (75, 100), True, "PASS"),
        ([CAUGHT], (50, 100), None, "WARN"),
        ([("LOW", "missed")], (0, 50), False, "WARN"),
    ],
)
def test_unknowns_are_counted_either_way(others, span, met, status):
    results = reviewed(*others, ("LOW", "unknown"))
    rate = results.technical.review.metrics["overall_catch_rate"]
    assert (rate.span, rate.met, results.verdict.status) == (span, met, status)
    assert (results.technical.partial is None) == (met is not None)
    assert line_for(results).metrics["overall_catch_rate"] is None
    assert f"{span[0]}% to {span[1]}%" in render_scorecard(results)


@pytest.mark.parametrize(("severity", "precision"), [("HIGH", "50% to 100% (3/3 known)"), (None, "100% (3/3)")])
def test_a_contaminated_entry_is_never_what_lets_it_pass(severity, precision):
    results = reviewed(CLEAN, (severity, "contaminated"))
    assert f"WARN, approve-precision {precision}" in results.verdict.headline and results.technical.partial


@pytest.mark.parametrize(
    ("body", "missing_bytes"),
    [("diff --git a/a b/a\n+x\n", 50), (json.dumps({"files": [{"filename": "big.py", "changes": 9000}]}), 0)],
)
def test_part_of_a_diff_is_no_diff(body, missing_bytes, monkeypatch):
    class Api(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("content-length", str(len(body) + missing_bytes))
            self.end_headers()
            self.wfile.write(body.encode())

    with HTTPServer(("127.0.0.1", 0), Api) as api:
        threading.Thread(target=api.handle_request, daemon=True).start()
        monkeypatch.setenv("GITHUB_API_URL", f"http://127.0.0.1:{api.server_port}")
        monkeypatch.delenv("GH_TOKEN", raising=False)
        with pytest.raises(Unavailable, match="part of the diff"):
            fetch_diff("example/shop", None, "aaaa")


def test_silence_on_the_clean_diffs_is_no_pass():
    results = reviewed((None, "silent"), ("HIGH", "caught"))
    assert results.verdict.status == "WARN" and "no verdict on e0" in results.verdict.summary
