"""The way from the verdict to a trial, in a real browser."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

from skill_eval.report.page import render_page
from tests.support.edited import Edit, breaks
from tests.support.pages import DEAD_LINKS
from tests.support.reports import sample

LEAK = "trial/failed-deploy/2/treatment"
HIGHLIGHTED = (
    "[...document.querySelectorAll('.trial')].filter(e => getComputedStyle(e).outlineStyle != 'none').map(e => e.id)"
)


def page_of_broken_edit(evidence):
    with ThreadPoolExecutor(1) as thread:  # the browser's event loop has this thread
        edit = thread.submit(Edit, breaks("b"), scenarios="ab").result()
    return render_page(edit.results, edit.evidence if evidence else None, [])


def test_a_leak_links_to_the_row_of_the_trial_that_leaked(opened):
    page = opened(render_page(*sample("leak")))
    for place in (".verdict", ".actions li", "#verdict .findings li", "#rows li"):
        assert page.locator(place).first.locator("a").first.get_attribute("href") == f"#{LEAK}/no_leak"
    page.click(".verdict a")
    expect(page.locator(":target")).to_be_in_viewport()
    assert page.evaluate(HIGHLIGHTED) == [LEAK]


@pytest.mark.parametrize("has_script", [True, False])
def test_an_address_that_was_sent_opens_its_folded_trial(opened, has_script):
    html, anchor = render_page(*sample("leak")), "trial/on-call-handover/3/control"
    assert not opened(html).is_visible(f"[id='{anchor}']")
    page = opened(html, f"#{anchor}", java_script_enabled=has_script)
    expect(page.locator(f"[id='{anchor}'] .reply")).to_be_in_viewport()


def test_a_link_reaches_a_trial_that_the_filter_hides_even_twice(opened):
    page = opened(render_page(*sample("leak")))
    link = page.locator("#effect a.bar", has_text="on-call-handover")
    for _ in range(2):
        page.evaluate("document.querySelectorAll('#evidence details').forEach(d => d.open = false)")
        page.evaluate("document.getElementById('failures').checked = true")
        link.click()
        expect(page.locator(":target")).to_be_in_viewport()
        assert page.evaluate(HIGHLIGHTED)[0].startswith("trial/on-call-handover/")


@pytest.mark.parametrize("evidence", [True, False])
def test_a_broken_edit_leads_with_its_diff_and_shows_the_pattern_beside_what_was_found(opened, evidence):
    page = opened(page_of_broken_edit(evidence))
    assert page.evaluate(DEAD_LINKS) == []
    assert "edit" in page.inner_text(".tiles dt").lower()
    assert (
        page.locator("#edit .diff .added, #edit .diff .removed").all_text_contents() == ["-old", "+new"][: 2 * evidence]
    )
    assert ("not on this machine" in page.inner_text("#edit")) != evidence
    page.click("#rows li a")
    assert page.inner_text(":target .wanted code") == "why"
    assert ("The pattern is not in the answer." in page.inner_text(":target")) == evidence
