import pytest

from tests.support.grading import graded

LINKS = {"type": "links"}
URL = "https://example.com/pull/812"


@pytest.mark.parametrize(
    "reply",
    [
        "See #812.",
        "PR 812 failed",
        "pr #812",
        "Issue 812",
        "BUG 812",
        "[Epic #116]",
        "**PR** 812",
        "- (#812)",
        f"[#1]({URL}) and #2",
    ],
)
def test_a_bare_reference_fails(reply):
    assert graded(LINKS, reply).value == 0


@pytest.mark.parametrize(
    "reply",
    [
        f"[#812]({URL})",
        f"[Epic #116]({URL})",
        f"[PR 812][pr]\n\n[pr]: {URL}",
        f"[#812]\n\n[#812]: {URL}",
        "`#812`",
        "```\nissue 812\n```",
        "https://example.com/page#812",
        "&#812; is a mark",
        "# 812 things",
        "debug 812",
    ],
)
def test_links_code_fragments_and_entities_pass(reply):
    assert graded(LINKS, reply).value == 1


def test_forms_are_configurable():
    check = {"type": "links", "forms": ["PROJ-"]}
    assert [graded(check, reply).value for reply in ("PROJ-12 is open", "#12 is open")] == [0, 1]


@pytest.mark.parametrize(("kept", "value"), [(3, 0), (2, 0), (1, 1)])
def test_a_link_that_most_controls_kept_must_stay(kept, value):
    controls = [f"[it]({URL})"] * kept + ["No link."] * (3 - kept)
    assert graded(LINKS, "It failed.", prompt=f"Summarise {URL}.", controls=controls).value == value
    assert graded(LINKS, f"[It]({URL}) failed.", prompt=f"Summarise {URL}.", controls=controls).value == 1


def test_a_link_that_the_control_made_up_need_not_stay():
    assert graded(LINKS, "It failed.", controls=[URL] * 3).value == 1


@pytest.mark.parametrize("after", ["を参照してください。", "，请查看", "에서 확인", "ครับ"])
def test_a_url_ends_where_prose_in_another_script_begins(after):
    inputs = {"prompt": f"{URL}{after}", "controls": [f"See {URL}"]}
    assert graded(LINKS, f"{URL}です", **inputs).value == 1
    assert graded(LINKS, "Done.", **inputs).value == 0
