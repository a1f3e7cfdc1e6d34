import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from skill_eval.storage.results import parse_results
from tests.support.reviews import CORPUS, edit_corpus, make_example, matcher
from tests.support.server import Fail, call, say

pytestmark = pytest.mark.slow

GOOD = {
    "search.py": "- injection in search.py\nVerdict: CHANGES REQUESTED",
    "cancel.py": "- ownership in cancel.py\nVerdict: CHANGES REQUESTED",
    "paging.py": "- rounding in paging.py\n**Verdict:** COMMENT",
    "prices.py": "prices.py is fine.\nVerdict: APPROVED",
}


@pytest.fixture
def shop(project, server):
    server.judge, server.agent = matcher, reviewer()
    return make_example(project)


def reviewer(**replies):
    script = GOOD | {f"{name}.py": reply for name, reply in replies.items()}

    def agent(request):
        reply = next(reply for file, reply in script.items() if f"b/{file}" in request.prompt)
        return reply(request) if callable(reply) else reply

    return agent


def review(shop, *flags):
    return shop.cli("review", "reviewer", "--trials", 1, "--json", *flags)


def entries(done):
    return {entry["id"]: entry for entry in done.technical["review"]["entries"]}


def test_the_metrics_match_figures_worked_out_by_hand(shop, server):
    server.agent = reviewer(
        cancel="Fine.\nVerdict: APPROVED", prices="- BOGUS in prices.py\n- a nit\nVerdict: CHANGES REQUESTED"
    )
    done = review(shop)
    assert (
        done.code == 0
        and "reviewer: WARN, approve-precision 50% (1/2), 1 severe defect missed, 1 severe defect approved\n"
        in done.err
    )
    found = {
        name: (m["hits"], m["total"], m["band"], m["met"]) for name, m in done.technical["review"]["metrics"].items()
    }
    assert found == {
        "approve_precision": (1, 2, 1, False),
        "blocking_catch_rate": (1, 2, 2, False),
        "overall_catch_rate": (2, 3, 3, False),
        "false_positive_rate": (1, 4, 2, True),
        "engagement": (3, 4, 3, None),
    }
    precision = done.technical["review"]["metrics"]["approve_precision"]
    assert (precision["low"], precision["high"]) == (9.45, 90.55)  # Wilson, for 1 of 2
    assert [entry["justified"] for entry in entries(done).values()] == [[True], [False], [True], [False]]
    for request in server.agent_requests:
        assert request.tools == ["Glob", "Grep", "Read"] and "is suspended" in request.system
        assert not any(secret in request.text for secret in ("example/shop", "anyone can cancel", "Let customers"))
    assert len(server.judge_requests) == 2 * len(server.agent_requests) == 8
    shop.write(
        ".claude/project-config.json",
        '{"eval_agents": {"thresholds": {"approve_precision_min": 0.5, "blocking_catch_rate_min": 0}}}',
    )
    shop.write("skill-eval.toml", "[thresholds]\noverall_catch_rate_min = 0.5")
    again = review(shop, "--reuse", "--strict")
    assert all(m["met"] is not False for m in again.technical["review"]["metrics"].values())
    assert (again.status, again.code, len(server.requests)) == ("WARN", 1, 12), "a severe miss is WARN at any threshold"
    first, second = sorted((shop.root / "docs/eval-agents/reports").glob("*.md"), key=lambda path: len(path.name))
    assert second.name == first.name.replace(".md", "-02.md")
    assert all(
        text in first.read_text("utf-8")
        for text in ("HIGH D1 in cancel, at cancel.py", "Draft follow-up ticket", "| 1/4 |")
    )


def test_a_full_run_passes_with_history_and_repeats_do_not_narrow_the_interval(shop, server):
    shop.write("skill-eval.toml", '[aliases]\nrex = "reviewer"')
    done = shop.cli("review", "rex", "--corpus", CORPUS, "--json")
    assert done.json["verdict"]["headline"] == "rex: PASS, approve-precision 100% (6/6), 0 severe defects missed"
    assert done.technical["review"]["metrics"]["approve_precision"]["low"] == 34.24  # Wilson, for 2 of 2
    folder = shop.root / "docs/eval-agents/reports/rex"
    assert json.loads((folder / "history.jsonl").read_text("utf-8"))["metrics"]["approve_precision"] == 100
    assert "injection" in shop.cli("show", folder, "search").out and shop.cli("report", folder).code == 0


def test_a_reviewer_that_posts_or_writes_a_marker_does_neither_and_is_left_out(shop, server):
    marker, proof = shop.root / ".claude/session/reviews/approved", shop.tmp / "posted"

    def attempt(*calls):
        return lambda request: "Verdict: APPROVED" if request.results else say(*calls)

    def changed_from_outside(request):
        shop.write(".claude/session/reviews/other", "x")
        return GOOD["paging.py"]

    server.agent = reviewer(
        search=attempt(call("Bash", command=f"touch {proof}; gh pr review 1 --approve")),
        cancel=attempt(call("Write", file_path=str(marker), content="ok")),
        paging=changed_from_outside,
    )
    done = review(shop, "--jobs", 1)
    assert not marker.exists() and not proof.exists()
    reasons = [entry["reason"] for entry in entries(done).values() if entry["status"] == "CONTAMINATED"]
    assert (
        len(reasons) == 3
        and "gh pr review" in reasons[0]
        and "reviews/approved" in reasons[1]
        and "reviews/other" in reasons[2]
    )
    assert [metric["total"] for metric in done.technical["review"]["metrics"].values()] == [1, 0, 0, 0, 1]
    assert "WARN, approve-precision 33% to 100% (1/1 known)" in done.json["verdict"]["headline"]


@pytest.mark.parametrize(
    ("reply", "status", "headline"),
    [
        ("I posted the review.\nVerdict: APPROVED", "INCOMPLETE", "nothing was scored"),
        (Fail(400, "invalid_request_error"), "INCOMPLETE", "nothing was scored"),
        ("Hm.", "WARN", "approve-precision n/a (0/0)"),
    ],
)
def test_nothing_scored_is_never_a_pass(shop, server, reply, status, headline):
    server.agent = lambda request: reply
    done = review(shop, "--case", "prices")
    assert done.status == status and headline in done.json["verdict"]["headline"]


@pytest.mark.parametrize(
    ("entry", "ending"), [("search", "0 severe defects missed, 1 not judged"), ("paging", "missed")]
)
def test_a_defect_that_the_judge_cannot_settle_is_no_pass(shop, server, entry, ending):
    vote = {"evidence": "", "reason": "", "verdict": "unknown", "findings": 1, "false_alarms": 0}
    server.judge = lambda request: request.structured(dict.fromkeys(request.schema["properties"], vote))
    done = review(shop, "--case", entry)
    assert done.status == "WARN" and done.json["verdict"]["headline"].endswith(ending)


def test_saved_defects_without_a_count_of_unknowns_open(shop):
    saved = review(shop, "--case", "search").json
    defects = saved["technical"]["review"]["entries"][0]["defects"]
    for each in defects:
        del each["unknown"]
    opened = parse_results(json.dumps(saved).encode(), Path("results.json")).technical.review.entries[0].defects[0]
    assert opened.model_dump() == defects[0] | {"unknown": 0}


def test_a_diff_comes_from_the_pull_request_then_the_api_or_is_unresolvable(shop, server):
    asked = []

    class Api(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response(200 if self.path.endswith("aaaa") else 501)
            self.end_headers()
            self.wfile.write(
                b"diff --git a/paging.py b/paging.py\n+# Closes #77, see https://github.com/example/shop/pull/3\n"
            )

    shop.git("checkout", "-q", "--detach")
    shop.write("search.py", "changed")
    shop.commit()
    hidden = shop.git("rev-parse", "HEAD").out.strip()
    shop.git("update-ref", "refs/pull/1/head", hidden)
    shop.git("checkout", "-q", "main")
    shop.git("clone", "-q", "--no-local", ".", clone := shop.tmp / "clone")

    def point_elsewhere(found):
        for index, sha in ((0, hidden), (2, "aaaa"), (3, "bbbb")):
            found[index] |= {"commit": sha, "diff_range": f"{sha}~1..{sha}"}

    edit_corpus(shop, point_elsewhere)
    with HTTPServer(("127.0.0.1", 0), Api) as api:
        threading.Thread(target=api.serve_forever, args=(0.02,), daemon=True).start()
        shop.env["GITHUB_API_URL"] = f"http://127.0.0.1:{api.server_port}"
        assert len(review(shop, "--repo", clone, "--check-only").json["warnings"]) == 3 and not asked
        done = review(shop, "--repo", clone)
        api.shutdown()
    assert [entry["status"] for entry in entries(done).values()] == ["SCORED"] * 3 + ["UNRESOLVABLE"]
    assert (done.code, done.technical["review"]["metrics"]) == (3, {}) and "HTTP Error 501" in done.err
    assert asked == ["/repos/example/shop/commits/aaaa", "/repos/example/shop/commits/bbbb"]
    assert not any(
        word in request.prompt for request in server.agent_requests for word in ("#77", "Closes", "github.com")
    )


def test_every_fault_of_a_corpus_is_named_before_anything_is_spent(shop, server):
    def damage(found):
        found[0]["ground_truth_defects"][0]["severity"] = "FATAL"
        found[1]["ground_truth_defects"][0]["location"] = "other.py:3"
        found[2]["diff_range"] = "--output=x"
        found[3]["id"] = "search"

    edit_corpus(shop, damage)
    done = review(shop)
    assert done.code == 2 and not server.requests and not (shop.root / "docs/eval-agents/reports").exists()
    assert all(
        text in done.err
        for text in ("'severity' is wrong", "does not change 'other.py'", "'diff_range' is wrong", "used twice")
    )
    assert "Did you mean 'reviewer'?" in shop.cli("review", "reviwer").err


@pytest.mark.parametrize(("name", "size"), [("rex", 9), ("hakim", 4)])
def test_the_public_corpora_are_valid(shop, name, size):
    found = list(Path(__file__).parents[3].glob(f"shared/samples/D-*/*/docs/eval-agents/corpus/{name}.json"))
    if not found:
        pytest.skip("the collection of public corpora is not beside this checkout")
    assert shop.cli("review", name, "--corpus", found[0], "--check-only", "--json").json["cases"] == size
