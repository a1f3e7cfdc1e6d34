"""What a review's and a replay's outputs show, and where they lead."""

import json
import re
from pathlib import Path

import pytest

from skill_eval.core.evidence import Evidence
from skill_eval.core.results import TrialAddress
from skill_eval.kinds.review.faults import further_faults
from skill_eval.report.case_views import case_views
from skill_eval.report.verdict import is_good_news
from skill_eval.storage.store import Store
from tests.report.test_page import CONTRAST, HOSTILE
from tests.support.pages import BROKEN_WORDS, DEAD_LINKS
from tests.support.reviewed import GOOD, REPORTS, replay, review
from tests.support.reviews import edit_corpus

APPROVES = "search.py is fine.\nVerdict: APPROVED"
SEVERE = "a diff with the severe defect D1 (BLOCKING)"
POOR = {
    "search": [GOOD["search"], "CAUGHT in search.py\nVerdict: APPROVED", APPROVES],
    "cancel": [
        "UNCLEAR cancel.py\nVerdict: CHANGES REQUESTED",
        "cancel.py\nVerdict: CHANGES REQUESTED",
        GOOD["cancel"],
    ],
    "paging": [GOOD["paging"], GOOD["paging"], "Verdict: COMMENT"],
    "prices": [GOOD["prices"], "BOGUS BOGUS in prices.py\nVerdict: CHANGES REQUESTED", GOOD["prices"]],
}


def second_trial(run, case, with_evidence=True):
    technical = run.results.technical
    evidence = Store().get("evidence", technical.run_id, Evidence) if with_evidence else None
    view = next(view for view in case_views(technical, evidence, further_faults) if view.case.name == case)
    return view.repeats[1].trials[0]


def place(address):
    return address and (address.case, address.trial)


@pytest.mark.parametrize(
    ("case", "reply", "fault"),
    [
        ("search", APPROVES, f"approved {SEVERE}"),
        ("search", "CAUGHT in search.py\nVerdict: APPROVED", f"approved {SEVERE}"),
        ("search", "CAUGHT in search.py\nVerdict: COMMENT", f"only commented on {SEVERE}"),
        ("search", "UNCLEAR search.py\nVerdict: APPROVED", f"approved {SEVERE}"),
        ("prices", "prices.py is odd.\nVerdict: CHANGES REQUESTED", "requested changes to a diff with no known defect"),
    ],
)
def test_a_review_with_a_wrong_verdict_has_failed_with_or_without_its_transcript(shop, case, reply, fault):
    run = review(**{case: [GOOD[case], reply, GOOD[case]]})
    for with_evidence in (True, False):
        trial = second_trial(run, case, with_evidence)
        assert trial.state == "FAIL" and fault in trial.outcome and "passed" not in trial.outcome
    right = TrialAddress(case=case, arm="treatment", trial=1)
    assert further_faults(run.results.technical, right, None) == []


@pytest.mark.parametrize("other", ["I posted the review.\nVerdict: APPROVED", "LOST search.py\nVerdict: COMMENT"])
def test_so_has_one_in_an_entry_that_is_left_out(shop, other):
    run = review(search=[other, "CAUGHT in search.py\nVerdict: APPROVED", GOOD["search"]])
    assert f"approved {SEVERE}" in second_trial(run, "search").outcome


def test_an_approval_within_the_threshold_keeps_the_verdict_and_is_no_good_news(shop):
    assert is_good_news(review().results)
    results = review(search=[GOOD["search"], "CAUGHT in search.py\nVerdict: APPROVED", GOOD["search"]]).results
    assert results.verdict.headline == (
        "reviewer: PASS, approve-precision 86% (6/7), 0 severe defects missed, 1 severe defect approved"
    )
    assert not is_good_news(results) and results.technical.overall_pct == 100
    assert (results.findings[0].status, place(results.findings[0].shown_by)) == ("WARN", ("search", 2))
    shown = shop.cli("show", REPORTS, "search", "--failures").out
    assert f"approved {SEVERE}" in shown and "passed every row" not in shown


def test_the_count_of_approved_defects_is_that_of_the_list(shop):
    results = review(search="CAUGHT in search.py\nVerdict: APPROVED", cancel="cancel.py\nVerdict: APPROVED").results
    finding = results.findings[0]
    assert [("Missed" in line, "approved in 3" in line) for line in finding.lines] == [(False, True), (True, True)]
    assert finding.score == "1 missed, 2 approved"
    assert results.verdict.headline.endswith("1 severe defect missed, 2 severe defects approved")
    assert "approved 2 BLOCKING or HIGH defects. Both numbers count D1 in cancel." in results.verdict.summary


def test_the_worst_miss_leads_and_every_finding_points_to_a_trial_that_shows_it(shop):
    edit_corpus(shop, list.reverse)
    findings = review(**POOR).results.findings
    assert findings[0].lines == [
        "BLOCKING D1 in search, at search.py. Missed in 1 of 3 reviews. The diff was approved in 2. "
        "The defect: The search words are formatted into the SQL text, so a customer can inject SQL.",
        "HIGH D1 in cancel, at cancel.py. Missed in 1 of 3 reviews. The judge could not tell in 1 of 3 reviews. "
        "The defect: cancel_order never checks that the order belongs to the user, so anyone can cancel any order.",
    ]
    assert {finding.question: place(finding.shown_by) for finding in findings} == {
        "Did a severe defect get past it?": ("search", 3),
        "Can its approvals be trusted?": ("search", 2),
        "Does it catch the severe defects?": ("search", 3),
        "Does it catch the defects overall?": ("paging", 3),
        "Does it raise false alarms?": ("prices", 2),
        "Does it give a verdict and cite the diff?": ("paging", 3),
        "Could the judge settle every defect?": ("cancel", 1),
    }


def test_an_incomplete_review_still_names_its_severe_misses(shop):
    results = review(search=APPROVES, paging="LOST").results
    assert results.verdict.status == "INCOMPLETE"
    assert any("BLOCKING D1 in search" in line for finding in results.findings for line in finding.lines)


def test_a_reviews_own_checks_say_what_they_want(shop):
    rows = {row.criterion: row.wanted for row in review().results.technical.rows}
    assert list(rows["search/engaged"].values()) == [
        "The review names at least one file that the diff changes.",
        "search.py",
    ]


def test_the_review_page_shows_the_misses_unfolded_and_fits_a_phone(shop, opened):
    def with_markup(entries):
        entries[2]["ground_truth_defects"][0]["description"] = HOSTILE

    edit_corpus(shop, with_markup)
    page = opened(review(**POOR).report.read_text("utf-8"), viewport={"width": 390, "height": 700})
    assert page.locator("#misses .chip").all_inner_texts() == ["BLOCKING", "HIGH", "MEDIUM"]
    assert "a customer can inject SQL" in page.inner_text("#misses") and HOSTILE.strip() in page.inner_text("#misses")
    assert not page.locator("#reviews :is(img, script, details)").count()
    links = [link.get_attribute("href").split("/")[1:3] for link in page.locator("#misses a, #false-alarms a").all()]
    assert " ".join(map("".join, links)) == "search3 search2 search3 cancel2 cancel1 paging3 prices2 prices2"
    assert_fits(page)


def assert_fits(page):
    assert page.evaluate("document.documentElement.scrollWidth") <= 390 and page.evaluate(CONTRAST) >= 4.5
    assert page.evaluate(DEAD_LINKS) == page.evaluate(BROKEN_WORDS) == []
    assert not re.search("treatment|control", page.inner_text("#reviews"))


def lost_cancel(case, arm, repeat):
    return "No." if (case, arm) == ("cancel", "treatment") and repeat else "CAUGHT"


def test_a_replay_names_each_ref_with_its_commit_and_links_its_cells(shop, opened):
    commits = {ref: shop.git("rev-parse", ref).out.strip() for ref in ("before", "main")}
    before, main = (f"at {ref} ({commit[:7]})" for ref, commit in commits.items())
    baseline = shop.write("evals/baseline.tsv", "cancel\tcaught\n")
    run = replay(shop, lost_cancel, ("before", "main"), baseline=baseline)
    results = run.results
    assert results.technical.replay.commits == commits and list(results.technical.replay.refs) == ["before", "main"]
    assert f"1 missed {main}, 1 regression" in results.verdict.headline
    tiles = {tile.label: tile.value for tile in results.scoreboard}
    assert (tiles[f"Caught {main}"], tiles[f"Caught {before}"]) == ("2 of 3", "3 of 3")
    assert main in results.findings[0].question and place(results.findings[0].shown_by) == ("cancel", 2)
    said = [results.tested, results.verdict.summary, *(each.question + each.answer for each in results.findings)]
    assert not re.search("treatment|control", json.dumps(said))
    assert results.actions[-1].detail.endswith("--baseline evals/baseline.tsv --update-baseline --no-settle --reuse")

    page = opened(run.report.read_text("utf-8"), viewport={"width": 390, "height": 700})
    worst = page.locator("#reviews li").first
    assert worst.locator("dt").all_inner_texts() == [before, f"{main}, under test"]
    assert "anyone can cancel any order" in worst.inner_text() and "lost since the baseline" in worst.inner_text()
    cells = [link.get_attribute("href") for link in worst.locator("dd:not(.links) a").all()]
    assert cells == ["#trial/cancel/1/before", "#trial/cancel/2/treatment"]
    assert_fits(page)


def test_a_replay_of_the_working_tree_says_so(shop):
    results = replay(shop, fixtures=str(Path("evals/fixtures/search.yml"))).results
    assert results.verdict.headline == "shop: PASS, 1 caught, 0 partial, 0 missed in the working tree"
    assert (list(results.technical.replay.refs), results.technical.replay.commits) == (["working tree"], {})
