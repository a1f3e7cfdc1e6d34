"""Each model keeps its own baseline and trend, and results.json stays the main model's."""

import json
from itertools import count

import pytest

from skill_eval.core.evidence import Evidence
from skill_eval.core.model_names import is_same_model, resolve
from skill_eval.project.loading import load_suite
from skill_eval.project.target import every_target, locate
from skill_eval.storage.folders import model_folder
from skill_eval.storage.results import read_results, result_folders
from skill_eval.storage.store import Store
from skill_eval.workflows.conclude import conclude
from tests.golden import sets
from tests.support.measured import graded

SONNET, HAIKU, OPUS = map(resolve, ("sonnet", "haiku", "opus"))
_numbers = count()


@pytest.fixture
def record(project, monkeypatch):
    """Saves a run that asked for `model`. `runs_as` is what that name meant, and `answers` the model that replied."""
    monkeypatch.chdir(project.root)
    project.make()

    def save(model=None, label="", runs_as=None, answers=None, value=1, run=None, version="2.0.0", **settings):
        settings |= {"model": model} if model else {}
        made = graded(lambda *_: {"concise": value}, scenarios=6, folder=project.evals, label=label, **settings)
        recorded, run = runs_as or resolve(made.model), run or next(_numbers)
        outcomes = [
            each.replace(transcript=each.transcript.replace(id=f"{run} {number}", models=(answers or recorded,)))
            for number, each in enumerate(made.outcomes)
        ]
        made = made.replace(model=recorded, outcomes=tuple(outcomes), cli_version=version)
        return conclude(made, Evidence(cases=[]), Store())

    return save


def saved(project):
    """The label of the results in each folder."""
    folders = result_folders(project.evals)
    return {each.relative_to(project.evals).as_posix(): read_results(each).technical.label for each in folders}


def compared_with(run):
    technical = run.results.technical
    return tuple(earlier and earlier.label for earlier in (technical.previous, technical.last_run))


@pytest.mark.parametrize("model", [None, "haiku", "house-large"])
def test_a_first_run_on_any_model_writes_the_main_results(project, record, model):
    record(model, "first")
    assert saved(project) == {".": "first"}
    assert "by-model" not in (project.evals / ".gitignore").read_text()


def test_another_model_leaves_the_main_files_as_they_are_and_git_gets_all_but_its_page(project, record):
    record(label="sonnet")
    project.commit()
    page = (project.evals / "report.html").read_bytes()
    run = record("haiku", "haiku")
    assert run.report == project.evals / "by-model" / HAIKU / "report.html" and compared_with(run) == (None, None)
    changed = project.git("status", "--porcelain", "-uall").out.replace("skills/terse/evals/", "").splitlines()
    new = [f"?? by-model/{HAIKU}/{name}" for name in ("RESULTS.md", "results.json")]
    assert changed == [" M .gitignore", " M history.jsonl", *new]
    assert (project.evals / "report.html").read_bytes() == page


def test_each_model_is_compared_with_its_own_committed_results_and_last_run(project, record):
    record(label="sonnet 1")
    record("haiku", "haiku 1")
    project.commit()
    record("haiku", "haiku 2", value=0)
    assert compared_with(record(label="sonnet 2")) == ("sonnet 1", "sonnet 1")
    run = record("haiku", "haiku 3", value=0)
    assert compared_with(run) == ("haiku 1", "haiku 2") and run.results.technical.previous.changes[0].effect == "worse"
    assert compared_with(record("haiku", trials=2)) == ("haiku 1", "haiku 3")
    assert saved(project) == {".": "sonnet 2", f"by-model/{HAIKU}": "haiku 3", "partial": ""}


def test_committed_results_are_found_after_an_earlier_release_overwrote_them(project, record):
    record(label="sonnet 1")
    project.commit()
    record("haiku", "haiku")
    (project.evals / "by-model" / HAIKU / "results.json").replace(project.evals / "results.json")
    assert compared_with(record(label="sonnet 2"))[0] == "sonnet 1"
    assert saved(project) == {".": "sonnet 2", f"by-model/{HAIKU}": "haiku"}


@pytest.mark.parametrize("name", [HAIKU, f"{HAIKU}-20261101", "Haiku[1m]", f"us.anthropic.{HAIKU}-20261101-v1:0"])
def test_every_name_of_a_model_shares_one_baseline(project, record, name):
    record(label="sonnet")
    record("haiku", "alias")
    assert compared_with(record(name, "other name")) == ("alias", "alias")
    assert saved(project) == {".": "sonnet", f"by-model/{HAIKU}": "other name"}


def test_snapshots_of_different_dates_are_different_models():
    assert is_same_model("claude-x-1-20240620", "claude-x-1@20240620")
    assert not is_same_model("claude-x-1-20240620", "claude-x-1-20241022")


@pytest.mark.parametrize(("alias", "older"), [(None, "claude-sonnet-4-5"), ("haiku", "house-small")])
def test_an_alias_that_moves_takes_the_main_results_along_and_keeps_the_old_ones(project, record, alias, older):
    record(alias, "old", runs_as=older)
    before = {name: (project.evals / name).read_bytes() for name in ("results.json", "RESULTS.md", "report.html")}
    project.commit()
    assert compared_with(record(alias, "new")) == (None, None)
    assert saved(project) == {".": "new", f"by-model/{older}": "old"}
    assert {name: (project.evals / "by-model" / older / name).read_bytes() for name in before} == before
    assert compared_with(record(older, "pinned")) == ("old", "old")
    assert saved(project) == {".": "new", f"by-model/{older}": "pinned"}


def test_results_that_do_not_say_how_their_model_was_asked_for_go_by_its_family(project, record):
    record("claude-haiku-4-5", "old")
    record("haiku", "beside the pinned one")
    assert saved(project)["."] == "old"
    document = json.loads((project.evals / "results.json").read_bytes())
    del document["technical"]["scope"]["asked_model"]
    (project.evals / "results.json").write_text(json.dumps(document))
    record("opus", "opus")
    record("haiku", "new")
    assert saved(project) == {".": "new", "by-model/claude-haiku-4-5": "old", f"by-model/{OPUS}": "opus"}


def test_an_alias_does_not_displace_the_model_that_the_project_pins(project, record):
    record("sonnet", "old", runs_as="claude-sonnet-4-5")
    project.write("skill-eval.toml", 'model = "claude-sonnet-4-5"')
    record("sonnet", "new")
    assert saved(project) == {".": "old", f"by-model/{SONNET}": "new"}


def test_a_new_default_model_swaps_places_and_both_keep_their_baselines(project, record):
    record(label="sonnet 1")
    record("opus", "opus 1")
    project.commit()
    project.write("skill-eval.toml", 'model = "opus"')
    assert compared_with(record("opus", "opus 2"))[0] == "opus 1"
    assert [path.name for path in (project.evals / "by-model").iterdir()] == [SONNET]
    assert compared_with(record("opus", "opus 3"))[0] == "opus 1"
    assert compared_with(record("sonnet", "sonnet 2"))[0] == "sonnet 1"
    assert saved(project) == {".": "opus 3", f"by-model/{SONNET}": "sonnet 2"}


def test_a_replays_tables_move_with_its_results(project, record):
    record("haiku")
    for name in ("results.tsv", "results.1-main.tsv", "flaky.txt", "results.mine.tsv"):
        (project.evals / name).write_text(name)
    record()
    assert {path.name for path in project.evals.glob("*.t[sx]*")} == {"flaky.txt", "results.mine.tsv"}
    assert {path.name for path in project.evals.glob("by-model/*/*.tsv")} == {"results.tsv", "results.1-main.tsv"}


def test_a_name_that_another_model_answers_to_is_not_compared(record):
    record(label="before", answers="house-small")
    assert compared_with(record(label="same", answers="house-small")) == ("before", "before")
    assert compared_with(record(answers="house-large")) == (None, None)


def test_a_conflict_in_the_main_results_does_not_hand_them_to_another_model(project, record):
    record(label="sonnet")
    project.commit()
    (project.evals / "results.json").write_text("<<<<<<< ours\n=======\n>>>>>>> theirs\n")
    assert record("haiku").report.parent.name == HAIKU
    assert compared_with(record())[0] == "sonnet"


def test_a_models_damaged_results_are_reported_and_written_again(project, record):
    record(label="sonnet")
    record("haiku").report.with_name("results.json").write_text("{")
    assert not record().results.technical.warnings
    assert "could not be read" in record("haiku", "again").results.technical.warnings[0]
    assert saved(project)[f"by-model/{HAIKU}"] == "again"


def test_a_reused_run_adds_no_line_though_another_model_ran_in_between(project, record):
    for model, run in (("sonnet", "a"), ("haiku", "b"), ("sonnet", "a")):
        record(model, run=run)
    assert [line["comparable"]["model"] for line in project.history()] == [SONNET, HAIKU]


def test_the_history_has_claude_codes_version_and_a_new_one_is_still_compared(project, record):
    record(label="first", version="2.0.0")
    assert compared_with(record(version="2.1.0")) == ("first", "first")
    record(version="unknown")
    assert [line["cli_version"] for line in project.history()] == ["2.0.0", "2.1.0", None]


def test_any_name_gets_a_folder_of_its_own_inside_the_set(tmp_path):
    names = [
        "../../up",
        "a/b",
        "a:b",
        "a-b",
        "A-B",
        "..",
        "模型",
        "x" * 300,
        "x" * 301,
        "arn:aws:bedrock:us:1:profile/p",
    ]
    folders = [model_folder(tmp_path, name) for name in names]
    assert len({folder.name.lower() for folder in folders}) == len(names)
    for folder in folders:
        folder.mkdir(parents=True)
        assert folder.resolve().parent == tmp_path / "by-model"


@pytest.mark.parametrize("write_set", [sets.native, sets.plugin, sets.evals_json, sets.tessl, sets.style])
def test_other_models_results_are_no_part_of_a_skill_or_a_set_in_any_format(project, monkeypatch, write_set):
    def loaded():
        suite = load_suite(locate(path))
        return suite.folder, suite.digest, suite.subject.digest, suite.warnings, len(every_target())

    monkeypatch.chdir(project.root)
    path = write_set(project)
    folder = loaded()[0]
    states = []
    for model in ("sonnet", "haiku"):
        conclude(graded(lambda *_: {"concise": 1}, folder=folder, model=model), Evidence(cases=[]), Store())
        states.append(loaded())
    assert len(result_folders(folder)) == 2 and states[0] == states[1]


def test_local_models_keep_their_own_baselines_apart_from_claudes(project, record):
    record(label="claude")
    record(label="large 1", local="large", runs_as="large")
    record(label="default", local="", runs_as="small")
    assert compared_with(record(label="large 2", local="large", runs_as="large")) == ("large 1", "large 1")
    assert saved(project) == {".": "claude", "local": "default", "local/by-model/large": "large 2"}
