"""Which saved results the trigger grid uses, and what it counts in them."""

import json
import re

import pytest

from skill_eval.project.layout import other_skills
from skill_eval.project.loading import load_suite
from skill_eval.project.roster import Roster
from skill_eval.project.target import every_target
from skill_eval.report import trigger_grid as words
from skill_eval.workflows.trigger_grid import saved_grid
from tests.support.trigger_runs import edit_results, save_run, write_skill


@pytest.fixture(autouse=True)
def skills(project, monkeypatch):
    monkeypatch.chdir(project.root)
    for name in ("pdf", "docx"):
        write_skill(project, name)


def grid():
    return saved_grid(every_target())


def cells(found):
    return [(each.owner, each.skill, each.instead, each.before, each.unfinished) for each in found.confusions]


def gaps(found):
    return {gap.target: gap.kind for gap in found.gaps}


def test_the_worst_confusion_is_first_and_loading_before_the_owner_is_milder(project):
    write_skill(project, "router", has_set=False)
    save_run("docx", {"FIRST": "router docx", "SECOND": "router docx pdf"})
    run = save_run("pdf", {"FIRST": "router docx", "SECOND": "simplify pdf"})
    found = grid()
    assert cells(found) == [
        ("pdf", "docx", 3, 0, 0),
        ("pdf", "router", 3, 0, 0),
        ("docx", "router", 0, 6, 0),
        ("pdf", "simplify", 0, 3, 0),
    ]
    assert [(each.skill, each.origin) for each in found.columns] == [
        ("docx", "has_set"),
        ("router", "no_set"),
        ("simplify", "outside"),
    ]
    recall = run.results.technical.triggers.recall
    assert (found.rows[0].own, found.rows[0].trials) == (recall.hits, recall.total) == (3, 6)
    assert words.confusion_sentence(found.confusions[0]) == "docx loaded instead of pdf in 3 of 6 trials."
    assert words.example(found.confusions[2]) == '"FIRST for docx." and 1 more prompt'


def test_a_near_miss_that_loads_another_skill_is_right_and_one_that_loads_its_own_is_not():
    save_run("pdf", {"NEAR": "docx"})
    save_run("docx", {"NEAR": "docx"})
    found = grid()
    assert not found.confusions and "No other skill loaded" in words.summary(found)
    assert [(row.owner, words.false_fires(row), row.is_clean) for row in found.rows] == [
        ("docx", "3/3", False),
        ("pdf", "0/3", True),
    ]


@pytest.mark.parametrize(("ending", "seen"), [("timeout", [("pdf", "docx", 0, 0, 3)]), ("other_model", [])])
def test_a_lost_trial_is_neither_quiet_nor_clean_and_a_void_one_blames_nobody(ending, seen):
    save_run("pdf", {"FIRST": f"docx !{ending}"})
    found = grid()
    (row,) = found.rows
    assert (row.trials, row.own, row.none, row.lost, row.is_clean) == (6, 3, 0, 3, False) and cells(found) == seen
    assert "No other skill loaded" not in words.summary(found) and "Lost: 3 trials of pdf" in next(words.caveats(found))


def test_a_dead_probe_or_no_finished_trial_gives_no_row(project):
    write_skill(project, "xlsx")
    nothing = dict.fromkeys(("FIRST", "SECOND", "NEAR"), "!not_run")
    save_run("pdf", nothing, cannot_trigger="It never fired.")
    save_run("docx", nothing)
    save_run("xlsx", nothing, dropped=("xlsx",), cannot_trigger="Only its name was listed.")
    found = grid()
    assert not found.rows and gaps(found) == {"pdf": "dead", "docx": "lost", "xlsx": "unlisted"}
    assert words.gap_sentences(found)[0] == "No row for pdf. It never fired."
    assert [(each.skill, each.how) for each in found.cut_descriptions] == [("xlsx", "dropped")]


def test_a_newer_run_of_the_triggers_alone_is_used_until_a_newer_full_one():
    save_run("pdf", {"FIRST": "docx"})
    assert save_run("pdf", only="triggers").report.parent.name == "partial" and not grid().confusions
    save_run("pdf", {"SECOND": "docx"})
    assert [each.prompts for each in grid().confusions] == [["SECOND for pdf."]]


@pytest.mark.parametrize(
    ("later", "is_mentioned"),
    [({"case": ("*1",)}, True), ({"loads": {"SECOND": "!outage"}}, True), ({"only": "scenarios"}, False)],
)
def test_a_newer_run_that_lacks_trials_does_not_hide_a_whole_one(later, is_mentioned):
    save_run("pdf", {"FIRST": "docx"})
    save_run("pdf", **later)
    found = grid()
    assert cells(found) == [("pdf", "docx", 3, 0, 0)]
    assert ("an earlier one is shown" in " ".join(words.caveats(found))) == is_mentioned


def test_a_filtered_run_says_so_when_there_is_no_other():
    save_run("pdf", case=("*1",))
    assert list(words.caveats(grid())) == ["A filter left out some of the trigger prompts of pdf."]


def test_a_damaged_file_hides_no_other_results():
    save_run("pdf", {"FIRST": "docx"})
    save_run("pdf", only="triggers").report.with_name("results.json").write_text("{")
    assert cells(grid()) == [("pdf", "docx", 3, 0, 0)]


@pytest.mark.parametrize(
    ("name", "reason"), [("pdf", "the skill changed"), ("docx", "listing of docx"), ("new", "listing of new")]
)
def test_an_edit_to_the_owner_or_to_any_listed_description_takes_the_row_away(project, name, reason):
    save_run("pdf", {"FIRST": "docx"})
    write_skill(project, name, "Does another job.")
    found = grid()
    (stale,) = [gap for gap in found.gaps if gap.kind == "stale"]
    assert not found.rows and stale.target == "pdf" and reason in stale.detail and words.is_worth_showing(found)


def test_an_edit_to_another_skills_body_does_not(project):
    save_run("pdf")
    project.write("skills/docx/SKILL.md", "---\ndescription: Does one job.\n---\nOther steps.\n")
    assert [row.owner for row in grid().rows] == ["pdf"]


def test_a_grid_is_of_one_model():
    save_run("pdf", {"FIRST": "docx"}, model="haiku", only="triggers")
    save_run("docx")
    save_run("pdf")
    found = grid()
    assert "sonnet" in found.model and len(found.rows) == 2 and not found.confusions
    edit_results(save_run("docx", effort="low"), lambda technical: technical.update(date="2099-01-01T00:00:00Z"))
    found = grid()
    assert (found.effort, gaps(found)) == ("low", {"pdf": "other_model"})
    assert words.refresh_command(found).endswith(f"--reuse --model {found.model} --effort low")


def test_every_name_of_a_skill_leads_to_one_column(project):
    write_skill(project, "docx", frontmatter="name: word\n")
    save_run("pdf", {"FIRST": "word /docx", "SECOND": "office:word"})
    assert cells(grid()) == [("pdf", "docx", 6, 0, 0)]


def test_of_two_skills_with_one_name_the_one_that_was_installed_is_blamed(project):
    for plugin in "ab":
        project.write(f"plugins/{plugin}/.claude-plugin/plugin.json", json.dumps({"name": plugin}))
        write_skill(project, f"plugins/{plugin}/skills/deploy")
    write_skill(project, "plugins/b/skills/release")
    write_skill(project, "plugins/a/skills/simplify")
    save_run("plugins/b/skills/release", {"FIRST": "b:deploy", "SECOND": "simplify"})
    assert [(each.skill, each.origin) for each in grid().columns] == [
        ("plugins/b/skills/deploy", "has_set"),
        ("simplify (another)", "outside"),
    ]
    roster = Roster(targets := every_target())
    for suite in map(load_suite, targets):
        installed = other_skills(suite.project, suite.subject)
        assert roster.neighbours(suite) == {skill.name: skill.listing["SKILL.md"] for skill in installed}


def test_a_skill_that_was_not_installed_has_no_count_and_not_a_zero(project):
    project.write("plugins/a/.claude-plugin/plugin.json", '{"name": "a"}')
    write_skill(project, "plugins/a/skills/deploy")
    save_run("deploy")
    save_run("pdf", {"FIRST": "docx", "SECOND": "simplify"})
    loads = {row.owner: (row.loads_of("docx"), row.loads_of("simplify")) for row in grid().rows}
    assert loads == {"pdf": (3, 3), "deploy": (None, 0)}


def test_a_built_in_skill_is_told_from_the_projects_skill_of_that_name():
    save_run("pdf", {"FIRST": "docx", "SECOND": "office:docx"}, built_in=("docx",))
    assert [(each.skill, each.prompts) for each in grid().confusions] == [
        ("docx", ["SECOND for pdf."]),
        ("docx (built in)", ["FIRST for pdf."]),
    ]


def test_a_few_wide_characters_get_no_warning(project):
    write_skill(project, "docx", "Writes 日本語 too.")
    save_run("pdf")
    assert grid().rows and not grid().undercounted


def test_a_plugins_set_has_a_row_for_each_of_its_skills(project):
    project.write("kit/.claude-plugin/plugin.json", '{"name": "kit"}')
    prompts = []
    for name in ("lint", "fix"):
        write_skill(project, f"kit/skills/{name}", has_set=False)
        prompts.append({"query": f"{name.upper()} it.", "should_trigger": True, "skill": name})
    project.write("kit/evals/evals.json", json.dumps(prompts))
    save_run("kit", {"LINT": "kit:fix"})
    found = grid()
    assert cells(found) == [("lint", "fix", 3, 0, 0)] and [row.owner for row in found.rows] == ["lint", "fix"]


def test_results_without_the_newer_keys_count_their_winners_and_say_what_they_lack():
    def as_first_released(technical):
        triggers = technical["triggers"]
        del triggers["neighbours"], triggers["dropped_descriptions"]
        for trial in (trial for case in triggers["cases"] for trial in case["trials"]):
            del trial["others"]

    edit_results(save_run("pdf", {"FIRST": "docx"}), as_first_released)
    found = grid()
    assert cells(found) == [("pdf", "docx", 3, 0, 0)] and "older skill-eval" in next(words.caveats(found))
    assert "--reuse" not in words.refresh_command(found)


def test_drafted_prompts_are_named_and_drafted_scenarios_are_not(project):
    path = project.root / "skills/pdf/evals/scenarios.md"
    path.write_text(re.sub("(### (?:Near misses|deploy)\n)", r"\1MODEL-DRAFTED: read it.\n\n", path.read_text()))
    assert save_run("pdf").results.technical.scope.drafted == ["near-miss-1", "deploy"]
    assert list(words.caveats(grid())) == ["Model-drafted and not reviewed: 1 trigger prompt of pdf."]


def test_a_long_description_is_named_before_any_run_unless_the_model_is_never_shown_it(project):
    assert not words.is_worth_showing(grid())
    write_skill(project, "long", "x" * 2000, has_set=False)
    write_skill(project, "manual", "x" * 2000, "disable-model-invocation: true\n")
    found = grid()
    assert [(each.skill, each.length) for each in found.cut_descriptions] == [("long", 2000)]
    assert words.is_worth_showing(found) and gaps(found)["manual"] == "dead"
