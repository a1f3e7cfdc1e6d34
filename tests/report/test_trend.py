"""The trend: each model's scores, each row's history, and the edit that lost a row."""

import re

import pytest

from skill_eval.core.history import HistoryLine
from skill_eval.report.catalogue import CatalogueEntry, render_catalogue
from skill_eval.report.page import render_page
from skill_eval.report.page_context import Edit, PageContext
from skill_eval.report.plots import histories, model_trend, spread_dots, trend
from skill_eval.report.row_grid import trial_showing
from tests.support.histories import ALL, NONE, history_of, in_order, line_with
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


@pytest.fixture(scope="module")
def made():
    return sample(scenarios=2)


def section(made, history, edit=None):
    """The trend of a page with this history, and the pairs of versions that it asked for."""
    asked = []

    def edit_between(before, after):
        asked.append((before.skill_digest, after.skill_digest))
        return edit or Edit()

    page = render_page(made[0], None, history, context=PageContext(edit_between=edit_between))
    return re.search(r'<section id="trend">.*?</section>', page, re.S)[0], asked


def words_of(html):
    return " ".join(re.sub(r"<[^>]*>", "", html).split())


def test_a_lost_row_names_its_run_and_edit_and_links_to_the_diff(made):
    history = history_of(ALL, ALL, NONE, [1.0, 0, 0])
    history[2] = history[2].replace(label="tidy", commit="b" * 40, uncommitted=True, cli_version="2")
    history[1] = history[1].replace(cli_version="1")
    html, _ = section(made, history, Edit({"SKILL.md": "-Cite <it>."}, "c" * 40, "Drop a rule"))
    assert (
        "In run 3 (2026-01-01, tidy), links fell from 100% to 0% (now 33%). It came with an edit of SKILL.md, "
        "last changed in commit ccccccc Drop a rule. Claude Code went from 1 to 2."
    ) in words_of(html)
    anchor = re.search(r'<a href="#([^"]*)">an edit', html)[1]
    entry = html.split(f'id="{anchor}"')[1].split("</details>")[0]
    assert "bbbbbbb, with uncommitted edits" in words_of(entry) and "links 100% → 0% real drop" in words_of(entry)
    assert "<details open>" in entry and "-Cite &lt;it&gt;." in words_of(entry)


@pytest.mark.parametrize(
    ("digests", "words"),
    [
        (("a", "a"), "The skill was not edited, so this is chance"),
        (("", "a"), "does not say whether the skill was edited"),
        (("a", "b"), "The diff is not known here"),
    ],
)
def test_no_edit_is_blamed_or_shown_unless_it_is_known(made, digests, words):
    lines = [each.replace(skill_digest=digest) for each, digest in zip(history_of(ALL, NONE), digests, strict=True)]
    html, asked = section(made, lines)
    assert words in words_of(html) and 'class="diff"' not in html
    assert bool(asked) == ("It came with" in html) == (digests == ("a", "b"))


def test_an_edit_is_not_blamed_for_a_row_that_the_run_before_did_not_score(made):
    words = words_of(section(made, history_of(ALL, None, NONE))[0])
    assert "The last run to compare it with is run 1. The skill was edited in between." in words
    assert "It came with" not in words


def test_a_gate_that_broke_with_a_new_set_says_so(made):
    other = line_with(gates={"no_leak": "FAIL"}, comparable={"model": "sonnet", "set": "second"})
    words = words_of(section(made, in_order(line_with(gates={"no_leak": "PASS"}), other))[0])
    assert "no_leak began to fail. It came with an edit of the skill. The eval set changed." in words


def test_the_grid_puts_lost_rows_first_and_never_draws_a_missing_value_as_zero(made):
    rows = {
        "steady": (ALL, ALL, ALL),
        "gap": (NONE, None, NONE),
        "regained": (ALL, NONE, ALL),
        "lost": (ALL, ALL, NONE),
    }
    lines = in_order(*(line_with({name: values[run] for name, values in rows.items()}) for run in range(3)))
    grid = model_trend(lines, made[0].technical, PageContext(), is_own=True).grid
    assert [(row.name, [cell.glyph + cell.figure for cell in row.cells]) for row in grid.moved] == [
        ("lost", ["100", "100", "▼0"]),
        ("regained", ["100", "▼0", "▲100"]),
        ("gap", ["0", "–", "0"]),
    ]
    assert [row.name for row in grid.steady] == ["steady"]


@pytest.mark.parametrize("state", ["leak", "three-arm", "incomplete"])
def test_every_mark_links_to_something_on_the_page(browser, state):
    page = browser.new_page(java_script_enabled=False, viewport={"width": 390, "height": 800})
    page.set_content(render_page(*sample(state, scenarios=2)))
    marks = "#trend :is(circle, .trend .cross, .break, .version, .row-history > div > *)"
    links = page.eval_on_selector_all(marks, "all => all.map(e => e.closest('a')?.getAttribute('href'))")
    ids = page.eval_on_selector_all("[id]", "all => all.map(e => '#' + e.id)")
    assert len(links) > 50 and set(links) <= set(ids) and len(ids) == len(set(ids))
    present = "#trend :is(.spread a, a.bar, .row-history:not(.runs) a:last-child)"
    links = page.eval_on_selector_all(present, "all => all.map(e => e.getAttribute('href').split('/')[0])")
    assert set(links) == {"#run" if state == "incomplete" else "#trial"}, "an incomplete run is not in the history"
    page.close()


def test_the_present_runs_marks_lead_to_the_trial_that_shows_them():
    technical = sample("leak", scenarios=2)[0].technical
    assert trial_showing(technical, "no_leak") == "trial/failed-deploy/2/treatment/no_leak"
    assert trial_showing(technical, "precision").startswith("trial/near_miss/")
    assert trial_showing(technical, "a row of long ago") == ""
    for dot in spread_dots(technical, technical.focus):
        scores = {case.name: case.arms["treatment"][dot.repeat - 1].score for case in technical.cases}
        assert dot.anchor == f"trial/{min(scores, key=scores.get)}/{dot.repeat}/treatment"


def test_a_runs_address_outlives_a_merge_that_renumbers_it(made):
    lines = history_of(ALL, ALL, NONE)
    before, after = (re.findall(r'id="(run/.*?)"', section(made, each)[0]) for each in (lines[1:], lines))
    assert before == after[:2]


def test_a_long_history_keeps_the_page_small_and_the_losing_edit_on_it(made):
    html, asked = section(made, history_of(*[ALL] * 960, *[NONE] * 40), Edit({"SKILL.md": "+New."}))
    assert asked[0] == ("version-959", "version-960") and len(asked) == 11
    assert "In run 961" in words_of(html) and "Only the latest 60 of 1,000 runs are listed" in html
    assert len(html) < 120_000


def test_large_diffs_give_way_to_the_one_that_lost_a_row(made):
    html, _ = section(made, history_of(ALL, NONE, NONE, NONE), Edit({"SKILL.md": "+" + "x" * 200_000}))
    entries = html.split('class="past-run ')[1:]
    assert ["xxx" in entry for entry in entries] == [False, False, True, False]
    assert "no room for this diff" in entries[0]


def test_a_run_that_lost_a_row_does_not_look_like_good_news(made):
    html, _ = section(made, [each.replace(status="PASS") for each in history_of(ALL, NONE)])
    assert re.findall(r'class="chip (\w+)">(.*?)<', html) == [
        ("INFO", "PASS"),
        ("FAIL", "▼ a row fell"),
        ("PASS", "PASS"),
    ]


def test_a_failed_gate_is_never_called_within_noise():
    results, _, history = sample("leak", scenarios=2)
    bars = re.findall(r'<a class="bar .*?</a>', section([results], history)[0], re.S)
    assert [words_of(bar).endswith("gate failed") for bar in bars if "no_leak" in words_of(bar)] == [True]


def test_results_that_share_an_earlier_runs_line_are_still_this_report(made):
    results, _, history = made
    shared = history[-1].replace(run_id="without --against", date="2026-12-01T00:00:00Z")
    assert model_trend([*history[:-1], shared], results.technical, PageContext(), is_own=True).present is shared
    assert model_trend(history[:-1], results.technical, PageContext(), is_own=True).present is None
