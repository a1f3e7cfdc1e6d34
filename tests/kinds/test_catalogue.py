"""The catalogue of a project that has every kind of eval, in every state."""

import re
import shlex
from urllib.parse import unquote

import pytest

from skill_eval.core.results import Verdict
from skill_eval.report.catalogue import STATES, CatalogueEntry, in_order, render_catalogue, summary
from tests.report.test_page import CONTRAST
from tests.support.measured import measured
from tests.support.pages import BROKEN_WORDS, DEAD_LINKS
from tests.support.project import CONCISE, SKILL, helped
from tests.support.reviewed import REPORTS, replay, review
from tests.support.reviews import CORPUS, matcher


def helping(arm, *_):
    return {"concise": int(arm == "treatment")}


def entry(status, grade=helping, trials=3, **more):
    results = measured(grade, trials=trials)
    verdict = Verdict(status=status, headline="The headline.", summary="")
    return CatalogueEntry(status, results=results.replace(verdict=verdict), **more)


@pytest.mark.parametrize(
    ("arguments", "state"),
    [
        ({"status": "PASS"}, "passing"),
        ({"status": "PASS", "grade": lambda *_: {"concise": 1}}, "unproven"),
        ({"status": "PASS", "trials": 2, "grade": lambda arm, *_: helping(arm)}, "unproven"),
        ({"status": "PASS", "freshness": "unknown"}, "unproven"),
        ({"status": "PASS", "freshness": "stale"}, "stale"),
        ({"status": "WARN", "freshness": "stale"}, "stale"),
        ({"status": "WARN"}, "warning"),
        ({"status": "FAIL", "freshness": "stale"}, "failing"),
        ({"status": "INCOMPLETE"}, "incomplete"),
    ],
)
def test_only_a_fresh_and_full_pass_with_a_gain_is_green(arguments, state):
    found = entry(**arguments)
    assert found.state == state
    assert bool(re.search(r'class="[^"]*PASS', render_catalogue([found]))) == (state == "passing")


def test_the_order_and_the_counts_cover_every_state_and_fit_a_phone(opened):
    command = {"step": "Do", "command": "skill-eval show docs/eval-agents/reports/code-reviewer a-case --trial 2"}
    entries = [
        entry("PASS", other_models=[entry("FAIL", **command)]),
        *(CatalogueEntry(state, state_without_results=state) for state in ("no_set", "never_measured", "unreadable")),
        entry("PASS", freshness="unknown", kind="replay"),
        entry("WARN", kind="review", **command),
        entry("PASS", freshness="stale"),
        *map(entry, ("INCOMPLETE", "FAIL", "FAIL")),
    ]
    assert list(dict.fromkeys(each.state for each in in_order(entries))) == list(STATES)
    assert summary(entries) == (
        "8 skills, 1 reviewer and 1 replay: 2 failing, 1 incomplete, 1 unreadable, 1 stale, 1 with warnings, "
        "1 unproven, 1 never measured, 1 without a set, 1 passing. Besides, on other models: 1 failing."
    )
    for scheme in ("light", "dark"):
        page = opened(render_catalogue(entries), viewport={"width": 390, "height": 700}, color_scheme=scheme)
        assert sum(map(int, page.locator(".counts b").all_inner_texts())) == page.locator(".catalogue li").count() == 10
        assert page.evaluate("document.documentElement.scrollWidth") <= 390 and page.evaluate(CONTRAST) >= 4.5
        assert page.evaluate(DEAD_LINKS) == page.evaluate(BROKEN_WORDS) == []


def listed(shop, **options):
    document = shop.cli("report", "--json", **options).json
    entries = [each for key in ("skills", "reviewers", "replays") for each in document[key]]
    assert sum(document["counts"].values()) == len(entries)
    return {each["name"]: each for each in entries}


def steps(shop):
    return {name: (each["state"], each["command"]) for name, each in listed(shop).items()}


@pytest.mark.slow
def test_reviewers_and_replays_are_listed_before_and_after_a_run_and_link_back(shop):
    assert steps(shop) == {
        "reviewer": ("never_measured", "skill-eval review reviewer"),
        "evals/fixtures": ("never_measured", "skill-eval replay evals/fixtures"),
    }
    (shop.root / "reports/index.html").unlink()
    review(cancel="cancel.py\nVerdict: APPROVED")
    replay(shop)
    found = listed(shop)
    assert found["reviewer"]["command"] == f"skill-eval show {REPORTS} cancel --trial 1"
    assert (found["evals/fixtures"]["state"], found["evals/fixtures"]["command"]) == ("passing", None)
    for each in found.values():
        page = shop.root / each["page"]
        (link,) = set(re.findall(r'href="([^"#]*index\.html)"', page.read_text("utf-8")))
        assert (page.parent / unquote(link)).resolve() == shop.root / "reports/index.html"


def test_a_replay_has_its_folder_and_the_name_that_its_report_has(shop):
    assert replay(shop).results.verdict.headline.startswith("shop: ")
    assert "evals/fixtures (replay: shop): " in shop.cli("report").out
    assert "replay: shop" in (shop.root / "reports/index.html").read_text("utf-8")


def test_a_draft_is_named_and_does_not_pass_for_the_installed_reviewer(shop):
    agent, draft = ".claude/agents/reviewer.md", "drafts/reviewer.md"
    assert f"reviewed by {agent}" in review().results.tested and listed(shop)["reviewer"]["measured"] == agent
    shop.write(draft, f"{(shop.root / agent).read_text('utf-8')}More.\n")
    run = review(draft)
    assert run.results.technical.warnings[0].startswith(f"This measures {draft}, and not {agent}.")
    assert all(
        f"reviewed by {draft}" in (shop.root / REPORTS / name).read_text("utf-8")
        for name in ("report.html", "RESULTS.md")
    )
    assert steps(shop)["reviewer"] == ("stale", "skill-eval review reviewer --reuse")
    assert f"reviewer (reviewer: {draft}): Stale: it measured {draft}" in shop.cli("report").out
    page = (shop.root / "reports/index.html").read_text("utf-8")
    assert draft in page and "Up to date" not in page
    assert "Measure it again: skill-eval review reviewer --reuse" in shop.cli("report", REPORTS).out
    (shop.root / draft).replace(shop.root / agent)
    assert steps(shop)["reviewer"] == ("passing", None)
    assert review().repeated is None and listed(shop)["reviewer"]["measured"] == agent


def test_a_pass_without_a_gain_says_so_wherever_its_status_is_printed(shop):
    stale = entry("PASS", grade=lambda *_: {"concise": 1}, freshness="stale")
    assert stale.headline == "It was PASS (no gain shown): The headline."
    shop.make()
    shop.write("skills/terse/evals/results.json", stale.results.model_dump_json())
    assert shop.cli("report", "terse").out.startswith("PASS (no gain shown)  The headline.")


def test_what_cannot_be_read_hides_nothing_else(shop):
    shop.write(CORPUS.replace("reviewer", "second"), '{"entries": [')
    shop.write(CORPUS.replace("reviewer", "SCHEMA"), '{"properties": {"entries": {}}}')
    shop.write(f"{REPORTS}/results.json", "{")
    shop.write("evals/repos.yml", "repos: {}")
    shop.make(rows=[{"name": "nameless"}])
    assert steps(shop) == {
        "terse": ("unreadable", "skill-eval check terse"),
        "reviewer": ("unreadable", "skill-eval review reviewer --reuse"),
        "second": ("unreadable", "skill-eval review second --check-only"),
        "evals/fixtures": ("unreadable", "skill-eval replay evals/fixtures"),
    }


def test_a_set_that_needs_trust_is_neither_granted_it_nor_sent_to_a_refusal(shop):
    shop.make(rows=[{**CONCISE, "check": {"type": "command", "run": "true"}}])
    found = listed(shop)["terse"]
    assert (found["state"], found["command"]) == ("never_measured", "skill-eval check terse")
    assert "--trust" in found["note"]


def test_our_slash_commands_are_left_out_but_not_a_users_skill_of_that_name(shop):
    assert shop.cli("install").code == 0
    assert set(listed(shop)) == {"reviewer", "evals/fixtures"}
    shop.write(".claude/skills/eval/SKILL.md", SKILL.replace("terse", "eval"))
    assert steps(shop)["eval"] == ("no_set", "skill-eval init eval") and "eval-agents" not in listed(shop)


@pytest.mark.slow
def test_the_commands_run_as_printed_from_any_folder_and_clear_what_they_are_for(shop, server):
    def agent(request):
        is_a_review = "Review the change" in request.prompt
        return "injection ownership rounding in search.py\nVerdict: APPROVED" if is_a_review else helped(request)

    def follow(cwd):
        """Runs each entry's command, and returns the states that this leads to."""
        for each in listed(shop, cwd=cwd).values():
            if each["command"]:
                done = shop.cli(*shlex.split(each["command"])[1:], cwd=cwd)
                assert done.code == 0, (each["command"], done.text)
        return {name: each["state"] for name, each in listed(shop, cwd=cwd).items()}

    server.agent, server.judge = agent, matcher
    shop.make(name="../my plugin/skills/terse")
    settled = {"terse": "passing", "reviewer": "warning", "evals/fixtures": "passing"}
    assert follow(shop.root / "prompts") == settled
    for name in (".claude/agents/reviewer.md", "prompts/universal.md", "my plugin/skills/terse/SKILL.md"):
        shop.write(name, f"{(shop.root / name).read_text('utf-8')}More.\n")
    assert {each["state"] for each in listed(shop).values()} == {"stale"}
    assert follow(shop.root / "docs") == follow(shop.root) == settled
    shop.write("skills/bare/SKILL.md", SKILL.replace("terse", "bare"))
    assert follow(shop.root / "docs")["bare"] == "unreadable"
    assert "the starter's placeholder" in listed(shop)["bare"]["note"]
