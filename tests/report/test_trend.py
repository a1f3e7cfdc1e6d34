"""The trend: one for each model, with a mark where Claude Code's version changed."""

import re

import pytest

from skill_eval.core.history import HistoryLine
from skill_eval.report.catalogue import CatalogueEntry, render_catalogue
from skill_eval.report.page import render_page
from skill_eval.report.plots import histories, trend
from tests.support.reports import sample


def line(model="sonnet", day=1, **more):
    common = {"trials": 3, "overall_pct": 80, "gates": {}, "rows": {}, "arms": {"treatment": 80}}
    return HistoryLine(date=f"2026-01-{day:02}T00:00:00Z", comparable={"model": model}, **common, **more)


@pytest.mark.parametrize(
    ("versions", "marks"),
    [
        (["1", "1", "2", "2"], [(50, "1", "2")]),
        ([None, None, "2", "2"], []),
        (["1", None, "1", None], []),
        (["1", None, None, "2"], [(75, "1", "2")]),
    ],
)
def test_a_new_version_is_marked_and_does_not_break_the_line(versions, marks):
    found = trend([line(cli_version=version) for version in versions])
    assert (found.versions, found.breaks, len(found.series["treatment"])) == (marks, [], 1)


def test_the_line_breaks_where_another_model_answered_but_not_at_another_name():
    assert trend([line("sonnet"), line("claude-sonnet-5-6", answered_by=["claude-sonnet-5-6"])]).breaks == []
    assert trend([line(answered_by=["a"]), line(answered_by=["b"])]).breaks == [(50, "model")]


def test_the_pages_own_model_comes_first_and_then_the_latest():
    history = [line(model, day) for day, model in enumerate(["a", "sonnet", "b", None, "a"], start=1)]
    found = [(model, len(lines)) for model, lines in histories(history, "claude-sonnet-5-6")]
    assert found == [("claude-sonnet-5-6", 1), ("a", 2), ("", 1), ("b", 1)]


def test_the_page_draws_each_model_apart_and_the_catalogue_only_the_entrys():
    results, evidence, _ = sample()
    history = [line(cli_version="1"), line("haiku", 2, cli_version="1"), line(day=3, cli_version="<2>")]
    page = render_page(results, evidence, history)
    titles = re.findall(r"<h3>Score over (.*?) <small.*?>on (.*?)<", page)
    assert titles == [("2 runs", "claude-sonnet-5-6"), ("1 run", "claude-haiku-5-5")]
    assert re.findall(r"<title>(Claude Code .*?)</title>", page) == ["Claude Code 1 to &lt;2&gt;"]
    assert "Score over 2 runs" in render_catalogue([CatalogueEntry("brief", "", results, history)])
