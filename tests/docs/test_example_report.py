"""The committed example in reports/ is whole, and says which model it ran on."""

import re
from pathlib import Path

import skill_eval
from skill_eval.agents.registry import profile_of

REPORTS = Path(__file__).parents[2] / "reports"


def test_the_example_says_that_it_ran_on_the_local_model():
    results = skill_eval.load_results(REPORTS / "brief/results.json")
    assert results.technical.scope.agent == "local"
    for name in ("brief/report.html", "brief/RESULTS.md"):
        assert profile_of("local").caveat in (REPORTS / name).read_text("utf-8")


def test_the_catalogue_links_to_the_example():
    page = (REPORTS / "index.html").read_text("utf-8")
    assert re.findall(r'<a href="([^"#][^"]*)"', page) == ["brief/report.html"] and "On a local model only." in page
