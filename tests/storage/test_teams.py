"""What a repeated run leaves alone, what it still saves, and what survives a merge. No agent runs here."""

import json

import pytest

from skill_eval.core.agent import DEFAULT_AGENT
from skill_eval.core.errors import InvalidInput, UsageError
from skill_eval.core.evidence import Evidence
from skill_eval.core.model_names import resolve
from skill_eval.core.results import Breach, Calibration
from skill_eval.project.conflict_markers import refuse_conflict_markers
from skill_eval.storage.history import read_history
from skill_eval.storage.results import newest_first, read_calibrations, read_results, save_calibration
from skill_eval.storage.store import Store
from skill_eval.system.merges import marked_sides, marker_lines, without_markers
from skill_eval.workflows.conclude import conclude
from tests.support.measured import PASSED, graded

HAIKU = resolve("haiku")
BREACH = Breach(key="k", case="s0", row="no_leak", date="2026-01-01T00:00:00Z", model="m", reason="It leaked.")
MARKED = b"a\n<<<<<<< HEAD\nours\n=======\ntheirs\n>>>>>>> main\nz\n"


@pytest.fixture
def record(project, monkeypatch):
    """Saves a run. Those with one `name` have the same trials, and `value` is the skill's grade in each."""
    monkeypatch.chdir(project.root)
    project.make()

    def save(name, value=1, changes=None, calibration=PASSED, **settings):
        def grade(arm, *_):
            return {"concise": value if arm == "treatment" else 0, "substance": 1}

        made = graded(grade, scenarios=6, folder=project.evals, calibration=calibration, **settings)
        outcomes = [o.replace(transcript=o.transcript.replace(id=f"{name} {o.transcript.id}")) for o in made.outcomes]
        made = made.replace(outcomes=tuple(outcomes), model=resolve(made.model), **changes or {})
        return conclude(made, Evidence(cases=[]), Store())

    return save


def status(project):
    return project.git("status", "--porcelain").out


def edit_results(project, change):
    data = json.loads((project.evals / "results.json").read_bytes())
    change(data)
    project.write(project.evals / "results.json", json.dumps(data, indent=2))


def merge(project, ours, theirs, *options):
    project.git("checkout", "-q", "-b", "other")
    theirs()
    project.commit("theirs")
    project.git("checkout", "-q", "main")
    ours()
    project.commit("ours")
    return project.git("merge", "--no-edit", *options, "other", check=False).code


def labels(project):
    return sorted(line.label for line in read_history(project.evals).lines)


def test_a_repeat_keeps_the_warning_for_a_drop_and_tells_its_own_cost(project, record):
    record("good")
    project.commit()
    dropped = record("worse", 0.5, label="the drop")
    assert dropped.results.verdict.status == "WARN"
    project.commit()
    again = record("worse", 0.5, {"spent_usd": 0, "wall_s": 99, "notes": ("Only today.",)})
    assert status(project) == "" and again.repeated == read_results(project.evals)
    assert again.results.exit_code(strict=True) == 1 and again.results.technical.spending.spent_usd == 0
    assert again.results.technical.previous == dropped.results.technical.previous
    page = again.report.read_text("utf-8")
    assert "the drop" in page and "Only today." not in page


def test_results_of_an_earlier_release_stay_as_they_are_with_their_git_rules(project, record):
    def as_released(data):
        data["verdict"]["headline"] = data["technical"]["rows"][0]["note"] = "The treatment beat the control."
        del data["technical"]["scope"]["flags"], data["technical"]["rows"][0]["wanted"], data["technical"]["settled"]

    record("one")
    edit_results(project, as_released)
    project.write(project.evals / ".gitattributes", "history.jsonl merge=union\n")
    project.commit()
    assert "The treatment beat the control." in record("one").report.read_text("utf-8")
    record("filtered", trials=1)
    assert status(project) == ""
    record("two")
    assert "/results.json merge=binary" in (project.evals / ".gitattributes").read_text("utf-8")


@pytest.mark.parametrize(
    "change",
    [
        {"value": 0.9},
        {"label": "new"},
        {"threshold": 0.5},
        {"calibration": Calibration(status="absent", note="None.")},
        {"changes": {"breaches": (BREACH,)}},
        {"changes": {"judge_model": "another"}},
    ],
    ids=str,
)
def test_what_changes_the_result_is_saved(change, project, record):
    record("one", label="old")
    project.commit()
    assert record("one", **change).repeated is None and "results.json" in status(project)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda data: data["technical"]["scope"].update(drafted=["s0"]),
        lambda data: data["technical"]["scope"].update(rules={"CLAUDE.md": "d"}),
        lambda data: data["technical"]["rows"][0].update(awarded=3),
        lambda data: data["technical"]["cases"][2]["arms"]["control"][1].update(score=1),
        lambda data: data["verdict"].update(status="WARN"),
    ],
)
def test_saved_results_that_differ_in_more_than_words_are_written_again(spoil, project, record):
    record("one")
    edit_results(project, spoil)
    assert record("one").repeated is None and labels(project) == [""]


def test_a_repeat_restores_what_is_missing_and_is_the_run_that_show_finds(project, record):
    record("one")
    project.commit()
    record("quick", trials=1)
    for name in ("RESULTS.md", "history.jsonl"):
        (project.evals / name).unlink()
    assert record("one").repeated and "RESULTS" not in status(project) and labels(project) == [""]
    assert newest_first(project.evals)[0] == project.evals


@pytest.mark.parametrize("poorer_side", ["ours", "theirs"])
def test_keeping_the_poorer_side_of_a_merge_is_a_drop_from_the_better(poorer_side, project, record):
    record("base", 0.5, label="base")
    project.commit()
    sides = [lambda: record("poor", 0.5, label="poor"), lambda: record("good", label="good")]
    assert merge(project, *(sides if poorer_side == "ours" else sides[::-1])) == 1
    with pytest.raises(UsageError, match=r"merge conflict.*To resolve it: skill-eval run terse"):
        read_results(project.evals)
    done = record("poor", 0.5)
    assert (done.results.verdict.status, done.results.technical.previous.label) == ("WARN", "good")
    assert labels(project) == ["base", "good", "poor"] and read_results(project.evals) == done.results
    project.commit()
    assert record("poor", 0.5).results.verdict.status == "WARN" and status(project) == ""


def test_git_takes_a_side_whole_when_it_is_told_to_prefer_one(project, record):
    record("base", 0.5)
    project.commit()
    assert merge(project, lambda: record("ours"), lambda: record("theirs", 0.5), "-X", "theirs") == 0
    assert project.git("diff", "other", "--", "*results.json", "*RESULTS.md").out == ""


def test_a_partial_run_leaves_the_conflict_and_says_so(project, record):
    project.commit()
    merge(project, lambda: record("ours"), lambda: record("theirs"))
    before = status(project)
    assert "has a merge conflict" in record("quick", trials=1).about_files[-1] and status(project) == before


def test_one_run_resolves_other_models_too_and_keeps_their_breaches(project, record):
    def side(name, **changes):
        record(name, label=name)
        record(name, model="haiku", label=f"{name} on haiku", changes=changes)

    project.commit()
    merge(project, lambda: side("ours"), lambda: side("theirs", breaches=(BREACH,)))
    assert f"On {HAIKU}" in record("ours").about_files[0]
    assert read_results(project.evals / "by-model" / HAIKU).technical.breaches == [BREACH]
    assert Store().get("breaches", "k", Breach) == BREACH
    assert labels(project) == ["ours", "ours on haiku", "theirs", "theirs on haiku"]


@pytest.mark.parametrize("model", ["sonnet", "haiku"])
def test_sides_with_different_main_models_are_both_kept(model, project, record):
    project.commit()
    merge(project, lambda: record("a", model="haiku"), lambda: record("b", model="sonnet"))
    record("c", model=model)
    folders = [project.evals, *(project.evals / "by-model").iterdir()]
    assert [read_results(folder).technical.scope.model for folder in folders] == [resolve("sonnet"), HAIKU]


def test_markers_that_were_committed_are_named_and_then_resolved(project, record):
    def side(name):
        record(name, label=name)
        project.write(project.evals / ".gitattributes", "")

    side("base")
    project.commit()
    merge(project, lambda: side("ours"), lambda: side("theirs"))
    project.commit("with the markers")
    with pytest.raises(UsageError, match="To resolve it: skill-eval run terse"):
        read_results(project.evals)
    record("ours")
    assert project.git("grep", "-l", "^<<<<<<<", check=False).out == ""
    assert labels(project) == ["base", "ours", "theirs"]


def test_a_side_from_a_newer_release_is_not_overwritten(project, record):
    def newer():
        record("theirs")
        edit_results(project, lambda data: data.update(schema_version=2))

    project.commit()
    merge(project, lambda: record("ours"), newer)
    with pytest.raises(UsageError, match="newer skill-eval"):
        record("ours")


def test_calibrations_of_both_sides_count_and_a_failed_one_is_not_hidden(project, record):
    def calibrate(**statuses):
        for judge, found in statuses.items():
            save_calibration(project.evals, DEFAULT_AGENT, Calibration(status=found, note="", judge_model=judge))

    record("base")
    project.commit()
    merge(project, lambda: calibrate(both="passed", ours="passed"), lambda: calibrate(both="failed", theirs="passed"))
    expected = {"both": "failed", "ours": "passed", "theirs": "passed"}
    assert {judge: each.status for judge, each in read_calibrations(project.evals).items()} == expected
    assert "Stage them" in record("base").about_files[-1]
    project.commit()
    assert {judge: each.status for judge, each in read_calibrations(project.evals).items()} == expected


@pytest.mark.parametrize("name", ["SKILL.md", "evals/fixtures/results.json", "evals/.gitignore"])
@pytest.mark.parametrize("is_added", [False, True])
def test_markers_in_the_skill_or_the_set_are_refused_unless_a_side_had_them(name, is_added, project):
    def side(word):
        return lambda: project.write(project.skill / name, word.encode() + b"\n\n\n\n\n" + MARKED)

    side("base")()
    project.commit()
    merge(project, side("mine"), side("yours"))
    if is_added:
        project.git("add", "-A")
    with pytest.raises(InvalidInput, match=f"{name}:1: this file still has a merge conflict"):
        refuse_conflict_markers(project.evals, [project.skill])
    side("resolved")()
    refuse_conflict_markers(project.evals, [project.skill])


@pytest.mark.parametrize("end", [b"\n", b"\r\n"])
@pytest.mark.parametrize("base", [b"", b"||||||| base\nold\n"])
def test_markers_are_read_in_each_of_gits_styles(end, base):
    text = (MARKED.replace(b"=======", base + b"=======") + MARKED).replace(b"\n", end)
    assert [side.split() for side in marked_sides(text)] == [[b"a", word, b"z"] * 2 for word in (b"ours", b"theirs")]
    assert without_markers(text).split() == [b"a", b"ours", b"theirs", b"z"] * 2
    assert marker_lines(text)[0] == 2 and not marker_lines(b"Title\n=======\n")
