"""When the results of a review or a replay go out of date."""

import re
import shutil
from pathlib import Path

import pytest

from skill_eval.project.target import Target
from skill_eval.workflows.rerender import rerender
from tests.released.frozen import frozen
from tests.released.projects import KINDS
from tests.support.reviewed import replay, review
from tests.support.reviews import CORPUS, edit_corpus

AGENT, LAYER, FIXTURE = ".claude/agents/reviewer.md", "prompts/universal.md", "evals/fixtures/search.yml"
CHANGED = "Stale: {} changed after it was measured."


def note(shop, kind, below=""):
    folder = shop.root / KINDS[kind].outputs
    rendered = rerender(Target(None, folder), folder / below)
    found = rendered.stale or rendered.unchecked
    assert found.replace("'", "&#39;") in re.sub(r"<[^>]*>", "", (folder / below / "report.html").read_text("utf-8"))
    return found


def edit(shop, name, old, new):
    text = (shop.root / name).read_text("utf-8")
    assert old in text
    shop.write(name, text.replace(old, new))


@pytest.fixture(params=["new", "released"])
def measure(request, shop):
    """Saves results as this release does, or as format version 1 was first written."""

    def save(kind):
        if request.param == "new":
            return review() if kind == "review" else replay(shop)
        return [shop.write(name, text) for name, text in frozen(kind)["files"].items()]

    return save


def test_a_review_goes_stale_with_the_agent_or_the_corpus(shop, measure):
    measure("review")
    edit(shop, AGENT, "\n", "\r\n")
    edit_corpus(shop, lambda entries: entries[0]["oracle"].update(established_by="Only a note."))
    assert note(shop, "review") == ""
    saved = {name: (shop.root / name).read_bytes() for name in (AGENT, CORPUS)}
    edits = [
        (AGENT, "name: reviewer", "name: reviewer\nmaxTurns: 7", "the agent"),
        (CORPUS, "inject SQL", "inject code", "the corpus"),
        (CORPUS, '"location": "search.py"', '"location": "search.py:3"', "the corpus"),
        (CORPUS, '"id": "prices"', '"id": "costs"', "the corpus"),
    ]
    for name, old, new, what in edits:
        edit(shop, name, old, new)
        assert note(shop, "review") == CHANGED.format(what)
        shop.write(name, saved[name])
    edit(shop, AGENT, "name: reviewer", "name: reviewer\ncolor: red")
    edit(shop, CORPUS, '"HIGH"', '"LOW"')
    assert note(shop, "review") == CHANGED.format("the agent and the corpus")


def test_a_missing_agent_is_never_up_to_date(shop, measure):
    is_new = not isinstance(measure("review"), list)
    (shop.root / AGENT).unlink()
    assert note(shop, "review").startswith("Stale: the agent is gone" if is_new else "It may be stale: the agent")


def test_the_files_that_were_named_are_the_ones_compared_from_any_folder(shop, monkeypatch):
    for name in (AGENT, CORPUS):
        shop.write(f"other/{Path(name).name}", (shop.root / name).read_bytes())
    review("other/reviewer.md", Path("other/reviewer.json"))
    monkeypatch.chdir(shop.root / "prompts")
    (shop.root / AGENT).unlink()
    edit(shop, CORPUS, '"HIGH"', '"LOW"')
    assert note(shop, "review") == ""
    edit(shop, "other/reviewer.json", '"HIGH"', '"LOW"')
    assert note(shop, "review") == CHANGED.format("the corpus")


@pytest.mark.parametrize("is_outside", [False, True])
def test_a_copy_is_stale_once_the_installed_agent_differs_from_it(shop, is_outside):
    copy = shop.write(
        shop.tmp / "reviewer.md" if is_outside else "drafts/reviewer.md", (shop.root / AGENT).read_bytes()
    )
    assert str(shop.tmp) not in review(str(copy)).results.model_dump_json()
    assert not note(shop, "review").startswith("Stale")
    edit(shop, AGENT, "name: reviewer", "name: reviewer\ncolor: red")
    measured = "a file outside the repository" if is_outside else "drafts/reviewer.md"
    assert note(shop, "review") == f"Stale: it measured {measured}, and the installed agent, {AGENT}, has another text."


def test_a_corpus_outside_the_repository_cannot_be_compared(shop):
    run = review(corpus=Path(shutil.copy(shop.root / CORPUS, shop.tmp)))
    assert str(shop.tmp) not in run.results.model_dump_json()
    assert note(shop, "review") == "It may be stale: the corpus is outside the repository."


def test_a_replay_goes_stale_with_the_layers_or_the_list_of_fixtures(shop, measure):
    measure("replay")
    assert note(shop, "replay") == ""
    edit(shop, LAYER, "Review", "Examine")
    assert note(shop, "replay") == CHANGED.format("the prompts")
    (shop.root / FIXTURE).unlink()
    assert note(shop, "replay") == CHANGED.format("the prompts and the fixtures")


def test_a_replay_at_a_ref_follows_that_ref_and_its_fixtures(shop):
    shop.git("branch", "trial")
    replay(shop, refs=("before", "trial"))
    edit(shop, LAYER, "Review", "Examine")
    shop.commit()
    assert note(shop, "replay") == ""
    shop.git("branch", "-f", "trial")
    assert note(shop, "replay") == CHANGED.format("the prompts at trial")
    shop.git("branch", "-f", "trial", "HEAD~1")
    edit(shop, FIXTURE, "inject", "smuggle")
    assert note(shop, "replay") == CHANGED.format("the fixtures")
    shop.git("branch", "-D", "trial")
    assert note(shop, "replay") == "It may be stale: this clone has no ref trial."


@pytest.mark.parametrize("fixtures", [FIXTURE, "evals/fixtures/s*"])
def test_a_replay_of_some_fixtures_is_held_only_to_those(shop, fixtures):
    replay(shop, fixtures=fixtures)
    edit(shop, "evals/fixtures/cancel.yml", "anyone", "everyone")
    assert note(shop, "replay", "partial") == ""
    edit(shop, FIXTURE, "inject", "smuggle")
    assert note(shop, "replay", "partial") == CHANGED.format("the fixtures")
