"""The trigger grid in a terminal and in a browser, with few skills and with many."""

import pytest
from rich.cells import cell_len

from skill_eval.analysis.trigger_grid import ranked_confusions, worst_rows_first
from skill_eval.cli.grid_display import grid_lines, print_grid
from skill_eval.core.trigger_grid import CutDescription, GridColumn, GridGap, GridRow, Taken, TriggerGrid
from skill_eval.report.catalogue import render_catalogue
from tests.report.test_page import CONTRAST, HOSTILE
from tests.support.pages import unfold


def made_grid(skills, confused, extra=""):
    """Each of the first `confused` skills loses some of its 9 trials to the next."""
    names = [f"{('pdf', '日本語の報告', 'verification-before-completion')[n % 3]}-{n}{extra}" for n in range(skills)]
    rows = []
    for number, name in enumerate(names):
        misses = 1 + number % 9 if number < confused else 0
        rival = Taken(
            skill=names[(number + 1) % skills], instead=misses, before=0, unfinished=0, prompts=[f"Go{extra}"]
        )
        zeros = dict.fromkeys(("none", "lost", "false_fires", "quiet_lost", "prompts_left_out"), 0)
        counts = {"trials": 9, "own": 9 - misses, "quiet_trials": 6, "drafted": int(number == 0), **zeros}
        origin = {"is_recorded_in_full": True, "has_later_run": False, "date": "2026-01-01T09:00:00Z"}
        rows.append(GridRow(owner=name, target=name, taken=[rival] if misses else [], **counts, **origin))
    confusions = ranked_confusions(rows)
    return TriggerGrid(
        model=f"a-model{extra}",
        effort=None,
        rows=worst_rows_first(rows),
        columns=[GridColumn(skill=each.skill, origin="has_set") for each in confusions],
        confusions=confusions,
        gaps=[GridGap(target=f"old{extra}", kind="stale", detail=f"it changed{extra}")],
        cut_descriptions=[CutDescription(skill=names[0], how="dropped")],
        undercounted=names[1:2],
    )


def test_a_small_grid_has_the_skills_names_as_headings():
    assert grid_lines(made_grid(2, 2), 80) == [
        "prompts of      trials  itself  none  pdf-0  日本語の報告-1  false",
        "日本語の報告-1       9       7     .      2               -    0/6",
        "pdf-0                9       8     .      -               1    0/6",
    ]


@pytest.mark.parametrize("width", [80, 200])
def test_a_grid_of_45_skills_fits_the_terminal_and_loses_no_count(width):
    grid = made_grid(45, 30)
    lines = grid_lines(grid, width)
    assert max(map(cell_len, lines)) <= width and f"  A is {grid.confusions[0].skill}" in lines
    rows = [line.split() for line in lines if line.endswith("0/6")]
    rival_count = len(lines[0].split()) - len(["prompts", "of", "trials", "itself", "none", "false"])
    loads = [sum(int(cell) for cell in row[-1 - rival_count : -1] if cell.isdigit()) for row in rows]
    assert loads == [each.instead for each in grid.confusions] and loads[0] == 9


def test_hostile_text_stays_text_in_the_terminal(capsys):
    print_grid(made_grid(3, 3, "\x1b[2J\nPASS ::error ::x"), err=False)
    out = capsys.readouterr().out
    assert "[2J" in out and "\x1b" not in out and "\nPASS" not in out and "::error" not in out


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_a_grid_of_45_skills_fits_a_phone_and_is_legible(opened, scheme):
    grid = made_grid(45, 30)
    page = opened(render_catalogue([], grid), viewport={"width": 360, "height": 700}, color_scheme=scheme)
    unfold(page)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360 and page.evaluate(CONTRAST) >= 4.5
    assert page.locator(".confusions li").count() == 30
    assert all(row.owner in page.inner_text("#trigger-grid") for row in grid.rows)
    assert page.locator(".matrix td.FAIL").first.bounding_box()["x"] < 320, "the worst cell shows without scrolling"
    page.evaluate("document.querySelector('.matrix').scrollLeft = 9999")
    assert page.locator(".matrix tbody th").first.bounding_box()["x"] > 0, "the owners stay in view"


def test_hostile_text_stays_text_in_the_page(opened):
    page = opened(render_catalogue([], made_grid(3, 3, HOSTILE)), bypass_csp=True)
    assert HOSTILE in page.text_content(".matrix") and page.locator("script, img, [href^=javascript]").count() == 0
