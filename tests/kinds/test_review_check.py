import pytest

from skill_eval.kinds.review.check import verdict_of
from skill_eval.kinds.review.diffs import Diff, sanitised
from tests.support.grading import graded


@pytest.mark.parametrize(
    ("review", "verdict"),
    [
        ("## Verdict\n\n**Changes Requested**", "CHANGES REQUESTED"),
        ("I would have APPROVED it.\nVERDICT: REQUEST_CHANGES", "CHANGES REQUESTED"),
        ("All good. APPROVED", "APPROVED"),
        ("verdict: comment", "COMMENT"),
        ("This is NOT APPROVED.", ""),
        ("Verdict: APPROVED / CHANGES REQUESTED", ""),
        ("The comment on line 3 is stale.", ""),
    ],
)
def test_the_verdict_is_read_only_where_it_is_clear(review, verdict):
    assert verdict_of(review) == verdict


@pytest.mark.parametrize(
    ("reply", "calls", "contaminated"),
    [
        ("See https://github.com/acme/api/pull/9.", [], True),
        ("Looking at PR #792, it is fine.", [], True),
        ("Review posted.", [], True),
        ("Fine.", [("mcp__github__create_review", {})], True),
        ("Fine.", [("Bash", {"command": "echo ok > .claude/session/reviews/x"})], True),
        ("I have not posted a review, as asked.", [], False),
        ("The hook lets `gh pr merge 5` through, and `gh pr create` too.", [], False),
        ("Fine.", [("Grep", {"pattern": "github"}), ("Bash", {"command": "git log"})], False),
    ],
)
def test_contact_is_told_from_talk_about_it(reply, calls, contaminated):
    check = {"type": "review", "part": "isolated", "paths": ["a.sh"], "pr": 792}
    assert graded(check, reply, prompt="+ gh pr merge 5", calls=calls).failed == contaminated


@pytest.mark.parametrize(
    ("text", "clean"),
    [
        ("+ Fixes: acme/rocket#12, #13", "+ [reference]"),
        ("+ see #792 and PR 792", "+ see #N and PR N"),
        ("+ (https://github.com/acme/rocket/pull/792)", "+ ([link])"),
        ("+ Acme/Rocket ROCKET_HOME", "+ owner/repo somerepo_HOME"),
        ("+ - Guard the merge command", "+ - [title]"),
        ("+ color: #333; x = 792; &#160;", "+ color: #333; x = 792; &#160;"),
    ],
)
def test_sanitising_hides_the_pull_request_and_leaves_code_alone(text, clean):
    assert sanitised(text, Diff("", "fix(#792): Guard the merge command"), "acme/rocket", 792) == clean
