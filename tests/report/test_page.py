"""The page in a real browser, and hostile text in every output."""

from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from skill_eval.report.catalogue import CatalogueEntry, render_catalogue
from skill_eval.report.junit import render_junit
from skill_eval.report.markdown import render_markdown
from skill_eval.report.page import render_page
from tests.support.pages import BROKEN_WORDS, DEAD_LINKS, unfold
from tests.support.project import SECRET
from tests.support.reports import STATES, sample

HOSTILE = (
    """ </script></style></title></pre>"'><img src=x onerror=alert(1)><script>alert(1)</script>"""
    """ <a href="javascript:alert(1)">x</a> [x](javascript:alert(1)) ![x](http://127.0.0.1/x) {{ 7*7 }} {% raw %} ]]> &amp;"""
)
CONTRAST = """() => {
  const rgb = text => text.match(/[\\d.]+/g).map(Number)
  const light = c => [.2126, .7152, .0722].reduce((sum, w, i) => sum + w * ((c[i] / 255 + .055) / 1.055) ** 2.4, .05)
  const behind = e => { const c = rgb(getComputedStyle(e).backgroundColor); return c[3] === 0 ? behind(e.parentElement) : c }
  const texts = [...document.body.querySelectorAll('*')].filter(e => [...e.childNodes].some(n => n.data?.trim()))
  return Math.min(...texts.map(e => { const r = light(rgb(getComputedStyle(e).color)) / light(behind(e)); return Math.max(r, 1 / r) }))
}"""


@pytest.mark.parametrize(("state", "scheme"), list(zip(STATES, ["light", "dark"] * 3, strict=True)))
def test_every_state_fits_a_phone_and_is_legible(opened, state, scheme):
    results, evidence, history = sample(state)
    page = opened(render_page(results, evidence, history), viewport={"width": 360, "height": 700}, color_scheme=scheme)
    assert page.inner_text("h1") == results.verdict.headline and results.verdict.status in page.inner_text(".badge")
    assert page.locator(".actions li").first.bounding_box()["y"] < 700, "what to do starts on the first screen"
    unfold(page)
    assert page.evaluate(BROKEN_WORDS) == [] and page.evaluate(DEAD_LINKS) == []
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert page.evaluate(CONTRAST) >= 4.5
    assert all(page.locator(".icon").all_text_contents()), "a status is never a colour alone"
    assert SECRET[10:22] not in page.content()


def test_a_long_name_wraps_at_its_underscores_on_a_phone(opened):
    page = opened(
        render_page(*sample("leak", extra="_mentions_everything_important")), viewport={"width": 360, "height": 700}
    )
    assert [page.evaluate(BROKEN_WORDS, part) for part in ("#verdict", "#rows", "#effect")] == [[], [], []]


def test_a_leak_leads_and_is_marked_and_the_filter_works_by_keyboard_without_scripts(opened):
    page = opened(render_page(*sample("leak")), java_script_enabled=False)
    assert "leaked" in page.inner_text("h1") and "hook" in page.inner_text(".actions li")
    assert page.locator(".case[open] .ours mark:visible").all_text_contents() == ["PR 812", "[secret masked]"]
    assert page.locator(".case[open] .repeat:visible").count() == 3
    page.focus("#failures")
    page.keyboard.press("Space")
    assert page.locator(".case[open] .repeat:visible > summary b").all_text_contents() == ["Trial 2"]
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    assert page.locator(".case[open]").count() == 0


def test_the_plots_draw_the_figures_worst_first_and_break_where_the_judge_changed(opened):
    results, evidence, history = sample("three-arm")
    page = opened(render_page(results, evidence, history))
    against_main = page.locator("#effect .plot").first
    delta = next(d for d in results.technical.overall_deltas if d.against == "main")
    assert against_main.locator(".lead circle").get_attribute("cx") == f"{50 + delta.delta / 2}%"
    figures = [float(text) for text in against_main.locator(".figure b").all_text_contents()]
    assert figures[1:5] == sorted(figures[1:5]) and figures[5:] == sorted(figures[5:])
    assert page.locator("#effect .plot").count() == 3
    assert page.locator("polyline.treatment").count() == page.locator("polyline.control").count() == 2
    assert page.locator(".trend .cross").count() == 1 and "new judge" in page.text_content(".trend")
    assert {"real gain", "within noise"} <= set(page.locator("#trend em").all_text_contents())


def test_a_pass_that_shows_no_gain_is_not_green(opened):
    def colours(state):
        page = opened(render_page(*sample(state)))
        assert "PASS" in page.inner_text(".badge")
        return {
            page.locator(name).evaluate("e => getComputedStyle(e).backgroundColor") for name in (".badge", ".verdict")
        }

    assert colours("pass").isdisjoint(colours("inconclusive"))


def test_an_incomplete_run_draws_no_effect(opened):
    page = opened(render_page(*sample("incomplete")))
    assert page.locator(".bar circle").count() == 0 and "no sound comparison" in page.inner_text("#effect")


def test_print_is_light_and_unfolds_the_detail(opened):
    page = opened(render_page(*sample()), color_scheme="dark")
    assert not page.is_visible(".facts")
    page.emulate_media(media="print")
    assert page.evaluate("document.querySelector('.facts').checkVisibility()") and not page.is_visible("nav")
    assert page.evaluate("getComputedStyle(document.querySelector('.card')).backgroundColor") == "rgb(255, 255, 255)"


@pytest.mark.parametrize("state", ["leak", "incomplete", "three-arm"])
def test_hostile_text_stays_text_in_the_pages(opened, state):
    def build(extra):
        results, evidence, history = sample(state, extra=extra)
        entries = [CatalogueEntry(extra, extra, results, history, "report.html"), CatalogueEntry(extra, extra)]
        return render_page(results, evidence, history, [extra]), render_catalogue(entries)

    shape = "[...new Set([...document.querySelectorAll('*')].map(e => e.tagName + e.getAttributeNames()))].sort()"
    for tame, hostile in zip(build(" tame_and_rather_long"), build(HOSTILE), strict=True):
        page = opened(hostile, bypass_csp=True)
        assert set(page.evaluate(shape)) <= set(opened(tame).evaluate(shape))
        assert HOSTILE in page.text_content("main") and page.locator("img, [href^=javascript]").count() == 0
        assert page.evaluate(DEAD_LINKS) == [] and "alert" not in "".join(page.locator("script").all_text_contents())


def test_hostile_text_stays_text_in_markdown_and_junit():
    results, *_ = sample("leak", extra=HOSTILE + "\n# heading | cell\x1b")
    tokens = MarkdownIt("commonmark").enable("table").parse(render_markdown(results))
    assert {child.type for token in tokens for child in token.children or ()} <= {
        "text",
        "strong_open",
        "strong_close",
        "code_inline",
    }
    assert [token.type for token in tokens].count("heading_open") == 3
    root = ElementTree.fromstring(render_junit([results], strict=False))
    assert {element.tag for element in root.iter()} - {"skipped"} == {
        "testsuites",
        "testsuite",
        "testcase",
        "failure",
        "system-out",
    }
    assert HOSTILE in root.find(".//failure").text
